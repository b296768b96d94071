"""Getting erased bytes out of the database's files, and knowing which erasures still wait for that."""

import threading
import time
from contextlib import suppress

from ledger.domain.errors import Conflict, Unavailable
from ledger.domain.fields import MAX_POSITION
from ledger.engine.erasure import purges
from ledger.engine.erasure.leftovers import clear_leftovers, tables_to_rewrite
from ledger.engine.erasure.purging import after_purges, is_being_purged
from ledger.log.database import Database
from ledger.log.exports import stale_exports
from ledger.log.schema import put_setting, setting
from ledger.log.sql import Sql
from ledger.log.watch import FEED_LEASE_SECONDS
from projections import cursors, erasures

SCRUB_AT_ONCE_BYTES = 64 * 2**20
SCRUB_EVERY_SECONDS = 30 * 60.0
_FIRST_RETRY_SECONDS = 15.0
_READER_PATIENCE_SECONDS = 2.0
# A reader or a projection that outlasted one wait is probably still there, and must not slow every later erasure.
_PATIENCE_AFTER_A_FAILURE_SECONDS = 0.05
_PROJECTIONS_SHARE_OF_PATIENCE = 0.25
_EXPORT_REMAINS = "an export with content, until `memory-ledger export` runs on it again; `status` names its folder"


def clean_through(sql: Sql) -> int:
    """The position up to which every table has dropped the rows that were erased."""
    unfinished = [purge.position - 1 for purge in purges.under_way(sql)]
    return min([MAX_POSITION, *unfinished, *(cursor.clean_through for cursor in cursors.every(sql))])


def pending_erasures(sql: Sql) -> list[int]:
    """The positions of the erasures whose bytes may still be in the files, or in a lagging projection's tables."""
    return erasures.positions_after(sql, _complete_through(sql))


def _complete_through(sql: Sql) -> int:
    return min(clean_through(sql), _mark(sql, "scrubbed"))


def _mark(sql: Sql, name: str) -> int:
    return int(setting(sql, name) or 0)


class Scrubber:
    """Runs one handle's scrubs. What is pending is stored in the ledger, so any process can finish it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._watching = self._failed = False
        self._one_at_a_time = threading.Lock()
        self._stop = threading.Event()

    def pending(self) -> list[int]:
        with self._database.reading() as sql:
            return pending_erasures(sql)

    def remains(self) -> list[str]:
        """Describes the known copies of erased data that no scrub can reach."""
        with self._database.reading() as sql:
            exports = stale_exports(sql, erasures.last_position(sql))
        # The folders are named only by `status`, since a remote caller should not learn the server's paths.
        return self._database.remains() + [_EXPORT_REMAINS] * bool(exports)

    def scrub(self, patience: float = _READER_PATIENCE_SECONDS) -> bool:
        """Completes all that is pending. False if a reader, a rebuild or a projection was in the way."""
        with after_purges(self._database) as sql:
            pending = pending_erasures(sql)
        return not pending or self._complete(pending[-1], patience)

    def settle(self, position: int, *, at_once: bool = True) -> bool:
        """Completes the erasures up to a position if that is cheap, and returns whether they are complete.

        Without `at_once`, a database that has to rewrite files leaves the work to a later scrub.
        """
        database, answer_at = self._database, time.monotonic() + FEED_LEASE_SECONDS
        self.watch()
        try:
            with database.reading() as sql:
                first = sql.value("SELECT min(position) FROM erasures WHERE position > ?", [_complete_through(sql)])
                if first is None or first > position:
                    return True
                tables = tables_to_rewrite(sql)
            if not (at_once or database.scrubs_in_place) or database.bytes_to_scrub(tables) >= SCRUB_AT_ONCE_BYTES:
                return False
            patience = _PATIENCE_AFTER_A_FAILURE_SECONDS if self._failed else _READER_PATIENCE_SECONDS
            return self._complete(position, patience)
        except (Unavailable, Conflict):
            # The erasure is already durable, so a scrub that fails must not make it look refused.
            return False
        finally:
            if (early := answer_at - time.monotonic()) > 0:
                time.sleep(early)

    def _complete(self, position: int, patience: float) -> bool:
        complete = False
        try:
            clear_leftovers(self._database, position, patience * _PROJECTIONS_SHARE_OF_PATIENCE)
            # Concurrent erasures share a scrub: those that wait here find their work done.
            with self._one_at_a_time:
                complete = self._scrub_files(position, patience)
        finally:
            self._failed = not complete
        return complete

    def _scrub_files(self, position: int, patience: float) -> bool:
        """Clears all that has left the tables. An erasure that a projection has yet to fold needs another scrub."""
        with after_purges(self._database) as sql:
            clean, tables, swaps = clean_through(sql), tables_to_rewrite(sql), cursors.swaps(sql)
            scrubbed, in_part = _mark(sql, "scrubbed"), _mark(sql, "scrubbed_in_part")
            pending, set_aside = erasures.positions_after(sql, scrubbed), cursors.of_kind(sql, "old")
        ready = max((each for each in pending if each <= clean), default=scrubbed)
        if not pending or pending[0] > position:
            return clean >= position
        if set_aside or (ready == scrubbed and pending[-1] <= in_part):
            return False
        if not self._database.scrub(tables, patience):
            return False
        with self._database.writing() as sql:
            # A rebuild may have renamed a table before the scrub reached it.
            if tables and (tables_to_rewrite(sql), cursors.swaps(sql)) != (tables, swaps):
                return False
            put_setting(sql, "scrubbed", str(max(ready, _mark(sql, "scrubbed"))))
            if ready < pending[-1]:
                put_setting(sql, "scrubbed_in_part", str(pending[-1]))
        return ready == pending[-1] or ready >= position

    def watch(self) -> None:
        """From now on, scrubs what is pending within the hour, and on close."""
        if not self._watching:
            self._watching = True
            threading.Thread(target=self._scrub_periodically, name="memory-ledger-scrub", daemon=True).start()

    def close(self) -> None:
        self._stop.set()
        if self._watching:
            self._try_to_scrub()

    def after_fork(self) -> None:
        watching, self._watching = self._watching and not self._stop.is_set(), False
        self._one_at_a_time, self._stop = threading.Lock(), threading.Event()
        if watching:
            self.watch()

    def _scrub_periodically(self) -> None:
        """Scrubs at regular times. After a failure it tries again soon, and then less and less often."""
        last, retry = time.monotonic(), _FIRST_RETRY_SECONDS
        while not self._stop.wait(min(_FIRST_RETRY_SECONDS, SCRUB_EVERY_SECONDS)):
            if time.monotonic() - last >= min(retry if self._failed else SCRUB_EVERY_SECONDS, SCRUB_EVERY_SECONDS):
                self._try_to_scrub()
                last, retry = time.monotonic(), 2 * retry if self._failed else _FIRST_RETRY_SECONDS

    def _try_to_scrub(self) -> None:
        with suppress(Unavailable, Conflict):
            # The process that is purging will scrub when it has finished.
            if not (self._database.is_replica or is_being_purged(self._database)):
                self._failed = not self.scrub()
