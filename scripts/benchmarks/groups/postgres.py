"""Durable writes on PostgreSQL, on the same server as the peers, over loopback."""

from collections.abc import Iterator

from scripts.benchmarks import probes, rivals
from scripts.benchmarks.report import Bytes, Row, alone, not_run, speed
from scripts.benchmarks.run import Run


def rows(run: Run) -> Iterator[Row]:
    loaded = run.ledger(run.base, "postgres")
    ours = [
        ("single `remember`", "single", probes.single_rate(loaded, run.scaled(5_000))),
        ("bulk load through `apply`", "bulk", probes.bulk_rate(loaded)),
        ("bulk load through `record`", "bulk", probes.record_rate(run, "postgres")),
    ]
    beside = [(rivals.postgres_store(run, index=False), None), (rivals.bare_insert(run, "postgres"), None)]
    if rivals.has_pgvector(run):
        beside.insert(0, (rivals.postgres_store(run), 3))
    else:
        yield not_run("writes beside PostgresStore, indexed", "set POSTGRES_BIN to a server that has pgvector")
    for work, figure, rate in ours:
        for rival, goal in beside:
            yield speed(work, rate, *rival(figure), goal)
    yield alone(f"disk for each memory, PostgreSQL {run.cluster.version}", Bytes(loaded.disk_bytes / loaded.size))
