"""A subscription, awaited. While it waits for the log to grow, it holds no thread."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Self

from ledger.api.subscription import Subscription
from ledger.engine.awaiting import in_thread
from ledger.operations.audit.events import EventView


class AsyncSubscription:
    """As `Subscription`, for `async for` and `async with`."""

    def __init__(self, blocking: Subscription) -> None:
        self._blocking = blocking
        self._reading: asyncio.Future[bool] | None = None

    @property
    def position(self) -> int:
        return self._blocking.position

    @property
    def ended(self) -> bool:
        return self._blocking.ended

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> EventView:
        if events := await self._wait(1, None):
            return events[0]
        raise StopAsyncIteration

    async def poll(self, timeout: float | None = None) -> list[EventView]:
        return await self._wait(None, timeout)

    async def close(self) -> None:
        await asyncio.to_thread(self._blocking.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *error: object) -> None:
        await asyncio.to_thread(self._blocking.__exit__, kind)

    async def _read(self, most: int | None) -> bool:
        """A read outlives a cancelled wait, and the next wait takes it over, so that two never overlap."""
        reading = self._reading = self._reading or asyncio.ensure_future(in_thread(partial(self._blocking.read, most)))
        try:
            return await asyncio.shield(reading)
        finally:
            if reading.done():
                self._reading = None

    async def _wait(self, most: int | None, timeout: float | None) -> list[EventView]:
        feed = self._blocking
        deadline = None if timeout is None else time.monotonic() + timeout
        if self._reading:
            await self._read(most)
        just_read = False
        while not (events := feed.take(most, just_read=just_read)):
            if feed.ended:
                await self.close()
                break
            if not (just_read := await self._read(most)):
                if (seconds := feed.pause(deadline)) <= 0:
                    break
                woken = asyncio.Event()
                wake = partial(asyncio.get_running_loop().call_soon_threadsafe, woken.set)
                with feed.waking(wake), suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), seconds)
        return events
