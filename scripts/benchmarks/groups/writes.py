"""Durable writes on SQLite: bulk into an empty store, then one at a time on top of that load."""

from collections.abc import Iterator

from scripts.benchmarks import probes, rivals
from scripts.benchmarks.report import Bytes, Row, alone, speed
from scripts.benchmarks.run import Run, disk_bytes


def rows(run: Run) -> Iterator[Row]:
    loaded = run.ledger(run.base, "sqlite")
    bulk = {
        "bulk load through the pipe": probes.bulk_rate(loaded),
        "bulk load through `record`": probes.record_rate(run, "sqlite"),
        "`Ledger.apply` in batches": probes.batched_rate(run, "sqlite"),
    }
    yield alone("on disk for each memory, indexed", Bytes(disk_bytes(loaded.db) / loaded.size), 600)
    single = probes.single_rate(loaded, run.scaled(10_000))
    store, in_wal_mode, stock = rivals.sqlite_store(run), rivals.sqlite_store(run, wal=True), rivals.eventsourcing(run)
    others = [rivals.sqlite_store(run, index=False, wal=True), stock, rivals.bare_insert(run, "sqlite")]
    for rival, goal in [(store, 3), (in_wal_mode, 1), (rivals.mem0(run), 4), *((other, None) for other in others)]:
        yield speed("single `remember`", single, *rival("single"), goal)
    for work, rate in bulk.items():
        for rival, goal in [(store, 2), (in_wal_mode, None), (stock, None)]:
            yield speed(work, rate, *rival("bulk"), goal)
