"""Durable writes on SQLite: bulk into an empty store, then one at a time on top of that load."""

from collections.abc import Iterator

from scripts.benchmarks import probes, rivals
from scripts.benchmarks.report import Row, speed
from scripts.benchmarks.run import Run


def rows(run: Run) -> Iterator[Row]:
    loaded = run.ledger(run.base, "sqlite")
    single = probes.single_rate(loaded, run.scaled(10_000))
    store, stock = rivals.sqlite_store(run), rivals.eventsourcing(run)
    without_goal = [
        rivals.sqlite_store(run, wal=True),
        rivals.sqlite_store(run, index=False),
        rivals.sqlite_store(run, index=False, wal=True),
        rivals.bare_insert(run, "sqlite"),
    ]
    for rival, goal in [(store, 2), (rivals.mem0(run), 4), (stock, 0.6), *((other, None) for other in without_goal)]:
        yield speed("single `remember`", single, *rival("single"), goal)
    bulk = {
        "bulk load through `apply`": probes.bulk_rate(loaded),
        "bulk load through `record`": probes.record_rate(run, "sqlite"),
        "`Ledger.apply` in batches": probes.batched_rate(run, "sqlite"),
    }
    for work, rate in bulk.items():
        for rival, goal in [(store, 2), (stock, 0.9)]:
            yield speed(work, rate, *rival("bulk"), goal)
    for rival in without_goal:
        for work, rate in list(bulk.items())[:2]:
            yield speed(work, rate, *rival("bulk"))
