"""One connection to a SQLite file."""

import math
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from ledger.domain.errors import Unavailable
from ledger.log import sqlite_files as files
from ledger.log.database import BUSY_SECONDS
from ledger.log.sql import SCAN_ROWS, Row, Sql, values_clause
from ledger.log.sqlite_catalog import SqliteCatalog

_SETTINGS = (
    "PRAGMA synchronous=FULL",
    "PRAGMA fullfsync=ON",
    "PRAGMA secure_delete=ON",
    "PRAGMA cache_size=-32768",
    "PRAGMA wal_autocheckpoint=4000",
    "PRAGMA journal_size_limit=33554432",
)
# SQLite's own back-off grows to 100 ms, which lets a bulk load starve other writers. Short waits, repeated, do not.
_WAIT_SECONDS = 0.003
_ROWS_PER_INSERT = 40
_TRUNCATE_LOG = "PRAGMA wal_checkpoint(TRUNCATE)"
_LOW_ON_ROOM_BYTES = 64 * 2**20
_ROOM_FOR_ERASURES_BYTES = 2**20
# The messages, which have no error code, for a file whose header, schema or text has been altered.
DAMAGE = ("unsupported file format", "Could not decode to UTF-8")


def driver_error(code: int, message: str) -> sqlite3.Error:
    error = sqlite3.OperationalError(message)
    error.sqlite_errorcode = code
    return error


def primary_code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


@lru_cache(maxsize=256)
def _insert_statement(table: str, columns: int, rows: int) -> str:
    # OR FAIL spares SQLite a statement journal for each row; any failure rolls the whole transaction back anyway.
    return f"INSERT OR FAIL INTO {table} {values_clause(rows, columns)}"


