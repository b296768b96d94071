"""Sharing the write lock: long work takes it in short holds."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

HOLD_SECONDS = 0.125
"""The longest that a hold goes on working. Its commit may take half as long again."""
GAP_SECONDS = 0.01
"""Long enough for a waiting writer to take the lock."""


class Pace:
    """Works for less of each hold where commits are slow, as they are on a slow disk."""

    def __init__(self) -> None:
        self.seconds = HOLD_SECONDS / 2
        self._began = time.monotonic()

    def begin(self) -> float:
        """Call it on getting the lock. Returns when to stop working, by `time.monotonic`."""
        self._began = time.monotonic()
        return self._began + self.seconds

    def end(self) -> None:
        """Call it after the commit."""
        took = max(time.monotonic() - self._began, HOLD_SECONDS)
        self.seconds = min(max(self.seconds * 1.5 * HOLD_SECONDS / took, HOLD_SECONDS / 10), HOLD_SECONDS)


@contextmanager
def collector_paused() -> Iterator[None]:
    """A batch makes thousands of objects that die with it. Collecting them meanwhile walks the host's whole heap."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
