"""Fuzzes the project's parsers with atheris, on ledgers and files that it makes and deletes.

A finding is an exception that is no refusal, a slow input, or a refused input that changed a ledger. The first input of
each kind is saved, and the exit status is then 1.
"""

import argparse
import gc
import multiprocessing
import os
import sys
import time
import traceback
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType

import atheris

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from scripts.fuzz_targets.catalogue import TARGETS
from scripts.fuzz_targets.mutation import mutate, words_of
from scripts.fuzz_targets.sample import Sample
from scripts.scratch_postgres import Cluster, scratch_cluster

SLOW_SECONDS = 5
HUNG_SECONDS = 300


def instrument(parsers: tuple[str, ...]) -> None:
    """Coverage slows all that it measures, so it is limited to the code that reads the input."""
    for each in gc.get_objects():
        if type(each) is FunctionType and str(each.__module__).startswith(("ledger.domain", *parsers)):
            atheris.instrument_func(each)


def fuzz(name: str, folder: Path, cluster: Cluster | None, given: argparse.Namespace) -> None:
    """Run one target and end the process, since libFuzzer never returns."""
    target = TARGETS[name](Sample(folder, cluster))
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(target.seeds):
        # A seed that is refused would leave most of the parser unreached.
        target.read(seed)
        (corpus / str(number)).write_bytes(seed)
    instrument(target.parsers)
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
    # Changes that pile up leave few inputs valid enough to get past the first checks.
    flags += ["-mutate_depth=2", "-cross_over=0"]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], execute, custom_mutator=partial(mutate, words_of(target)))
    atheris.Fuzz()


def passes(name: str, cluster: Cluster | None, given: argparse.Namespace) -> bool:
    with TemporaryDirectory(prefix="fuzz-") as folder:
        process = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, Path(folder), cluster, given))
        process.start()
        process.join()
    return process.exitcode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"any of {', '.join(TARGETS)}; all if none")
    parser.add_argument("--seconds", type=float, default=30, help="of CPU time for each target")
    parser.add_argument("--postgres", action="store_true", help="use a scratch PostgreSQL server, not SQLite")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--findings", type=Path, default=Path("fuzz-findings"), help="the folder for inputs that fail")
    given = parser.parse_args()
    if unknown := [name for name in given.targets if name not in TARGETS]:
        parser.error(f"{unknown[0]!r} is no target; there are {', '.join(TARGETS)}")
    given.findings.mkdir(parents=True, exist_ok=True)
    with scratch_cluster() if given.postgres else nullcontext() as cluster:
        passed = [passes(name, cluster, given) for name in given.targets or TARGETS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