class SqliteSql(Sql):
    pairs = "(SELECT o.key AS name, n.value AS number FROM json_each(?) o, json_each(o.value) n)"

    def __init__(self, target: str, path: Path | None = None) -> None:
        """`target` is the `file:` URI of `path`, or "" for a scratch database that vanishes on close."""
        self._log_lock = files.LogLock(path)
        self._path = path
        self._writing = self._low_on_room = self._erasing = False
        self._connection = sqlite3.connect(
            target,
            uri=True,
            timeout=_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=512,
        )
        try:
            for setting in _SETTINGS:
                self.execute(setting)
        except BaseException:
            self.close()
            raise

    def _run(self, statement: str, parameters: Sequence[Any]) -> sqlite3.Cursor:
        if "[?]" in statement:
            statement = statement.replace("[?]", "(SELECT value FROM json_each(?))")
            parameters = [orjson.dumps(value).decode() if type(value) is list else value for value in parameters]
        deadline = None
        while True:
            try:
                return self._connection.execute(statement, parameters)
            except sqlite3.OperationalError as error:
                deadline = deadline or time.monotonic() + BUSY_SECONDS
                if primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.0005)
            except UnicodeDecodeError:
                # The driver could not decode SQLite's own message, which quotes a damaged schema.
                raise driver_error(sqlite3.SQLITE_CORRUPT, "malformed database schema") from None

    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._run(statement, parameters).fetchall()

    def _rows_without_writing(self, statement: str, parameters: Sequence[Any]) -> list[Row]:
        with self.pragma("query_only", "ON"):
            return self.rows(statement, parameters)

    @contextmanager
    def pragma(self, name: str, value: str) -> Iterator[None]:
        """Changes a setting of this connection for the block."""
        before = self.value(f"PRAGMA {name}")
        self.rows(f"PRAGMA {name}={value}")
        try:
            yield
        finally:
            self.rows(f"PRAGMA {name}={before}")

    def scan(self, statement: str) -> Iterator[list[Row]]:
        with closing(self._run(statement, ())) as cursor:
            while rows := cursor.fetchmany(SCAN_ROWS):
                yield rows

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> int:
        return self._run(statement, parameters).rowcount

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if left := len(rows) % _ROWS_PER_INSERT:
            self._connection.executemany(_insert_statement(table, len(rows[0]), 1), rows[:left])
        if left < len(rows):
            groups = zip(*[chain.from_iterable(rows[left:])] * (len(rows[0]) * _ROWS_PER_INSERT), strict=True)
            self._connection.executemany(_insert_statement(table, len(rows[0]), _ROWS_PER_INSERT), groups)

    def erase(self, table: str, columns: Sequence[str], where: str, parameters: Sequence[Any] = ()) -> int:
        # SQLite overwrites a row of unchanged size in place. A DELETE would move its neighbours, and leave copies.
        self._erasing = True
        zeros = ", ".join(f"{column} = zeroblob(length(CAST({column} AS BLOB)))" for column in columns)
        return self.execute(f"UPDATE {table} SET kept = 0, {zeros} WHERE kept = 1 AND ({where})", parameters)

    def refill(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        changes = ", ".join(f"{column} = excluded.{column}" for column in columns[1:])
        insert = f"INSERT INTO {table} ({', '.join(columns)}) {values_clause(1, len(columns))}"
        self._connection.executemany(f"{insert} ON CONFLICT ({columns[0]}) DO UPDATE SET {changes}", rows)

    def define(self, statement: str) -> None:
        self.execute(statement)

    def tables(self) -> set[str]:
        return set(self.column("SELECT name FROM sqlite_master WHERE type = 'table'"))

    @property
    def catalog(self) -> SqliteCatalog:
        return SqliteCatalog(self)

    def damage(self) -> str | None:
        report = self.value("PRAGMA integrity_check(1)")
        return None if report == "ok" else " ".join(report.split())

    def begin(self, *, write: bool) -> None:
        if write:
            self._lock_log()
            self._erasing, self._low_on_room = False, self._room() < _LOW_ON_ROOM_BYTES
            if self._low_on_room:
                self.value(_TRUNCATE_LOG)
        self._run("BEGIN IMMEDIATE" if write else "BEGIN", ())

    def try_to_begin_writing(self) -> bool:
        # The lock on the log is this connection's once taken, so `begin` does not wait for it again.
        if not self._log_lock.acquire(0):
            return False
        self.begin(write=True)
        return True

    def _room(self) -> float:
        return files.free_bytes(self._path) if self._path else math.inf

    def scarce_room(self) -> int | None:
        return int(self._room()) if self._low_on_room else None

    def _require_room(self) -> None:
        """A commit that fits in the log but not in the file would fill the disk for good: no checkpoint could end."""
        assert self._path
        growth = self.size() - (files.size_of(self._path) or 0)
        if growth > 0 and 2 * growth + _ROOM_FOR_ERASURES_BYTES * (not self._erasing) > self._room():
            raise driver_error(sqlite3.SQLITE_FULL, "the disk is full")

    def size(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def commit(self) -> None:
        if self._writing and self._low_on_room:
            self._require_room()
        try:
            self._run("COMMIT", ())
        except sqlite3.OperationalError as error:
            # The commit's last frame is then in the log, and recovery may find it whole.
            if self._writing and error.sqlite_errorcode == sqlite3.SQLITE_IOERR_FSYNC:
                raise Unavailable(
                    "the disk failed to flush the commit, so the write may or may not be in the ledger; "
                    "a retry with the same idempotency key is safe"
                ) from None
            raise
        self._unlock_log()

    def close(self) -> None:
        self._connection.close()
        self._unlock_log()
        self._log_lock.close()

    def is_mistake(self, error: BaseException, *, may_write: bool) -> bool:
        if primary_code(error) == sqlite3.SQLITE_READONLY:
            return not may_write
        mistakes = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_MISMATCH)
        return isinstance(error, sqlite3.ProgrammingError) or (
            primary_code(error) in mistakes and not str(error).startswith(DAMAGE)
        )

    def disown(self) -> None:
        super().disown()
        # Otherwise the child's descriptor would keep the lock after the parent had died.
        self._log_lock.close()

    def empty_write_ahead_log(self, patience: float) -> bool:
        """Holds writers off until the readers have left the log, or overlapping readers would never leave it."""
        self._lock_log()
        try:
            deadline = time.monotonic() + patience
            while self.value(_TRUNCATE_LOG):
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.0005)
            return True
        finally:
            self._unlock_log()

    def vacuum(self) -> None:
        """Gives free pages back to the disk. It rewrites the whole file, and keeps writers out meanwhile."""
        self._lock_log()
        try:
            self.execute("VACUUM")
        finally:
            self._unlock_log()

    def _lock_log(self) -> None:
        try:
            self._writing = self._log_lock.acquire(BUSY_SECONDS)
        except OSError as error:
            raise driver_error(sqlite3.SQLITE_IOERR, error.strerror or "cannot lock it") from None
        if not self._writing:
            raise driver_error(sqlite3.SQLITE_BUSY, "database is locked")

    def _unlock_log(self) -> None:
        if self._writing:
            self._writing = False
            self._log_lock.release()


class ReadOnlyConnection(SqliteSql):
    """Reads a read-only file that no one has open. It takes no locks, so each commit checks for a changed file."""

    def __init__(self, path: Path) -> None:
        self._file, self._stamp = path, files.stamp(path)
        super().__init__(f"{files.uri(path)}?mode=ro&immutable=1")

    def try_to_begin_writing(self) -> bool:
        return False

    def is_outdated(self) -> bool:
        return not files.is_at_rest_and_read_only(self._file) or files.stamp(self._file) != self._stamp

    def commit(self) -> None:
        super().commit()
        if files.stamp(self._file) != self._stamp:
            raise Unavailable(f"{self._file} was changed while it was being read; try again")
