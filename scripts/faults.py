"""Kills, starves and races real ledgers, and checks that nothing answered is lost, doubled or brought back.

It makes its own files and PostgreSQL servers, and deletes them. Linux only. Exits with 1 if any scenario fails.
"""

import argparse
import logging
import random
import sys
import time
import traceback
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from scripts.fault_scenarios.catalogue import BOTH, SCENARIOS
from scripts.fault_scenarios.harness import CannotRun, Site
from scripts.fault_scenarios.kills import WORKS
from scripts.scratch_postgres import PostgresMissingError, scratch_cluster


def run(name: str, database: str, given: argparse.Namespace) -> bool:
    began = time.monotonic()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="faults-")))
        cluster = stack.enter_context(scratch_cluster(durable=True)) if database == "postgres" else None
        try:
            figures = SCENARIOS[name][0](Site(folder, cluster, given.quick, random.Random(given.seed), given.work))
        except CannotRun as reason:
            print(f"NOT RUN {name} on {database}: {reason}", flush=True)
            return False
        except Exception:
            print(f"FAILED {name} on {database}\n{traceback.format_exc()}", flush=True)
            return False
    found = ", ".join(f"{what}: {figure}" for what, figure in figures.items())
    print(f"ok     {name} on {database} ({time.monotonic() - began:.0f} s): {found}", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"any of {', '.join(SCENARIOS)}; all if none")
    parser.add_argument("--on", choices=BOTH, help="one database only")
    parser.add_argument("--work", action="append", choices=WORKS, default=[], help="interrupt only this kind of work")
    parser.add_argument("--quick", action="store_true", help="a few rounds of each, as the tests run them")
    parser.add_argument("--seed", type=int, default=0, help="for the random delays; the scheduler adds its own")
    given = parser.parse_args()
    if unknown := [name for name in given.scenarios if name not in SCENARIOS]:
        parser.error(f"{unknown[0]!r} is no scenario; there are {', '.join(SCENARIOS)}")
    runs = [(name, on) for name in given.scenarios or SCENARIOS for on in SCENARIOS[name][1] if given.on in (None, on)]
    if not runs:
        parser.error(f"none of these scenarios runs on {given.on}")
    logging.getLogger("ledger.migration").setLevel(logging.ERROR)
    try:
        passed = [run(name, database, given) for name, database in runs]
    except PostgresMissingError as missing:
        parser.error(f"{missing}; or give --on sqlite")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
