"""Each peer's figures, measured at most once in a run, under a label that states any smaller sample."""

from typing import Any, NamedTuple

import psycopg

from scripts.benchmarks import data
from scripts.benchmarks.run import ENGINES, Run


class Rival(NamedTuple):
    label: str
    figures: dict[str, float]

    def __call__(self, figure: str) -> tuple[str, float]:
        return self.label, self.figures[figure]


def _rival(run: Run, label: str, module: str, size: int, engine: str | None = None, **arguments: Any) -> Rival:
    """A peer that manages its own files gets a folder; one with an `engine` gets a database."""

    def measure() -> Rival:
        place = {"db": run.new_db(engine)} if engine else {"folder": run.new_folder()}
        figures = run.peer(module, size=size, scopes=data.scopes_for(run.base), **place, **arguments)
        return Rival(label if size == run.base else f"{label} (holding only {size:,})", figures)

    return run.once(label, measure)


def store_counts(run: Run) -> dict[str, int]:
    return {"singles": run.scaled(2_000), "searches": run.scaled(200)}


def sqlite_store(run: Run, *, index: bool = True, wal: bool = False) -> Rival:
    label = f"SqliteStore, {'indexed' if index else 'no index'}{', WAL' if wal else ''}"
    return _rival(run, label, "langgraph_store", run.base, "sqlite", index=index, wal=wal, **store_counts(run))


def has_pgvector(run: Run) -> bool:
    with psycopg.connect(run.cluster.url) as connection:
        return bool(connection.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchone())


def postgres_store(run: Run, *, index: bool = True) -> Rival:
    label = f"PostgresStore, {'indexed' if index else 'no index'}"
    size, singles = (run.scaled(10_000), run.scaled(300)) if index else (run.base, run.scaled(2_000))
    counts = store_counts(run) | {"singles": singles}
    return _rival(run, label, "langgraph_store", size, "postgres", index=index, wal=False, **counts)


def mem0(run: Run) -> Rival:
    return _rival(run, "mem0, `infer=False`", "mem0_memory", run.scaled(2_000), searches=20)


def eventsourcing(run: Run) -> Rival:
    counts = {"singles": run.scaled(3_000), "projected": run.scaled(5_000)}
    return _rival(run, "stock `eventsourcing`", "stock_eventsourcing", run.base, **counts)


def bare_insert(run: Run, engine: str) -> Rival:
    label = f"bare durable insert, {ENGINES[engine]}"
    return _rival(run, label, "bare_insert", run.base, engine, singles=run.scaled(3_000))
