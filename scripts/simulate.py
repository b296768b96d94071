"""Runs random operations against real ledgers and against a model, and stops at the first disagreement.

Run it from the checkout: `python -m scripts.simulate`. Each ledger is short-lived and has a seed of its own, so
`--seed N --operations 1` repeats the one that failed.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from scripts.scratch_postgres import scratch_cluster
from tests.simulation import copies, invariants
from tests.simulation.driver import Simulation
from tests.simulation.generator import MIXES

Counts = Counter[tuple[str, str]]
Places = Callable[[], AbstractContextManager[str]]
OUTCOMES = ("ok", "replayed", "invalid", "forbidden", "forgotten", "not_found", "conflict", "limit")


def simulate(db: str, seed: int) -> Counts:
    random = Random(seed)
    with closing(Simulation(db, random, MIXES[seed % len(MIXES)])) as simulation, TemporaryDirectory() as folder:
        generator, length, backup = simulation.generator, random.randint(200, 800), Path(folder, "backup.jsonl")
        while simulation.counts.total() < length:
            if simulation.counts.total() > length * 0.75 and not backup.exists():
                simulation.handles[0].backup(backup)
            if generator.chance(0.0005):
                simulation.run(generator.flood())
            elif generator.chance(0.002):
                simulation.reopen()
            elif generator.chance(0.0003):
                invariants.check_everything(simulation)
            elif generator.chance(0.04):
                simulation.repeat_across_a_change()
            size = 1 if generator.chance(0.7) else random.randint(2, 20)
            simulation.run([generator.any_request() for _ in range(size)], keep_going=generator.chance(0.9))
            if generator.chance(0.3):
                invariants.check_every_memory(simulation)
            if simulation.erased and generator.chance(0.05):
                invariants.check_no_erased_canary_is_stored(simulation)
        invariants.check_everything(simulation)
        copies.check_a_dump_is_whole_and_names_no_other_tenant(simulation)
        copies.check_a_restore_repeats_what_came_since(simulation, backup)
        return simulation.counts


@contextmanager
def sqlite_file(folder: Path | None) -> Iterator[str]:
    with TemporaryDirectory(prefix="simulation-", dir=folder) as own:
        yield str(Path(own, "ledger.db"))


def table(counts: Counts) -> str:
    rows = [("operation", *OUTCOMES)]
    rows += [(op, *(f"{counts[op, each]:,}" for each in OUTCOMES)) for op in sorted({op for op, _ in counts})]
    rows += [("all", *(f"{sum(n for key, n in counts.items() if key[1] == each):,}" for each in OUTCOMES))]
    return "\n".join(f"{name:24}" + "".join(f"{cell:>11}" for cell in cells) for name, *cells in rows)


def run(places: Places, operations: int, first_seed: int) -> None:
    counts: Counts = Counter()
    started = time.process_time()
    for seed in count(first_seed):
        with places() as db:
            try:
                counts += simulate(db, seed)
            except KeyboardInterrupt:
                print(f"Stopped during seed {seed}, which is not counted.")
                break
            except Exception as error:
                error.add_note(f"Repeat it with --seed {seed} --operations 1. {counts.total():,} had agreed before.")
                raise
        if counts.total() >= operations:
            break
        if (seed - first_seed) % 25 == 24:
            print(f"{counts.total():,} operations agree", file=sys.stderr)
    print(table(counts))
    seconds = time.process_time() - started
    print(f"{counts.total():,} operations agree, on seeds {first_seed} to {seed}, in {seconds:.0f} s of CPU time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=1_000_000, help="at least this many (default: a million)")
    parser.add_argument("--seed", type=int, default=0, help="the first ledger's seed; the others count up from it")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--folder", type=Path, help="where to put the SQLite files; /dev/shm is fastest")
    where.add_argument("--postgres", action="store_true", help="use a scratch PostgreSQL server")
    options = parser.parse_args()
    if options.folder and not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    with ExitStack() as stack:
        if options.postgres:
            cluster = stack.enter_context(scratch_cluster())
            run(lambda: nullcontext(cluster.new_ledger_url()), options.operations, options.seed)
        else:
            run(lambda: sqlite_file(options.folder), options.operations, options.seed)


if __name__ == "__main__":
    main()
