"""Fuzzes the project's parsers with atheris, on SQLite ledgers and files in a temporary folder.

A finding is an exception that is not a LedgerError, a slow input, or a refused input that changed a ledger. The first
input of each kind is saved, and the exit status is then 1.
"""

import argparse
import multiprocessing
import os
import pkgutil
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from scripts.fuzz_targets.mutation import mutate

SLOW_SECONDS = 5
HUNG_SECONDS = 60
# Coverage slows all that it measures, so it is limited to the code that reads input.
PARSERS = (
    "ledger.domain",
    "ledger.engine.paging",
    "ledger.log.notes",
    "ledger.log.proofs",
    "ledger.log.tree_head",
    "ledger.maintenance",
    "projections.search.analyser",
    "projections.search.date",
    "projections.search.query",
)


def instrument_parsers() -> None:
    import ledger
    import projections

    for package in (ledger, projections):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if module.name.startswith(PARSERS):
                for value in vars(import_module(module.name)).values():
                    if getattr(value, "__module__", None) == module.name:
                        for member in vars(value).values() if isinstance(value, type) else [value]:
                            if type(member) is type(instrument_parsers):
                                atheris.instrument_func(member)


def fuzz(name: str, folder: Path, given: argparse.Namespace) -> None:
    """Run one target and end the process, since libFuzzer never returns."""
    from scripts.fuzz_targets.catalogue import TARGETS
    from scripts.fuzz_targets.sample import Sample

    target = TARGETS[name](Sample(folder))
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(target.seeds):
        # A seed that is refused would leave most of the parser unreached.
        target.read(seed)
        (corpus / str(number)).write_bytes(seed)
    found: set[tuple[str, str, int | None]] = set()
    executions, accepted, end = 0, 0, time.process_time() + given.seconds

    def execute(data: bytes) -> None:
        nonlocal executions, accepted
        began = time.process_time()
        executions += 1
        try:
            accepted += target.accepts(data)
            assert time.process_time() - began < SLOW_SECONDS, f"it took over {SLOW_SECONDS} s"
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (kind := (type(error).__name__, frame.filename, frame.lineno)) not in found:
                found.add(kind)
                (saved := given.findings / f"{name}-{len(found)}").write_bytes(data)
                print(f"FAILED {name} on {saved}\n{traceback.format_exc(-4)}", flush=True)
        if began > end:
            print(f"{name}: {executions:,} executions, {accepted:,} accepted, {len(found)} findings", flush=True)
            os._exit(bool(found))

    flags = [f"-seed={given.seed}", f"-timeout={HUNG_SECONDS}", f"-artifact_prefix={given.findings}/{name}-"]
    flags += [f"-max_len={2 * max(map(len, target.seeds)) + 4096}", "-len_control=0", "-verbosity=0"]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], execute, custom_mutator=mutate)
    atheris.Fuzz()


def passes(name: str, given: argparse.Namespace) -> bool:
    with TemporaryDirectory(prefix="fuzz-") as folder:
        process = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, Path(folder), given))
        process.start()
        process.join()
    return process.exitcode == 0


def main() -> int:
    from scripts.fuzz_targets.catalogue import TARGETS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"any of {', '.join(TARGETS)}; all if none")
    parser.add_argument("--seconds", type=float, default=30, help="of CPU time for each target")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--findings", type=Path, default=Path("fuzz-findings"), help="the folder for inputs that fail")
    given = parser.parse_args()
    if unknown := [name for name in given.targets if name not in TARGETS]:
        parser.error(f"{unknown[0]!r} is no target; there are {', '.join(TARGETS)}")
    given.findings.mkdir(parents=True, exist_ok=True)
    instrument_parsers()
    passed = [passes(name, given) for name in given.targets or TARGETS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
