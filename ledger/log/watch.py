"""Learning that the log has grown, whichever process wrote to it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, cast

from ledger.domain.errors import Unavailable
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.sqlite import SqliteDatabase

if TYPE_CHECKING:
    from ledger.log.postgres import PostgresSql

_POLL_SECONDS = 0.02
# Behind a pooler in transaction mode no notification ever arrives, so a listener polls as well.
_LISTEN_SECONDS = 0.25
_LINGER_SECONDS = 5.0


class Watch:
    """One thread and one connection serve every waiter. They end soon after the last has gone."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._guard = threading.Lock()
        self._waiters: dict[Callable[[], object], int] = {}
        self._head = 0
        self._last_wanted = 0.0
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
            try:
                with self._database.translating(), self._pauses() as pause:
                    while self._is_wanted():
                        self._look()
                        pause()
            except Unavailable:
                time.sleep(_LISTEN_SECONDS)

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
            self._head = head
            self._wake({wake: after for wake, after in self._waiters.items() if after < head})

    @staticmethod
    def _wake(waiters: dict[Callable[[], object], int]) -> None:
        for wake in waiters:
            # An event loop that has closed under its waiter.
            with suppress(RuntimeError):
                wake()

    @contextmanager
    def _pauses(self) -> Iterator[Callable[[], None]]:
        if isinstance(self._database, SqliteDatabase) or self._database.is_replica:
            yield lambda: time.sleep(_POLL_SECONDS)
            return
        with closing(cast("PostgresSql", self._database.connect())) as sql:
            sql.listen()
            yield lambda: sql.wait_for_commit(_LISTEN_SECONDS)
