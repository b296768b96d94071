"""Calls from an event loop. A call that waits for a purge frees its thread, so that the pool stays available."""

import time
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, TypeVar

from ledger.engine.erasure import purging
from ledger.engine.erasure.purges import Purge
from ledger.log.database import Database

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")

_RETRY_SECONDS = 0.1
_may_start_over = ContextVar("may_start_over", default=False)


class _StartOverError(Exception):
    def __init__(self, purge: Purge) -> None:
        self.purge = purge


async def in_thread(work: Callable[[], T], executor: "Executor | None" = None) -> T:
    """As `asyncio.to_thread`, for work that can start over until it has written something."""
    import asyncio

    seen, stalled_at = None, float("inf")
    while True:
        context = copy_context()
        # Taking over a stalled purge needs a thread.
        context.run(_may_start_over.set, time.monotonic() < stalled_at)
        try:
            return await asyncio.get_running_loop().run_in_executor(executor, context.run, work)
        except _StartOverError as obstacle:
            if obstacle.purge != seen:
                seen, stalled_at = obstacle.purge, time.monotonic() + purging.STALLED_SECONDS
        await asyncio.sleep(_RETRY_SECONDS)


def wait_for(database: Database, purge: Purge) -> None:
    if _may_start_over.get():
        raise _StartOverError(purge)
    purging.finish_purge(database, purge)


def note_written() -> None:
    _may_start_over.set(False)
