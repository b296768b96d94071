"""One connection to a PostgreSQL server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import psycopg
from psycopg import errors
from psycopg.pq.abc import PGresult

from ledger.domain.errors import Unavailable
from ledger.log import postgres_dialect as dialect
from ledger.log import postgres_partitions as partitions
from ledger.log.database import BUSY_SECONDS
from ledger.log.postgres_catalog import PostgresCatalog
from ledger.log.sql import Row, Sql

# A plan that was made while a table was tiny must not go on scanning it as it grows.
_OWN_SESSION = "SET enable_seqscan = off; SET jit = off"
_BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# A snapshot does not cover the catalogue, so a reader would follow a renamed table. This lock comes before the
# snapshot and blocks no writer, but makes a rebuild's swap wait for the reader.
_READ_LOCK = "LOCK TABLE ledger_meta IN ACCESS SHARE MODE"
# These settings are local to the transaction, so a pooler may hand out any server connection.
_BEGIN_WRITE = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{BUSY_SECONDS}s'; "
    "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
)
_WRITE_LOCK = "LOCK TABLE ledger_meta IN EXCLUSIVE MODE"
_COPY_FROM_ROWS = 20
_KEPT_CURSORS = 100
_ROWS_BETWEEN_SPLITS = 250


def _take_rows(cursor: psycopg.Cursor[Row]) -> list[Row]:
    """Also frees the driver's copy of the rows, which a kept cursor would hold."""
    rows = cursor.fetchall()
    cast(PGresult, cursor.pgresult).clear()
    return rows


