"""A ledger in a SQLite file."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from ledger.domain.errors import Invalid, Unavailable
from ledger.log.database import BUSY_SECONDS, SCAN_ROWS, Database, Row, Sql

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


def _code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


@lru_cache(maxsize=256)
def _insert_statement(table: str, columns: int, rows: int) -> str:
    # OR FAIL spares SQLite a statement journal for each row; any failure rolls the whole transaction back anyway.
    return f"INSERT OR FAIL INTO {table} VALUES " + ",".join([f"({','.join('?' * columns)})"] * rows)


class SqliteSql(Sql):
    def __init__(self, target: str) -> None:
        """`target` is a `file:` URI, or "" for a scratch database that vanishes on close."""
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
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.0005)

    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._run(statement, parameters).fetchall()

    def scan(self, statement: str) -> Iterator[list[Row]]:
        with closing(self._run(statement, ())) as cursor:
            while rows := cursor.fetchmany(SCAN_ROWS):
                yield rows

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> int:
        return self._run(statement, parameters).rowcount

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        whole = len(rows) - len(rows) % _ROWS_PER_INSERT
        if whole:
            starts = range(0, whole, _ROWS_PER_INSERT)
            groups = (list(chain.from_iterable(rows[start : start + _ROWS_PER_INSERT])) for start in starts)
            self._connection.executemany(_insert_statement(table, len(rows[0]), _ROWS_PER_INSERT), groups)
        if whole < len(rows):
            self._connection.executemany(_insert_statement(table, len(rows[0]), 1), rows[whole:])

    def define(self, statement: str) -> None:
        self.execute(statement)

    def tables(self) -> set[str]:
        return set(self.column("SELECT name FROM sqlite_master WHERE type = 'table'"))

    def begin(self, *, write: bool) -> None:
        self._run("BEGIN IMMEDIATE" if write else "BEGIN", ())

    def commit(self) -> None:
        self._run("COMMIT", ())

    def close(self) -> None:
        self._connection.close()

    def empty_write_ahead_log(self, patience: float) -> bool:
        deadline = time.monotonic() + patience
        while self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.002)
        return True


class SqliteDatabase(Database):
    keeps_erased_bytes = True
    guards = (
        *(
            f"CREATE TRIGGER {table}_refuse_{change.lower()} BEFORE {change} ON {table} "
            "BEGIN SELECT RAISE(FAIL, 'the log is append-only'); END"
            for table, change in (("events", "UPDATE"), ("events", "DELETE"), ("content", "UPDATE"))
        ),
        # INSERT OR REPLACE would get past the two triggers above.
        "CREATE TRIGGER events_refuse_replace BEFORE INSERT ON events "
        "WHEN EXISTS (SELECT 1 FROM events WHERE position = NEW.position) "
        "BEGIN SELECT RAISE(FAIL, 'the log is append-only'); END",
    )

    def __init__(self, path: str) -> None:
        super().__init__()
        self.location = path
        self.path = Path(path).expanduser().absolute()

    def connect(self) -> SqliteSql:
        return SqliteSql(f"{self.path.as_uri()}?mode=rw")

    def refusal(self, error: BaseException) -> Exception | None:
        code = _code(error)
        if code == sqlite3.SQLITE_NOTADB:
            return Invalid(f"{self.location} is not a ledger")
        if code == sqlite3.SQLITE_CORRUPT:
            return Unavailable(f"{self.location} is damaged or cut short; restore it from a backup")
        if code == sqlite3.SQLITE_BUSY:
            return self.busy()
        if code == sqlite3.SQLITE_ERROR and str(error).startswith("no such table"):
            return Unavailable(f"{self.location}: {error}; run `memory-ledger rebuild`")
        return Unavailable(f"{self.location}: {error}") if code in _STORAGE_FAULTS else None

    def holds_ledger(self) -> bool:
        if self.path.is_dir():
            raise Invalid(f"{self.location} is a folder, not a ledger")
        if not self.path.exists():
            return False
        # SQLite takes a file of one byte for an empty database, and would write over it.
        if self.path.stat().st_size == 1:
            raise Invalid(f"{self.location} is not a ledger")
        with self.reading() as sql:
            tables = sql.tables()
        if tables and "ledger_meta" not in tables:
            raise Invalid(f"{self.location} is a SQLite database, but not a ledger")
        return bool(tables)

    @contextmanager
    def founding(self) -> Iterator[Sql]:
        try:
            # The file holds the ledger's secret. SQLite gives its side files the same mode.
            with suppress(FileExistsError):
                os.close(os.open(self.path.resolve(), os.O_CREAT | os.O_EXCL, 0o600))
            if self.path.stat().st_size == 0:
                self.path.chmod(0o600)
        except OSError as error:
            raise Unavailable(f"cannot create {self.location}: {error.strerror}") from None
        with self.translating(), closing(self.connect()) as sql:
            sql.rows("PRAGMA journal_mode=WAL")
        with self.writing() as transaction:
            yield transaction

    def size(self) -> int:
        with self.reading() as sql:
            return int(sql.value("PRAGMA page_count") * sql.value("PRAGMA page_size"))

    def scrub(self, patience: float) -> bool:
        # Even with secure_delete, moving cells between pages leaves copies in slack space. Only VACUUM clears those.
        with self.translating(), closing(self.connect()) as sql:
            # Behind a long reader, VACUUM would only add a whole copy of the ledger to the write-ahead log.
            if not sql.empty_write_ahead_log(patience):
                return False
            sql.execute("VACUUM")
            return sql.empty_write_ahead_log(patience)
