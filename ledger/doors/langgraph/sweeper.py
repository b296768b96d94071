"""Erasing expired items: once, or at intervals in a thread."""

import logging
import threading
from concurrent.futures import Future

from ledger.api.ledger import Ledger
from ledger.domain.errors import Conflict, Forbidden, LedgerError
from ledger.doors.langgraph.items.expiry import EraseExpired, ExpiredItems, FindExpired
from ledger.engine.engine import Engine
from ledger.operations.erasing import Deleted

_log = logging.getLogger(__name__)


def sweep(ledger: Ledger, scope: str) -> int:
    """Erase the expired items of a subtree, and count them."""
    erased = 0
    after: int | None = 0
    while after is not None:
        found = ledger.perform(FindExpired(scope=scope, after=after))
        assert isinstance(found, ExpiredItems)
        erasures = [(ledger.caller, EraseExpired(scope=path, id=id, derived="keep")) for path, id in found.items]
        for outcome in ledger.backend.perform_many(erasures, keep_going=True):
            # An item under a legal hold, or another account's, stays hidden until the ledger's own sweep may take it.
            if isinstance(outcome, LedgerError) and not isinstance(outcome, Conflict | Forbidden):
                raise outcome
            erased += isinstance(outcome, Deleted) and outcome.deleted
        after = found.next_after
    return erased


class Sweeper:
    """A thread that sweeps until it is stopped, its future is cancelled, or its database is closed."""

    def __init__(self, ledger: Ledger, scope: str, minutes: float) -> None:
        self._ledger = ledger
        self.finished: Future[None] = Future()
        self._stop = threading.Event()
        self.finished.add_done_callback(lambda future: self._stop.set())
        self._thread = threading.Thread(target=self._run, args=(scope, minutes), name="memory-ledger-ttl", daemon=True)
        self._thread.start()

    def _run(self, scope: str, minutes: float) -> None:
        backend = self._ledger.backend
        try:
            while not self._stop.wait(minutes * 60) and not (isinstance(backend, Engine) and backend.database.closed):
                try:
                    sweep(self._ledger, scope)
                except LedgerError as error:
                    _log.warning("expired items were not erased, and wait for the next sweep: %s", error)
        finally:
            if self.finished.set_running_or_notify_cancel():
                self.finished.set_result(None)

    def stop(self, timeout: float | None) -> bool:
        self._stop.set()
        self._thread.join(timeout)
        return not self._thread.is_alive()