class PostgresSql(Sql):
    pairs = "(SELECT o.key AS name, n::bigint AS number FROM json_each(?::json) o, json_array_elements_text(o.value) n)"
    schema = ""
    """The quoted name of the ledger's schema."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self._parameters = parameters
        self._writing = self._gathering = False
        self._inserts: list[tuple[str, Sequence[Row]]] = []
        self._rows_until_split = 0
        self._cursors: dict[bytes, psycopg.Cursor[Row]] = {}
        self.connection = self._connect()

    def _connect(self) -> psycopg.Connection[Row]:
        connection = psycopg.connect(**self._parameters, autocommit=True, prepare_threshold=None)
        connection.adapters.register_loader("numeric", dialect.PlainNumbers)
        # A pooler makes up the process id that it announces. Only a session of our own can keep plans and settings.
        if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
            connection.execute(_OWN_SESSION)
            connection.prepare_threshold = 2
        return connection

    @property
    def catalog(self) -> PostgresCatalog:
        return PostgresCatalog(self)

    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return _take_rows(self._run(statement, parameters))

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> int:
        return self._run(statement, parameters).rowcount

    def verbatim(self, statements: str) -> None:
        """Runs statements that quote the server's own text, in which `?` is no parameter."""
        self._send_inserts()
        self.connection.execute(statements.encode(), prepare=False)

    def _run(self, statement: str, parameters: Sequence[Any], prepare: bool | None = None) -> psycopg.Cursor[Row]:
        self._send_inserts()
        if "[?]" in statement:
            parameters = [dialect.array(value) if type(value) is list else value for value in parameters]
        query = dialect.with_placeholders(statement)
        return self._cursor_for(query).execute(query, parameters, prepare=prepare)

    def _cursor_for(self, query: bytes) -> psycopg.Cursor[Row]:
        """A cursor that repeats one query keeps its adapters, which take longer to set up than a short query runs."""
        cursor = self._cursors.get(query)
        if cursor is None or cursor.connection is not self.connection:
            if len(self._cursors) >= _KEPT_CURSORS:
                self._cursors.clear()
            cursor = self._cursors[query] = self.connection.cursor(binary=True)
        return cursor

    def _rows_without_writing(self, statement: str, parameters: Sequence[Any]) -> list[Row]:
        # Not prepared, since the same words may give other columns in the next ledger to use this connection.
        return _take_rows(self._run(statement, parameters, prepare=False))

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        self._rows_until_split -= len(rows)
        if self._rows_until_split < 0:
            self._rows_until_split = _ROWS_BETWEEN_SPLITS
            partitions.split_overgrown(self)
        if len(rows) >= _COPY_FROM_ROWS:
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN".encode()) as copy:
                for row in rows:
                    copy.write_row(row)
        elif rows:
            self._inserts.append((table, tuple(rows)))
            if not self._gathering:
                self._send_inserts()

    @contextmanager
    def gathering_inserts(self) -> Iterator[None]:
        # A failed transaction's connection is closed, so only success has to tidy up.
        self._gathering = True
        yield
        self._gathering = False
        self._send_inserts()

    def _send_inserts(self) -> None:
        if inserts := self._inserts:
            self._inserts = []
            statement = dialect.insert_statement(*((table, len(rows), len(rows[0])) for table, rows in inserts))
            self.execute(statement, [value for _, rows in inserts for row in rows for value in row])

    def erase(self, table: str, columns: Sequence[str], where: str, parameters: Sequence[Any] = ()) -> int:
        deleted = f"WITH deleted AS (DELETE FROM {table} WHERE {where} RETURNING tableoid)"
        count = f"{deleted}, noted AS ({partitions.NOTE_DEAD_ROWS}) SELECT count(*) FROM deleted"
        return int(self.value(count, parameters))

    def define(self, statement: str) -> None:
        if not (erasable := partitions.erasable_table(statement)):
            self.verbatim(dialect.definition(statement))
            return
        table, key = erasable
        self.verbatim(f"{dialect.definition(statement)} PARTITION BY RANGE ({key})")
        self.catalog.adopt(table, holds_content=True)
        partitions.add_last_partition(self, table)

    def tables(self) -> set[str]:
        query = "SELECT relname FROM pg_class WHERE relnamespace = to_regnamespace(?) AND relkind IN ('r', 'p')"
        return set(self.column(f"{query} AND NOT relispartition", [self.schema]))

    def begin(self, *, write: bool) -> None:
        if write:
            self.begin_with(_WRITE_LOCK)
        else:
            self._writing = False
            self.start(f"{_BEGIN_READ}; SET LOCAL search_path = {self.schema}; {_READ_LOCK}")

    def try_to_begin_writing(self) -> bool:
        try:
            self.begin_with(f"{_WRITE_LOCK} NOWAIT")
        except (errors.LockNotAvailable, errors.ReadOnlySqlTransaction):
            # Not `rollback`, which would also drop the prepared statements.
            self.connection.commit()
            return False
        return True

    def begin_with(self, statements: str) -> None:
        """Begins a transaction that may write, and runs `statements` in place of taking the ledger's write lock."""
        self._writing = True
        self.start(f"{_BEGIN_WRITE}; SET LOCAL search_path = {self.schema}; {statements}")

    def start(self, statements: str) -> None:
        """Runs the first statements of a loan, on a new connection if the server dropped this one while it idled."""
        # Asked each time, since a pooler can move to another server without dropping this connection.
        query = f"{statements}; SELECT extract(epoch FROM pg_postmaster_start_time())::float8".encode()
        try:
            cursor = self.connection.execute(query, prepare=False)
        except psycopg.Error:
            if not self.connection.broken:
                raise
            self.connection.close()
            self.connection = self._connect()
            cursor = self.connection.execute(query, prepare=False)
        while cursor.nextset():
            pass
        self.server = cursor.fetchall()[0][0]

    def commit(self) -> None:
        try:
            self.connection.commit()
        except psycopg.OperationalError:
            if not (self._writing and self.connection.broken):
                raise
            raise Unavailable(
                "the connection was lost during the commit, so the write may or may not be in the ledger; "
                "a retry with the same idempotency key is safe"
            ) from None

    def close(self) -> None:
        self.connection.close()

    def is_mistake(self, error: BaseException, *, may_write: bool) -> bool:
        if isinstance(error, errors.ReadOnlySqlTransaction):
            return not may_write
        mistakes = psycopg.ProgrammingError | psycopg.DataError | psycopg.NotSupportedError
        return isinstance(error, mistakes) and not isinstance(error, errors.InsufficientPrivilege)
