"""The two stores. Each serves both blocking and awaited calls; they differ in how they are opened and kept."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from langgraph.store.base import BaseStore, IndexConfig, Op, Result, TTLConfig

from ledger.api.async_ledger import AsyncLedger
from ledger.api.ledger import Ledger
from ledger.domain.errors import Invalid
from ledger.domain.roles import Caller
from ledger.doors.langgraph.batch import Batch, Target
from ledger.doors.langgraph.indexing import Index
from ledger.doors.langgraph.items.expiry import Expired, FindExpired
from ledger.doors.langgraph.sweeper import Sweeper
from ledger.engine.awaiting import in_thread
from ledger.engine.callers import confined_to
from ledger.engine.engine import Engine
from ledger.operations.rights.enrolment import as_agent

Location = str | os.PathLike[str]

_SWEEP_MINUTES = 5
_ERASURES_PER_COMMIT = 1_000


class _Store(BaseStore):
    supports_ttl = True

    def __init__(
        self,
        ledger: Ledger | AsyncLedger,
        *,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
        scope: str = "/",
    ) -> None:
        """Acts as the handle's account, and as a writer at most. Namespaces become the scopes below `scope`."""
        handle = ledger.blocking if isinstance(ledger, AsyncLedger) else ledger
        if not (isinstance(handle, Ledger) and isinstance(handle.backend, Engine)):
            raise Invalid("should come from Ledger.open; for a path or a URL, use from_conn_string", "ledger")
        self.ledger = handle
        """The same data, with its history, audit and erasure."""
        self.index_config = index
        self.ttl_config = ttl
        base = confined_to(Caller(), scope).within
        omit_expired = bool(ttl and ttl.get("omit_expired"))
        self._target = Target(handle.backend, as_agent(handle.caller), base, Index(index), omit_expired)
        self.embeddings = self._target.index.embeddings
        self._sweeper: Sweeper | None = None

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        batch = Batch(self._target, ops)
        if (model := self.embeddings) is None:
            return batch.run()
        documents = model.embed_documents(batch.documents) if batch.documents else []
        return batch.run(documents, [model.embed_query(query) for query in batch.queries])

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        if (model := self.embeddings) is None:
            return await in_thread(partial(self.batch, list(ops)))
        batch = await asyncio.to_thread(Batch, self._target, list(ops))
        documents = await model.aembed_documents(batch.documents) if batch.documents else []
        queries = await asyncio.gather(*map(model.aembed_query, batch.queries))
        return await in_thread(partial(batch.run, documents, queries))

    @classmethod
    def _open(
        cls, stack: ExitStack, db: Location, index: IndexConfig | None, ttl: TTLConfig | None, scope: str
    ) -> Self:
        if db == ":memory:":
            db = Path(stack.enter_context(TemporaryDirectory()), "ledger.db")
        store = cls(stack.enter_context(Ledger.open(db)), index=index, ttl=ttl, scope=scope)
        stack.callback(store._stop_sweeper, None)
        return store

    def _sweep(self) -> int:
        target = self._target
        found = target.engine.perform(target.caller, FindExpired(scope=target.base))
        assert isinstance(found, Expired)
        return sum(
            outcome.deleted
            for start in range(0, len(found.erasures), _ERASURES_PER_COMMIT)
            for outcome in target.commit(found.erasures[start : start + _ERASURES_PER_COMMIT])
        )

    def _start_sweeper(self, minutes: float | None) -> Future[None]:
        if self._sweeper is None or self._sweeper.finished.done():
            minutes = minutes or (self.ttl_config or {}).get("sweep_interval_minutes") or _SWEEP_MINUTES
            if minutes < 0:
                raise Invalid("cannot be negative", "sweep_interval_minutes")
            self._sweeper = Sweeper(self._target.engine.database, self._sweep, minutes)
        return self._sweeper.finished

    def _stop_sweeper(self, timeout: float | None) -> bool:
        return self._sweeper is None or self._sweeper.stop(timeout)


class LedgerStore(_Store):
    """Takes the place of `SqliteStore` or `PostgresStore`."""

    @classmethod
    @contextmanager
    def from_conn_string(
        cls, conn_string: Location, *, index: IndexConfig | None = None, ttl: TTLConfig | None = None, scope: str = "/"
    ) -> Iterator[Self]:
        """Opens a SQLite path or a PostgreSQL URL. `:memory:` is a temporary file, which goes when the block ends."""
        with ExitStack() as stack:
            yield cls._open(stack, conn_string, index, ttl, scope)

    def setup(self) -> None:
        """Nothing is left to do: opening a ledger creates it."""

    def sweep_ttl(self) -> int:
        """Erases the items that have expired, and counts them."""
        return self._sweep()

    def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> Future[None]:
        return self._start_sweeper(sweep_interval_minutes)

    def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        """False if a sweep was still running after `timeout` seconds."""
        return self._stop_sweeper(timeout)


class AsyncLedgerStore(_Store):
    """Takes the place of `AsyncSqliteStore` or `AsyncPostgresStore`. Its methods are `LedgerStore`'s, awaited."""

    @classmethod
    @asynccontextmanager
    async def from_conn_string(
        cls, conn_string: Location, *, index: IndexConfig | None = None, ttl: TTLConfig | None = None, scope: str = "/"
    ) -> AsyncIterator[Self]:
        stack = ExitStack()
        try:
            yield await asyncio.to_thread(cls._open, stack, conn_string, index, ttl, scope)
        finally:
            await asyncio.to_thread(stack.close)

    async def setup(self) -> None:
        """Nothing is left to do: opening a ledger creates it."""

    async def sweep_ttl(self) -> int:
        return await asyncio.to_thread(self._sweep)

    async def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> asyncio.Future[None]:
        return asyncio.wrap_future(self._start_sweeper(sweep_interval_minutes))

    async def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        return await asyncio.to_thread(self._stop_sweeper, timeout)
