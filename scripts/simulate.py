"""Runs random operations against real ledgers and against a model, and lists the ledgers on which the two differ.

Run it from the checkout: `python -m scripts.simulate`. Each ledger is short-lived and has a seed of its own, so
`--seed N --operations 1 --story` repeats one that differed, and shows how. It exits with 1 if any differs.
"""

import argparse
import gc
import sys
import time
import traceback
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing, nullcontext
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from textwrap import shorten

from scripts.scratch_postgres import Cluster, scratch_cluster
from tests.simulation import copies, invariants
from tests.simulation.driver import Simulation
from tests.simulation.generator import MIXES

Counts = Counter[tuple[str, str]]
OUTCOMES = ("ok", "replayed", "invalid", "forbidden", "forgotten", "not_found", "conflict", "limit")
MOST_DIFFERING = 50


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


def try_seed(seed: int, place: Cluster | Path | None, story: bool) -> Counts | str:
    """Simulates one ledger, on a server or in a folder. Returns its counts, or else what went wrong."""
    try:
        if isinstance(place, Cluster):
            return simulate(place.new_ledger_url(), seed)
        with TemporaryDirectory(prefix="simulation-", dir=place) as folder:
            return simulate(str(Path(folder, "ledger.db")), seed)
    except Exception as error:
        return traceback.format_exc() if story else shorten(f"{type(error).__name__}: {error}", 280)


def outcomes(options: argparse.Namespace, place: Cluster | Path | None) -> Iterator[tuple[int, Counts | str]]:
    """Each seed with its outcome, in order and without end."""
    # Freezing keeps the garbage collector from scanning the imported modules again and again.
    with ProcessPoolExecutor(options.processes, initializer=gc.freeze) as pool:
        running = deque[tuple[int, Future[Counts | str]]]()
        for seed in count(options.seed):
            running.append((seed, pool.submit(try_seed, seed, place, options.story)))
            # The spare seeds keep a process busy while another finishes a long ledger.
            if len(running) > 3 * (options.processes - 1):
                first, future = running.popleft()
                yield first, future.result()


def table(counts: Counts) -> str:
    rows = [("operation", *OUTCOMES)]
    rows += [(op, *(f"{counts[op, each]:,}" for each in OUTCOMES)) for op in sorted({op for op, _ in counts})]
    rows += [("all", *(f"{sum(n for key, n in counts.items() if key[1] == each):,}" for each in OUTCOMES))]
    return "\n".join(f"{name:24}" + "".join(f"{cell:>11}" for cell in cells) for name, *cells in rows)


def run(options: argparse.Namespace, place: Cluster | Path | None) -> bool:
    """Prints a report, and returns whether every ledger agreed."""
    counts, differing, started = Counts(), list[int](), time.monotonic()
    for ledgers, (seed, outcome) in enumerate(outcomes(options, place), 1):
        if isinstance(outcome, str):
            differing.append(seed)
            print(f"Seed {seed} differs. {outcome}", flush=True)
        else:
            counts += outcome
        # A ledger that differs counts as one operation, so that `--operations 1` runs exactly one seed.
        if counts.total() + len(differing) >= options.operations or len(differing) >= MOST_DIFFERING:
            break
        if ledgers % 100 == 0:
            print(f"{counts.total():,} operations agree, up to seed {seed}", file=sys.stderr)
    print(table(counts))
    print(f"Seeds {options.seed} to {seed} took {time.monotonic() - started:.0f} s.")
    print(f"{counts.total():,} operations agree, on {ledgers - len(differing):,} ledgers.")
    print(f"These seeds differ: {differing}" if differing else "No ledger differs.")
    return not differing


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=1_000_000, help="at least this many (default: a million)")
    parser.add_argument("--seed", type=int, default=0, help="the first ledger's seed; the others count up from it")
    parser.add_argument("--processes", type=int, default=1, help="how many ledgers to run at once (default: 1)")
    parser.add_argument("--story", action="store_true", help="show a difference in full, and the writes before it")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--folder", type=Path, help="where to put the SQLite files; /dev/shm is fastest")
    where.add_argument("--postgres", action="store_true", help="use a scratch PostgreSQL server")
    options = parser.parse_args(arguments)
    if options.folder and not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    if min(options.operations, options.processes) < 1:
        parser.error("--operations and --processes should be at least 1")
    with scratch_cluster() if options.postgres else nullcontext(options.folder) as place:
        return 0 if run(options, place) else 1


if __name__ == "__main__":
    sys.exit(main())
