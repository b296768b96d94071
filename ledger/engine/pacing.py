"""Sharing the write lock: long work takes it in short holds."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

HOLD_SECONDS = 0.125
"""The longest that one hold of the lock works for. Its commit may add half as much."""
GAP_SECONDS = 0.01
"""Long enough for a waiting writer to take the lock."""
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


class Pace:
    """Shortens the work in each hold of the lock where commits are slow, as on a slow disk."""

    def __init__(self) -> None:
        self.seconds = HOLD_SECONDS / 2
        self._began = time.monotonic()

    def begin(self) -> float:
        """Starts a hold, once the lock is taken. Returns when to stop working, by `time.monotonic`."""
        self._began = time.monotonic()
        return self._began + self.seconds

    def end(self) -> None:
        """Ends a hold, after its commit."""
        took = max(time.monotonic() - self._began, HOLD_SECONDS)
        self.seconds = min(max(self.seconds * 1.5 * HOLD_SECONDS / took, HOLD_SECONDS / 10), HOLD_SECONDS)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Makes garbage collections rare, since a batch's short-lived objects would send them over the host's whole heap.

    They do not stop, so a block that waits long leaves a bounded amount of other threads' garbage.
    """
    usual = gc.get_threshold()
    if raised := 0 < usual[0] < _OBJECTS_BETWEEN_COLLECTIONS:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        if raised:
            gc.set_threshold(usual[0])
