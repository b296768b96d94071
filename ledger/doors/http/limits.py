"""How much of one server a token may use, so that no caller starves the rest."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache
from math import ceil
from typing import Literal

from ledger.doors.http.problems import TooManyRequests

Work = Literal["read", "write", "large body", "feed"]

BURST_SECONDS = 10
QUEUE_SECONDS = 30.0
AT_ONCE: dict[Work, int] = {"read": 32, "write": 64, "large body": 2, "feed": 200}
# Narrow tokens are free to make, so they draw on their parent's allowance. One of them may use this part of it.
NARROW_SHARE = 0.25
_TOKENS_TRACKED = 20_000


class _Allowance:
    """A token bucket for the rate, and a semaphore for each kind of work."""

    def __init__(self, rate: float, share: float) -> None:
        self.rate = rate * share
        self.capacity = self.left = self.rate * BURST_SECONDS
        self.counted_at = time.monotonic()
        self.slots = {work: asyncio.Semaphore(ceil(most * share)) for work, most in AT_ONCE.items()}

    def refill(self, now: float) -> None:
        self.left = min(self.capacity, self.left + (now - self.counted_at) * self.rate)
        self.counted_at = now


class Limits:
    """Use from one event loop. `lineage` identifies a token: its parent's key if it is narrow, then its own."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._allowance = lru_cache(_TOKENS_TRACKED)(lambda key, share: _Allowance(rate, share))

    def count_request(self, lineage: Sequence[str]) -> None:
        """Take one request from the token's rate, or raise TooManyRequests."""
        if not self._rate:
            return
        allowances, now = self._allowances(lineage), time.monotonic()
        for allowance in allowances:
            allowance.refill(now)
            if allowance.left < 1:
                raise TooManyRequests(
                    f"this token is over its limit of {allowance.rate:,g} requests a second",
                    retry_after=ceil((1 - allowance.left) / allowance.rate),
                )
        for allowance in allowances:
            allowance.left -= 1

    @asynccontextmanager
    async def slot(self, lineage: Sequence[str], work: Work) -> AsyncIterator[None]:
        """Hold one of the token's slots for the block. A request queues for a slot; a feed does not."""
        held = []
        try:
            for allowance in self._allowances(lineage):
                if not await acquire(allowance.slots[work], 0 if work == "feed" else QUEUE_SECONDS):
                    raise TooManyRequests(f"this token has too many requests under way of one kind ({work})")
                held.append(allowance.slots[work])
            yield
        finally:
            for slots in held:
                slots.release()

    def _allowances(self, lineage: Sequence[str]) -> list[_Allowance]:
        """The narrow token's comes first, so that it queues without holding a slot of its parent."""
        parent, *narrow = lineage
        return [*(self._allowance(key, NARROW_SHARE) for key in narrow), self._allowance(parent, 1)]


async def acquire(slots: asyncio.Semaphore, seconds: float) -> bool:
    """Take a slot, and return False if none came free in time."""
    if not slots.locked():
        return await slots.acquire()
    try:
        async with asyncio.timeout(seconds):
            return await slots.acquire()
    except TimeoutError:
        return False
