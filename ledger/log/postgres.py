"""A ledger in a PostgreSQL schema: the connection's current one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from ledger.domain.errors import Invalid, Unavailable
from ledger.log import postgres_dialect as dialect
from ledger.log.database import BUSY_SECONDS, Database
from ledger.log.sql import Row, Sql

# A snapshot does not cover the catalogue, so a reader would follow a renamed table. The lock, which comes before the
# snapshot and is in no writer's way, makes a rebuild's swap wait for this reader.
_BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; LOCK TABLE ledger_meta IN ACCESS SHARE MODE"
# A plan that was made while a table was tiny must not go on scanning it as it grows.
_OWN_SESSION = "SET enable_seqscan = off; SET jit = off"
# These settings are local to the transaction, so a pooler may hand out any server connection.
_BEGIN_WRITE = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{BUSY_SECONDS}s'; "
    "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
)
# Each schema has its own channel. A notification is sent when its transaction commits.
_CHANNEL = "'memory_ledger_' || 'ledger_meta'::regclass::oid"
_LOCK = f"SELECT pg_notify({_CHANNEL}, ''); LOCK TABLE ledger_meta IN EXCLUSIVE MODE"
_CREATION_LOCK = 0x6D656D6C65646772
_COPY_FROM_ROWS = 20
# A server that vanishes sends no reset, and the system's own limits are a quarter of an hour or more.
_PATIENCE = {
    "connect_timeout": "10",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
# psycopg files a session that the server ended for idling, and a damaged page, under InternalError.
_STORAGE_FAULTS = (
    psycopg.OperationalError | psycopg.InterfaceError | psycopg.InternalError | errors.InsufficientPrivilege
)


def _ignore(notification: psycopg.Notify) -> None:
    pass


class PostgresSql(Sql):
    def __init__(self, parameters: dict[str, Any]) -> None:
        self._parameters = parameters
        self._writing = self._gathering = False
        self._inserts: list[tuple[str, Sequence[Row]]] = []
        self.connection = self._connect()

    def _connect(self) -> psycopg.Connection[Row]:
        connection = psycopg.connect(**self._parameters, autocommit=True, prepare_threshold=None)
        # A pooler may lend out a server connection that once listened, and psycopg would hoard what arrives on it.
        connection.add_notify_handler(_ignore)
        connection.adapters.register_loader("numeric", dialect.PlainNumbers)
        # A pooler makes up the process id that it announces. Only a session of our own can keep plans and settings.
        if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
            connection.execute(_OWN_SESSION)
            connection.prepare_threshold = 2
        return connection

    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._run(statement, parameters).fetchall()

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> int:
        return self._run(statement, parameters).rowcount

    def _run(self, statement: str, parameters: Sequence[Any]) -> psycopg.Cursor[Row]:
        self._send_inserts()
        if "[?]" in statement:
            parameters = [dialect.array(value) if type(value) is list else value for value in parameters]
        return self.connection.execute(dialect.with_placeholders(statement), parameters, binary=True)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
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
        return self.execute(f"DELETE FROM {table} WHERE {where}", parameters)

    def define(self, statement: str) -> None:
        self.connection.execute(dialect.definition(statement))

    def tables(self) -> set[str]:
        return set(self.column("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"))

    def begin(self, *, write: bool) -> None:
        self._writing = write
        statement = (f"{_BEGIN_WRITE}; {_LOCK}" if write else _BEGIN_READ).encode()
        try:
            self.connection.execute(statement, prepare=False)
        except psycopg.OperationalError:
            if not self.connection.broken:
                raise
            # The server went away while this connection was idle. Nothing was done on it, so trying again is safe.
            self.connection.close()
            self.connection = self._connect()
            self.connection.execute(statement, prepare=False)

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

    def listen(self) -> None:
        self.connection.remove_notify_handler(_ignore)
        self.connection.execute(f"LISTEN {self.value(f'SELECT {_CHANNEL}')}".encode())

    def wait_for_commit(self, seconds: float) -> None:
        for _ in self.connection.notifies(timeout=seconds, stop_after=1):
            pass


class PostgresDatabase(Database):
    keeps_erased_bytes = False
    guards = (
        "CREATE FUNCTION ledger_refuse_change() RETURNS trigger LANGUAGE plpgsql "
        "AS $$ BEGIN RAISE EXCEPTION 'the log is append-only'; END $$",
        "CREATE TRIGGER events_refuse_change BEFORE UPDATE OR DELETE OR TRUNCATE ON events "
        "FOR EACH STATEMENT EXECUTE FUNCTION ledger_refuse_change()",
        "CREATE TRIGGER content_refuse_change BEFORE UPDATE OR TRUNCATE ON content "
        "FOR EACH STATEMENT EXECUTE FUNCTION ledger_refuse_change()",
    )

    def __init__(self, url: str) -> None:
        super().__init__()
        # libpq quotes what it cannot parse, and reads part of a badly escaped password as a host, port or database.
        malformed = Invalid("the PostgreSQL URL is malformed; percent-encode any @, /, ? or % in its password")
        try:
            given = {name: str(value) for name, value in conninfo_to_dict(url).items()}
        except psycopg.Error:
            raise malformed from None
        if "@" in given.get("host", "")[1:] + given.get("dbname", "") or re.search(r"[^\d,]", given.get("port", "")):
            raise malformed
        self._parameters = {**_PATIENCE, **given, "client_encoding": "UTF8"}
        port = f":{given['port']}" if "port" in given else ""
        self.location = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"

    def connect(self) -> PostgresSql:
        return PostgresSql(self._parameters)

    def guards_for(self, append_only: Sequence[str], erasable: Sequence[str]) -> list[str]:
        refused = dict.fromkeys(append_only, "UPDATE OR DELETE") | dict.fromkeys(erasable, "UPDATE")
        return [
            "CREATE OR REPLACE FUNCTION ledger_refuse_change() RETURNS trigger LANGUAGE plpgsql "
            "AS $$ BEGIN RAISE EXCEPTION 'the log is append-only'; END $$",
            *(
                f"CREATE TRIGGER {table}_refuse_change BEFORE {changes} OR TRUNCATE ON {table} "
                "FOR EACH STATEMENT EXECUTE FUNCTION ledger_refuse_change()"
                for table, changes in refused.items()
            ),
        ]

    def refusal(self, error: BaseException) -> Exception | None:
        if isinstance(error, errors.LockNotAvailable):
            return self.busy()
        if isinstance(error, errors.ReadOnlySqlTransaction):
            return Unavailable(f"{self.location} is read-only or a replica; write to the primary")
        if isinstance(error, _STORAGE_FAULTS):
            return Unavailable(f"{self.location}: {' '.join(str(error).partition(chr(10))[0].split())}")
        return None

    def _begin(self, idle: Sql | None, *, write: bool) -> Sql:
        sql = super()._begin(idle, write=write)
        assert isinstance(sql, PostgresSql)
        # From version 14 the server announces a promotion, and a new connection may have reached another server.
        if standby := sql.connection.pgconn.parameter_status(b"in_hot_standby"):
            self.is_replica = standby == b"on"
        return sql

    def holds_ledger(self) -> bool:
        # Outside `reading`, which locks a table that may not exist yet.
        with self.translating():
            sql = self.connect()
            try:
                self.is_replica = sql.value("SELECT pg_is_in_recovery()")
                if (encoding := sql.value("SHOW server_encoding")) not in ("UTF8", "SQL_ASCII"):
                    raise Invalid(f"{self.location} is encoded as {encoding}; a ledger needs a UTF8 database")
                return "ledger_meta" in sql.tables()
            finally:
                self._release(sql)

    @contextmanager
    def creating(self) -> Iterator[Sql]:
        with self.translating(), closing(self.connect()) as sql:
            sql.connection.execute(f"{_BEGIN_WRITE}; SELECT pg_advisory_xact_lock({_CREATION_LOCK})".encode())
            wanted = sql.value("SHOW search_path").partition(",")[0].strip()
            if sql.value("SELECT current_schema()") is None:
                name = sql.value("SELECT quote_ident((parse_ident(?))[1])", [wanted])
                sql.connection.execute(f"CREATE SCHEMA IF NOT EXISTS {name}".encode())
            try:
                yield sql
            except (errors.DuplicateTable, errors.DuplicateFunction) as error:
                raise Invalid(
                    f"{self.location}: {error.diag.message_primary}; give the ledger a schema of its own, "
                    "by adding ?options=-csearch_path%3Dmemory to the URL"
                ) from None
            sql.commit()

    def size(self) -> int:
        with self.reading() as sql:
            return int(
                sql.value(
                    "SELECT sum(pg_total_relation_size(c.oid)) FROM pg_class c JOIN pg_namespace n "
                    "ON n.oid = c.relnamespace WHERE c.relkind = 'r' AND n.nspname = current_schema()"
                )
            )

    def scrub(self, patience: float) -> bool:
        # An erasure leaves the live rows when it commits. Dead tuples are autovacuum's work.
        return True
