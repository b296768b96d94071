"""Getting erased bytes out of the database's files, and knowing whether that is still owed."""

import threading
from contextlib import suppress

from ledger.domain.errors import Unavailable
from ledger.domain.fields import MAX_POSITION
from ledger.engine.erasure import purges
from ledger.engine.erasure.leftovers import clear_leftovers
from ledger.engine.erasure.purging import after_purges, is_being_purged
from ledger.log.database import Database
from ledger.log.schema import put_setting, setting
from ledger.log.sql import Sql
from projections import cursors, erasures

SCRUB_AT_ONCE_BYTES = 64 * 2**20
SCRUB_EVERY_SECONDS = 30 * 60.0
_READER_PATIENCE_SECONDS = 2.0
_PROJECTION_PATIENCE_SECONDS = 0.5


def clean_through(sql: Sql) -> int:
    """No table holds what was erased up to this position."""
    unfinished = [purge.position - 1 for purge in purges.under_way(sql)]
    return min([MAX_POSITION, *unfinished, *(cursor.clean_through for cursor in cursors.every(sql))])


def pending_erasures(database: Database, sql: Sql) -> list[int]:
    """The positions of the erasures whose bytes may still be in the files, or in a lagging projection's tables."""
    through = clean_through(sql)
    if database.keeps_erased_bytes:
        through = min(through, _mark(sql, "scrubbed"))
    return erasures.positions_after(sql, through)


def _mark(sql: Sql, name: str) -> int:
    return int(setting(sql, name) or 0)


class Scrubber:
    """What is owed is in the ledger, so any process finishes what another left."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._watching = False
        self._gave_up_at: int | None = None
        self._one_at_a_time = threading.Lock()
        self._stop = threading.Event()

    def pending(self) -> list[int]:
        with self._database.reading() as sql:
            return pending_erasures(self._database, sql)

    def scrub(self, patience: float = _READER_PATIENCE_SECONDS) -> bool:
        """One scrub for all that is pending. False if a reader, a rebuild or a projection was in the way."""
        with after_purges(self._database) as sql:
            pending = pending_erasures(self._database, sql)
        if not pending:
            return True
        caught_up = clear_leftovers(self._database, pending[-1], patience / 10)
        return self._scrub_files(patience) and caught_up

    def settle(self, position: int) -> bool:
        """Whether the erasures up to a position are complete. A small ledger is scrubbed first."""
        self.watch()
        # The erasure is already durable, so a scrub that fails must not make it look refused.
        with suppress(Unavailable):
            caught_up = self._wait_for_projections(position)
            if not self._database.keeps_erased_bytes:
                return caught_up
            if self._database.size() < SCRUB_AT_ONCE_BYTES:
                self._scrub_files(_READER_PATIENCE_SECONDS)
            return all(pending > position for pending in self.pending())
        return False

    def _wait_for_projections(self, position: int) -> bool:
        with self._database.reading() as sql:
            clean = clean_through(sql)
        if clean >= position:
            return True
        # One that has not moved since the last wait is not running, and must not slow every erasure.
        patience = 0 if clean == self._gave_up_at else _PROJECTION_PATIENCE_SECONDS
        self._gave_up_at = clean
        return clear_leftovers(self._database, position, patience)

    def _scrub_files(self, patience: float) -> bool:
        """Clears all that has left the tables. An erasure that a projection has yet to fold needs another turn."""
        if not self._database.keeps_erased_bytes:
            return True
        with self._one_at_a_time:
            # No scrub gets past a purge, so it waits for one.
            with after_purges(self._database) as sql:
                pending, clean = pending_erasures(self._database, sql), clean_through(sql)
                ready = max((position for position in pending if position <= clean), default=0)
                if not pending or (not ready and pending[-1] <= _mark(sql, "scrubbed_in_part")):
                    return True
            if not self._database.scrub(patience):
                return False
            with self._database.writing() as sql:
                for name, position in (("scrubbed", ready), ("scrubbed_in_part", pending[-1])):
                    put_setting(sql, name, str(max(position, _mark(sql, name))))
            return True

    def watch(self) -> None:
        """From now on, scrubs what is pending within the hour and, where erased bytes linger, on close."""
        if not self._watching:
            self._watching = True
            threading.Thread(target=self._keep_watch, name="memory-ledger-scrub", daemon=True).start()

    def close(self) -> None:
        self._stop.set()
        if self._watching and self._database.keeps_erased_bytes:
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
            # That process will scrub when it has finished.
            if not is_being_purged(self._database):
                self.scrub()
