"""The two stores. Each serves both blocking and awaited calls; they differ in how they are opened and kept."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypedDict, Unpack

from langgraph.store.base import BaseStore, IndexConfig, Op, Result, TTLConfig

from ledger.api.ledger import Ledger
from ledger.domain.errors import Invalid
from ledger.domain.roles import Caller
from ledger.doors.handles import AnyLedger, blocking, labelled
from ledger.doors.langgraph.batch import Batch, Settings
from ledger.doors.langgraph.indexing import Index
from ledger.doors.langgraph.runs import current_run
from ledger.doors.langgraph.sweeper import Sweeper, sweep
from ledger.doors.langgraph.writes import Writes
from ledger.engine.awaiting import in_thread
from ledger.engine.callers import confined_to
from ledger.operations.rights.enrolment import as_agent

Location = str | os.PathLike[str]
Vectors = list[list[float]]

_SWEEP_MINUTES = 5


class Options(TypedDict, total=False):
    index: IndexConfig | None
    ttl: TTLConfig | None
    scope: str
    include_claims: bool


class _Store(BaseStore):
    supports_ttl = True

    def __init__(
        self,
        ledger: AnyLedger,
        *,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
        scope: str = "/",
        include_claims: bool = False,
    ) -> None:
        """Act as the handle's account, and as a writer at most. Namespaces become the scopes below `scope`.

        store = LedgerStore(Ledger.connect(url, token=token), scope="acme")
        """
        if isinstance(ledger, str | os.PathLike):
            raise Invalid("should be an open ledger; for a path or a database's URL, use from_conn_string", "ledger")
        self.ledger = blocking(ledger)
        """The same data, with its history, audit and erasure."""
        self.index_config = index
        self.ttl_config = ttl
        self._writer = Ledger(self.ledger.backend, as_agent(self.ledger.caller))
        self._writes = Writes(self.ledger.backend)
        self._settings = Settings(confined_to(Caller(), scope).within, Index(index), include_claims)
        self.embeddings = self._settings.index.embeddings
        self._sweeper: Sweeper | None = None

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        batch = self._prepare(ops)
        if (model := self.embeddings) is None:
            return self._run(batch, [], [])
        documents = model.embed_documents(batch.documents) if batch.documents else []
        return self._run(batch, documents, [model.embed_query(query) for query in batch.queries])

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        batch = self._prepare(ops) if len(ops) == 1 else await asyncio.to_thread(self._prepare, ops)
        documents: Vectors = []
        queries: Vectors = []
        if (model := self.embeddings) is not None:
            documents = await model.aembed_documents(batch.documents) if batch.documents else []
            queries = await asyncio.gather(*map(model.aembed_query, batch.queries))
        if len(ops) == len(batch.writes) == 1:
            results = batch.read(documents)
            await self._writes.send_one(batch.writes[0])
            return results
        return await in_thread(partial(self._run, batch, documents, queries))

    def _run(self, batch: Batch, documents: Vectors, queries: Vectors) -> list[Result]:
        results = batch.read(documents, queries)
        self._writes.send(batch.writes)
        return results

    def _prepare(self, ops: Iterable[Op]) -> Batch:
        return Batch(labelled(self._writer, current_run()), self._settings, ops)

    @classmethod
    def _open(cls, stack: ExitStack, db: Location, options: Options) -> Self:
        if db == ":memory:":
            db = Path(stack.enter_context(TemporaryDirectory()), "ledger.db")
        store = cls(stack.enter_context(Ledger.open(db)), **options)
        stack.callback(store._stop_sweeper, None)
        return store

    def _sweep(self) -> int:
        return sweep(self._writer, self._settings.base)

    def _start_sweeper(self, minutes: float | None) -> Future[None]:
        if self._sweeper is None or self._sweeper.finished.done():
            minutes = minutes or (self.ttl_config or {}).get("sweep_interval_minutes") or _SWEEP_MINUTES
            if minutes < 0:
                raise Invalid("cannot be negative", "sweep_interval_minutes")
            self._sweeper = Sweeper(self._writer, self._settings.base, minutes)
        return self._sweeper.finished

    def _stop_sweeper(self, timeout: float | None) -> bool:
        return self._sweeper is None or self._sweeper.stop(timeout)


class LedgerStore(_Store):
    """Takes the place of `SqliteStore` or `PostgresStore`."""

    @classmethod
    @contextmanager
    def from_conn_string(cls, conn_string: Location, **options: Unpack[Options]) -> Iterator[Self]:
        """Open a SQLite path or a PostgreSQL URL. `:memory:` is a temporary file, which goes when the block ends.

        with LedgerStore.from_conn_string("memory.db") as store:
            graph = builder.compile(store=store)
        """
        with ExitStack() as stack:
            yield cls._open(stack, conn_string, options)

    def setup(self) -> None:
        """Do nothing, since opening a ledger creates it."""

    def sweep_ttl(self) -> int:
        """Erase the items that have expired, and count them."""
        return self._sweep()

    def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> Future[None]:
        return self._start_sweeper(sweep_interval_minutes)

    def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        """Return False if a sweep was still running after `timeout` seconds."""
        return self._stop_sweeper(timeout)


class AsyncLedgerStore(_Store):
    """Takes the place of `AsyncSqliteStore` or `AsyncPostgresStore`. Its methods are `LedgerStore`'s, awaited."""

    @classmethod
    @asynccontextmanager
    async def from_conn_string(cls, conn_string: Location, **options: Unpack[Options]) -> AsyncIterator[Self]:
        stack = ExitStack()
        try:
            yield await asyncio.to_thread(cls._open, stack, conn_string, options)
        finally:
            await asyncio.to_thread(stack.close)

    async def setup(self) -> None:
        """Do nothing, since opening a ledger creates it."""

    async def sweep_ttl(self) -> int:
        return await asyncio.to_thread(self._sweep)

    async def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> asyncio.Future[None]:
        return asyncio.wrap_future(self._start_sweeper(sweep_interval_minutes))

    async def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        return await asyncio.to_thread(self._stop_sweeper, timeout)
