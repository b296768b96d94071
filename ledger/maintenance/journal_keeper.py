"""Keeping a journal at a chosen place, for a ledger that other machines may write to."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ledger.domain.errors import LedgerError
from ledger.log import journal, reading
from ledger.log.database import Database
from ledger.log.journal_lines import repeated_positions
from ledger.log.schema import drop_setting, put_setting, setting
from ledger.maintenance.audit_files import StrPath

_POLL_SECONDS = 0.2


@contextmanager
def keeping_journal(database: Database, file: StrPath) -> Iterator[None]:
    """Every process that can see the file appends its own erasures. A thread here appends those of the others."""
    with database.reading() as sql:
        earlier, head = setting(sql, journal.SETTING), reading.head(sql)
        old_path = journal.place(database, sql)
        old_path = old_path if old_path and journal.end_of(sql, old_path) else None
    _name_journal(database, str(path := Path(file).expanduser().resolve()))
    try:
        journal.catch_up(database, may_start=True)
    except LedgerError:
        _name_journal(database, earlier)
        raise
    if old_path and old_path != path:
        # Earlier backups name the old journal. Their restore must refuse, and not trust a file that is out of date.
        old_path.unlink(missing_ok=True)
    stopping = threading.Event()
    thread = threading.Thread(target=_follow, args=(database, head, stopping), name="ledger-journal", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _name_journal(database: Database, path: str | None) -> None:
    with database.writing() as sql:
        if path:
            put_setting(sql, journal.SETTING, path)
        else:
            drop_setting(sql, journal.SETTING)


def _follow(database: Database, position: int, stopping: threading.Event) -> None:
    stopped = False
    while not (stopped or database.closed):
        stopped = stopping.wait(_POLL_SECONDS)
        # `status` shows a journal that stays behind.
        with suppress(LedgerError):
            with database.reading() as sql:
                head = reading.head(sql)
                is_due = head > position and repeated_positions(sql, position, head)
            if is_due:
                journal.catch_up(database, after=position, may_start=True)
            position = head
