"""Bringing a ledger of an older format up to this release's. Each step is one transaction, so a kill undoes it."""

import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress

from ledger.domain.errors import Conflict, Unavailable
from ledger.log import journal, migrating
from ledger.log.database import Database
from ledger.log.schema import FORMAT_VERSION, locate, put_setting, setting
from ledger.log.sql import Sql
from ledger.maintenance.audit_files import StrPath
from ledger.maintenance.migration import format_1
from ledger.maintenance.progress import Progress
from ledger.maintenance.verify.fault import Fault
from projections import cursors

# By the format that each step starts from. A step leaves the ledger in the next one.
STEPS: dict[int, Callable[[Database, Sql, Progress], None]] = {1: format_1.migrate}

_REPORT_SECONDS = 2.0
_READER_PATIENCE_SECONDS = 2.0
_log = logging.getLogger("ledger.migration")


def migrate(db: StrPath | None) -> None:
    """Runs every step that the ledger lacks, and logs the progress of a slow one as warnings."""
    with closing(locate(db)) as database:
        with database.reading() as sql:
            first = int(setting(sql, "format") or 0)
        for old in range(first, FORMAT_VERSION):
            stuck = f"{database.location} is in format {old}, and could not be migrated to format {old + 1}"
            try:
                _run_step(database, old)
            except Fault as fault:
                raise Conflict(f"{stuck}: it is damaged ({fault}); restore it from a backup") from None
            except (Conflict, Unavailable) as refusal:
                cause = str(refusal).removeprefix(f"{database.location}: ")
                raise type(refusal)(f"{stuck}: {cause}") from None
        _clear_old_bytes(database)
        journal.try_to_catch_up(database)


def _run_step(database: Database, old: int) -> None:
    with migrating.needing_room(database), database.writing() as sql:
        # Another process may have done the step while this one waited for the lock.
        if setting(sql, "format") != str(old):
            return
        STEPS[old](database, sql, _logged_progress(f"Migrating {database.location} to format {old + 1}"))
        put_setting(sql, "format", str(old + 1))
    _log.warning("Migrated %s from format %d to format %d.", database.location, old, old + 1)


def _logged_progress(what: str) -> Progress:
    reported = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() > reported + _REPORT_SECONDS:
            reported = time.monotonic()
            _log.warning("%s: %d%%", what, 100 * done // total)

    return report


def _clear_old_bytes(database: Database) -> None:
    """The migration is durable by now, and whatever fails here is left to the next scrub."""
    with suppress(Unavailable):
        with database.reading() as sql:
            users_tables = [table for cursor in cursors.every(sql) if cursor.holds_content for table in cursor.tables]
        database.scrub(users_tables, _READER_PATIENCE_SECONDS)
        database.gather_statistics(["headers", "envelopes", "memories"])
    migrating.shrink(database)
