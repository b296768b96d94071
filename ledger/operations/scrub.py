"""Getting erased bytes out of the database's files, and knowing whether that is still owed."""

import threading
from contextlib import suppress

from ledger.domain.errors import Unavailable
from ledger.log.database import Database, Sql
from ledger.log.schema import put_setting, setting
from projections import erasures

SCRUB_AT_ONCE_BYTES = 64 * 2**20
SCRUB_EVERY_SECONDS = 30 * 60.0
_READER_PATIENCE_SECONDS = 2.0


def pending_erasures(database: Database, sql: Sql) -> list[int]:
    """The positions of the erasures whose bytes may still be in the files."""
    return erasures.positions_after(sql, int(setting(sql, "scrubbed") or 0)) if database.keeps_erased_bytes else []


class Scrubber:
    """What is owed is in the ledger, so any process finishes what another left."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._watching = False
        self._one_at_a_time = threading.Lock()
        self._stop = threading.Event()

    def pending(self) -> list[int]:
        with self._database.reading() as sql:
            return pending_erasures(self._database, sql)

    def scrub(self, patience: float = _READER_PATIENCE_SECONDS) -> bool:
        """One scrub for all that is pending. False if a reader was in the way."""
        with self._one_at_a_time:
            if not (pending := self.pending()):
                return True
            if not self._database.scrub(patience):
                return False
            with self._database.writing() as sql:
                put_setting(sql, "scrubbed", str(max(pending[-1], int(setting(sql, "scrubbed") or 0))))
            return True

    def settle(self, position: int) -> bool:
        """Whether the erasures up to a position are complete. A small ledger is scrubbed first."""
        if not self._database.keeps_erased_bytes:
            return True
        self.watch()
        # The erasure is already durable, so a scrub that fails must not make it look refused.
        with suppress(Unavailable):
            if self._database.size() < SCRUB_AT_ONCE_BYTES:
                self.scrub()
            return all(pending > position for pending in self.pending())
        return False

    def watch(self) -> None:
        """From now on, scrubs what is pending within the hour, and on close."""
        if self._database.keeps_erased_bytes and not self._watching:
            self._watching = True
            threading.Thread(target=self._keep_watch, name="memory-ledger-scrub", daemon=True).start()

    def close(self) -> None:
        self._stop.set()
        if self._watching:
            self._try_to_scrub()

    def after_fork(self) -> None:
        watching, self._watching = self._watching and not self._stop.is_set(), False
        self._one_at_a_time, self._stop = threading.Lock(), threading.Event()
        if watching:
            self.watch()

    def _keep_watch(self) -> None:
        while not self._stop.wait(SCRUB_EVERY_SECONDS):
            self._try_to_scrub()

    def _try_to_scrub(self) -> None:
        with suppress(Unavailable):
            self.scrub()
