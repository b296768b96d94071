"""LangGraph's SqliteStore and PostgresStore, as their documentation sets them up."""

from contextlib import AbstractContextManager
from typing import Any

from langgraph.store.base import PutOp

from scripts.benchmarks import data
from scripts.benchmarks.timing import latencies, median, rate


def index_settings(index: bool) -> dict[str, Any] | None:
    return {"dims": data.DIMENSIONS, "embed": data.embed, "fields": ["text"]} if index else None


def open_store(db: str, index: bool) -> AbstractContextManager[Any]:
    if db.startswith("postgresql://"):
        from langgraph.store.postgres import PostgresStore as Store
    else:
        from langgraph.store.sqlite import SqliteStore as Store
    return Store.from_conn_string(db, index=index_settings(index))


def put(memory: data.Memory) -> PutOp:
    return PutOp(tuple(memory.scope.split("/")), memory.id, {"text": memory.text})


def exercise(store: Any, size: int, scopes: list[str], singles: int, searches: int) -> dict[str, float]:
    """Loads any LangGraph store, searches it, and writes to it singly."""
    data.vector_pool()
    store.setup()

    def search(asked: tuple[str, str]) -> list:
        return store.search(tuple(asked[0].split("/")), query=asked[1], limit=10)

    figures = {"bulk": size / sum(latencies(store.batch, data.batches(map(put, data.memories(size, scopes)))))}
    if store.index_config and searches:
        figures["search"] = median(search, data.queries(searches, scopes))
    later = map(put, data.memories(singles, scopes, "single"))
    figures["single"] = rate(lambda op: store.put(op.namespace, op.key, op.value), later)
    return figures


def measure(db: str, index: bool, wal: bool, **load: Any) -> dict[str, float]:
    with open_store(db, index) as store:
        if wal:
            store.conn.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
        return exercise(store, **load)
