"""A ledger in a SQLite file."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from ledger.domain.errors import Invalid, LedgerError, Unavailable
from ledger.log import sqlite_files as files
from ledger.log.database import Database
from ledger.log.pool import Pool
from ledger.log.sql import Sql
from ledger.log.sqlite_connection import DAMAGE, ReadOnlyConnection, SqliteSql, driver_error, primary_code

__all__ = ["SqliteDatabase", "SqliteSql"]

_OLDEST_SQLITE = (3, 35)
_CHECKPOINT_HOLD_SECONDS = 0.1
_STORAGE_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}

# The files that were in use when this process was forked. SQLite believes that it still holds their locks.
_STRANDED: set[Path] = set()


class SqliteDatabase(Database):
    scrubs_in_place = True

    def __init__(self, path: str) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise Invalid(
                f"a ledger needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}; "
                "use a newer build of Python, or PostgreSQL"
            )
        super().__init__(Pool())
        self.location = path
        self.path = Path(path).absolute()
        # A name such as ~draft.db is no user's home.
        with suppress(RuntimeError):
            self.path = Path(path).expanduser().absolute()
        self.file = self.path

    def connect(self) -> SqliteSql:
        if _STRANDED and self.path.resolve() in _STRANDED:
            raise Unavailable(
                f"this process was forked in the middle of a call on {self.location}; start it with `spawn` instead"
            )
        if files.is_at_rest_and_read_only(self.path):
            return ReadOnlyConnection(self.path)
        return SqliteSql(f"{files.uri(self.path)}?mode=rw", self.path)

    def guards_for(self, append_only: Sequence[str], erasable: Sequence[str]) -> list[str]:
        refused = [(table, "UPDATE", "WHEN NEW.kept IS NOT 0") for table in erasable]
        for table in append_only:
            # INSERT OR REPLACE fires neither an update's trigger nor a delete's.
            replaces = f"WHEN EXISTS (SELECT 1 FROM {table} WHERE rowid = NEW.rowid)"
            refused += [(table, "UPDATE", ""), (table, "DELETE", ""), (table, "INSERT", replaces)]
        return [
            f"CREATE TRIGGER {table}_refuse_{change.lower()} BEFORE {change} ON {table} {condition} "
            "BEGIN SELECT RAISE(FAIL, 'the log is append-only'); END"
            for table, change, condition in refused
        ]

    def refusal(self, error: BaseException) -> Exception | None:
        code = primary_code(error)
        if code == sqlite3.SQLITE_NOTADB:
            return Invalid(f"{self.location} is not a ledger")
        if code == sqlite3.SQLITE_CORRUPT or (isinstance(error, sqlite3.Error) and str(error).startswith(DAMAGE)):
            return Unavailable(f"{self.location} is damaged or cut short; restore it from a backup")
        if code == sqlite3.SQLITE_BUSY:
            return self.busy()
        if code in _STORAGE_FAULTS:
            return Unavailable(f"{self.location}: {files.obstacle(self.path) or error}")
        return None

    def holds_ledger(self) -> bool:
        try:
            with self.working():
                size = files.size_of(self.path)
        except OSError as error:
            raise Unavailable(f"cannot open {self.location}: {error.strerror}") from None
        if size is None:
            return False
        if self.path.is_dir():
            raise Invalid(f"{self.location} is a folder, not a ledger")
        # SQLite takes a file of one byte for an empty database, and would write over it.
        if size == 1 or not self.path.is_file():
            raise Invalid(f"{self.location} is not a ledger")
        with self.reading() as sql:
            tables = sql.tables()
            # SQLite misses a cut within the last page, and reads zeros there.
            if (
                not files.size_of(files.beside(self.path, "-wal"))
                and (files.size_of(self.path) or 0) < cast(SqliteSql, sql).size()
            ):
                raise driver_error(sqlite3.SQLITE_CORRUPT, "the file is cut short")
        if tables and "ledger_meta" not in tables:
            raise Invalid(f"{self.location} is a SQLite database, but not a ledger")
        return bool(tables)

    @contextmanager
    def creating(self) -> Iterator[Sql]:
        try:
            with self.working():
                files.create_private(self.path)
        except OSError as error:
            raise Unavailable(f"cannot create {self.location}: {error.strerror}") from None
        with self.connection() as sql:
            sql.rows("PRAGMA journal_mode=WAL")
        with self.writing() as transaction:
            yield transaction

    @contextmanager
    def removing_if_unfinished(self) -> Iterator[None]:
        is_new = not os.path.lexists(self.path)
        try:
            yield
        except BaseException:
            with suppress(LedgerError, OSError):
                if is_new and not self.holds_ledger():
                    self.close()
                    self.path.unlink()
            raise

    def size(self) -> int:
        with self.reading() as sql:
            return cast(SqliteSql, sql).size()

    def scrub(self, tables: Sequence[str], patience: float) -> bool:
        # Behind a long reader, each rewrite would only add another copy of its table to the write-ahead log.
        if tables and not self._empty_write_ahead_log(patience):
            return False
        for table in tables:
            with self.writing() as sql:
                cast(SqliteSql, sql).catalog.rewrite(table)
        return self._empty_write_ahead_log(patience)

    def bytes_to_scrub(self, tables: Sequence[str]) -> int:
        return self.size() if tables else 0

    def _empty_write_ahead_log(self, patience: float) -> bool:
        """Copies the zeroed pages over the old ones, and cuts off the log, which holds their earlier versions."""
        deadline = time.monotonic() + patience
        while True:
            with self.connection() as sql:
                if cast(SqliteSql, sql).empty_write_ahead_log(min(patience, _CHECKPOINT_HOLD_SECONDS)):
                    return True
            if time.monotonic() > deadline:
                return False
            time.sleep(_CHECKPOINT_HOLD_SECONDS)

    def _translate(self, error: BaseException) -> None:
        super()._translate(error)
        # Not in `refusal`, which also judges users' own SQL. The ledger's SQL names only tables that the ledger made.
        if primary_code(error) == sqlite3.SQLITE_ERROR and str(error).startswith("no such table"):
            raise Unavailable(f"{self.location}: {error}; run `memory-ledger rebuild`") from None
        if primary_code(error) == sqlite3.SQLITE_ERROR and str(error).startswith("no such column"):
            raise Unavailable(
                f"{self.location} is damaged ({error}); rebuild it, or restore it from a backup"
            ) from None

    def _after_fork(self, *, mid_call: bool) -> None:
        super()._after_fork(mid_call=mid_call)
        if mid_call:
            _STRANDED.add(self.path.resolve())
