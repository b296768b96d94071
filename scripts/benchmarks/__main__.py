"""Runs groups of benchmarks and prints a Markdown table for each."""

import argparse
import compileall
import os
import platform
import sqlite3
import sys
import traceback
from importlib import import_module
from pathlib import Path
from time import perf_counter
from types import ModuleType

from scripts.benchmarks.report import HEADER
from scripts.benchmarks.run import Run
from scripts.bootstrap import ROOT

# In running order: the groups share ledgers, so those that erase come last.
GROUPS = [
    "writes",
    "postgres",
    "recall",
    "search",
    "replay",
    "startup",
    "growth",
    "paging",
    "audit",
    "shapes",
    "doors",
    "scaleout",
    "upkeep",
    "hosting",
    "interfaces",
    "repair",
    "erasure",
    "limits",
    "importing",
]


def group_module(name: str) -> ModuleType:
    return import_module(f"{__package__}.groups.{name}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Times the ledger beside its peers. Exits with 1 if a group could not finish.",
        epilog="groups:\n" + "\n".join(f"  {name:11}{group_module(name).__doc__.splitlines()[0]}" for name in GROUPS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("groups", nargs="*", metavar="GROUP", help="default: all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size; 1 is 100,000 and a million")
    parser.add_argument(
        "--engine", choices=["sqlite", "postgres"], default="sqlite", help="for the rows that name no database or peer"
    )
    parser.add_argument("--calls", type=Path, metavar="FILE", help="save the time of each call of `interfaces`, as CSV")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(sorted(unknown))}; choose from {', '.join(GROUPS)}")
    if not arguments.scale > 0:
        parser.error("--scale must be above 0")
    return arguments


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    processor = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{os.cpu_count()} cores ({processor}), {memory:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    )


def run_group(run: Run, name: str) -> bool:
    module, start = group_module(name), perf_counter()
    header = getattr(module, "HEADER", HEADER)
    print(f"\n### {name.capitalize()}\n\n{module.__doc__.strip()}\n\n{header}", flush=True)
    try:
        for row in module.rows(run):
            print(row.markdown(), flush=True)
    except Exception:  # One broken group must not cost the rest of a long run.
        traceback.print_exc()
        print("\n**This group did not finish.**", flush=True)
        return False
    print(f"{name} took {perf_counter() - start:.0f} s", file=sys.stderr)
    return True


def main() -> int:
    arguments = parse_arguments()
    # pip compiled the peers. An editable checkout is never compiled where PYTHONDONTWRITEBYTECODE is set.
    for package in ("ledger", "projections"):
        compileall.compile_dir(ROOT / package, quiet=1)
    with Run(arguments.scale, arguments.engine, arguments.calls) as run:
        print(f"Measured on {describe_machine()}. The base load is {run.base:,} memories; the engine is {run.engine}.")
        finished = [run_group(run, name) for name in GROUPS if name in (arguments.groups or GROUPS)]
    return 0 if all(finished) else 1


if __name__ == "__main__":
    sys.exit(main())
