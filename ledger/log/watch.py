"""Learning that the log has grown, whichever process wrote to it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ledger.domain.errors import Unavailable
from ledger.log import reading
from ledger.log.database import Database

FEED_LEASE_SECONDS = 0.001
"""A feed hands over fetched events for this long after it last looked for erasures, so no erasure answers sooner."""
# PostgreSQL's NOTIFY would be prompter, but it makes all the ledgers of a server commit one at a time.
_POLL_SECONDS = 0.02
_IDLE_POLL_SECONDS = 0.1
_IDLE_AFTER_SECONDS = 10.0
_LINGER_SECONDS = 5.0


class Watch:
    """One thread polls for every waiter, and ends soon after the last waiter has gone."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._guard = threading.Lock()
        self._waiters: dict[Callable[[], object], int] = {}
        self._head = 0
        self._last_wanted = self._last_growth = time.monotonic()
        self._thread: threading.Thread | None = None

    @contextmanager
    def waking(self, wake: Callable[[], object], after: int) -> Iterator[None]:
        """Within the block, calls `wake` once the log ends beyond a position, or the ledger is closed."""
        with self._guard:
            self._waiters[wake] = after
            if self._head > after:
                wake()
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, name="memory-ledger-watch", daemon=True)
                self._thread.start()
        try:
            yield
        finally:
            with self._guard:
                self._waiters.pop(wake, None)
                self._last_wanted = time.monotonic()

    def _run(self) -> None:
        while self._is_wanted():
            with suppress(Unavailable):
                self._look()
            is_idle = time.monotonic() > self._last_growth + _IDLE_AFTER_SECONDS
            time.sleep(_IDLE_POLL_SECONDS if is_idle else _POLL_SECONDS)

    def _is_wanted(self) -> bool:
        with self._guard:
            if self._thread is not threading.current_thread():
                return False
            if self._database.closed:
                self._wake(self._waiters)
            elif self._waiters or time.monotonic() < self._last_wanted + _LINGER_SECONDS:
                return True
            self._thread = None
            return False

    def _look(self) -> None:
        with self._database.reading() as sql:
            head = reading.head(sql)
        with self._guard:
            if head != self._head:
                self._head, self._last_growth = head, time.monotonic()
            self._wake({wake: after for wake, after in self._waiters.items() if after < head})

    @staticmethod
    def _wake(waiters: dict[Callable[[], object], int]) -> None:
        for wake in waiters:
            # An event loop that has closed under its waiter.
            with suppress(RuntimeError):
                wake()
