"""`AsyncLedger`: every call runs `Ledger`'s own logic in a worker thread."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Generator, Iterable
from contextlib import asynccontextmanager
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, Self

from ledger.api.ledger import MAX_PAGE, Ledger
from ledger.api.methods import Methods
from ledger.api.turn import AsyncTurn, Turn
from ledger.domain.errors import LedgerError
from ledger.domain.fields import LayerName
from ledger.engine.awaiting import in_thread
from ledger.engine.methods import Awaited
from ledger.engine.operation import Result
from ledger.operations.views import MemoryView


class Opening:
    """Await it for the ledger, or use it in `async with`."""

    def __init__(self, opener: Callable[[], Ledger]) -> None:
        self._opener = opener

    def __await__(self) -> Generator[Any, None, "AsyncLedger"]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> "AsyncLedger":
        self._ledger = AsyncLedger(await asyncio.to_thread(self._opener))
        return self._ledger

    async def __aexit__(self, *error: object) -> None:
        await self._ledger.close()


class AsyncLedger(Methods, Awaited):
    """`Ledger`, awaited. It never blocks the event loop, and writes from concurrent tasks share commits.

    async with AsyncLedger.open("memory.db") as ledger:
        await ledger.remember("acme/alice", text="Alice is vegetarian")
    """

    def __init__(self, blocking: Ledger) -> None:
        self.blocking = blocking

    @staticmethod
    def open(
        db: str | os.PathLike[str] | None = None,
        *,
        create: bool = True,
        auto_sweep: bool = True,
        clock: Callable[[], datetime] | None = None,
        new_id: Callable[[], str] | None = None,
    ) -> Opening:
        return Opening(partial(Ledger.open, db, create=create, auto_sweep=auto_sweep, clock=clock, new_id=new_id))

    @staticmethod
    def connect(url: str, *, token: str) -> Opening:
        return Opening(partial(Ledger.connect, url, token=token))

    def as_account(self, name: str) -> Self:
        return type(self)(self.blocking.as_account(name))

    def run(self, label: str) -> Self:
        return type(self)(self.blocking.run(label))

    async def close(self) -> None:
        await asyncio.to_thread(self.blocking.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def apply(self, requests: Iterable[Any], *, keep_going: bool = False) -> list[Result | LedgerError]:
        return await asyncio.to_thread(self.blocking.apply, requests, keep_going=keep_going)

    async def records(
        self, scope: str, layer: LayerName | None = None, limit: int | None = None
    ) -> AsyncIterator[MemoryView]:
        records = self.blocking.records(scope, layer, limit)
        while page := await asyncio.to_thread(lambda: list(islice(records, MAX_PAGE))):
            for record in page:
                yield record

    @asynccontextmanager
    async def turn(self, scope: str, *, run: str | None = None) -> AsyncIterator[AsyncTurn]:
        turn = await in_thread(partial(Turn, self.blocking if run is None else self.blocking.run(run), scope))
        try:
            yield AsyncTurn(turn)
            await in_thread(turn.publish)
        except BaseException:
            await asyncio.shield(in_thread(turn.discard))
            raise
