"""A thread that erases expired items at intervals."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future

from ledger.domain.errors import LedgerError
from ledger.log.database import Database

_log = logging.getLogger(__name__)


class Sweeper:
    """It also ends by itself, once its database is closed."""

    def __init__(self, database: Database, sweep: Callable[[], int], minutes: float) -> None:
        self._database = database
        self.finished: Future[None] = Future()
        """Cancelling it stops the sweeper."""
        self._stop = threading.Event()
        self.finished.add_done_callback(lambda future: self._stop.set())
        self._thread = threading.Thread(target=self._run, args=(sweep, minutes), name="memory-ledger-ttl", daemon=True)
        self._thread.start()

    def _run(self, sweep: Callable[[], int], minutes: float) -> None:
        try:
            while not self._stop.wait(minutes * 60) and not self._database.closed:
                try:
                    sweep()
                except LedgerError as error:
                    _log.warning("expired items were not erased, and wait for the next sweep: %s", error)
        finally:
            if self.finished.set_running_or_notify_cancel():
                self.finished.set_result(None)

    def stop(self, timeout: float | None) -> bool:
        self._stop.set()
        self._thread.join(timeout)
        return not self._thread.is_alive()
