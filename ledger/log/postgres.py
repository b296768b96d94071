"""A ledger in one schema of a PostgreSQL database."""

import os
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, cast
from urllib.parse import quote

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from ledger.domain.errors import Invalid, Unavailable
from ledger.log import postgres_scrub
from ledger.log.database import Database
from ledger.log.pool import SERVER_POOLS, Loan
from ledger.log.postgres_connection import PostgresSql
from ledger.log.postgres_partitions import UNSCRUBBED
from ledger.log.postgres_schemas import choose_schema, split_options
from ledger.log.schema import setting
from ledger.log.sql import Sql

_CREATION_LOCK = 0x6D656D6C65646772
_SERVERS_REMEMBERED = 4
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
# A refusal to connect carries no error code.
_SERVER_FULL = re.compile("too many clients|too many connections|remaining connection slots")


def _parse(url: str) -> dict[str, str]:
    # libpq quotes what it cannot parse, and reads part of a badly escaped password as a host, port or database.
    malformed = Invalid("the PostgreSQL URL is malformed; percent-encode any @, /, ? or % in its password")
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except psycopg.Error:
        raise malformed from None
    if "@" in given.get("host", "")[1:] + given.get("dbname", "") or re.search(r"[^\d,]", given.get("port", "")):
        raise malformed
    return given


class PostgresDatabase(Database):
    def __init__(self, url: str) -> None:
        given = _parse(url)
        environment = {name: value for name, value in os.environ.items() if name.startswith("PG")}
        self._search_path: str | None = None
        self._schema: str | None = None
        self._caches_by_server: dict[Hashable, dict[str, Any]] = {}
        # Each transaction sets the path itself, so that ledgers in different schemas can share connections.
        if (options := given.get("options", environment.get("PGOPTIONS"))) is not None:
            self._search_path, given["options"] = split_options(options)
        self._parameters = {**_PATIENCE, **given, "client_encoding": "UTF8"}
        port = f":{given['port']}" if "port" in given else ""
        server = f"postgresql://{given.get('host', '')}{port}"
        self.location = f"{server}/{given.get('dbname', '')}"
        super().__init__(SERVER_POOLS.of(server), login=frozenset({**self._parameters, **environment}.items()))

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

    def _translate(self, error: BaseException) -> None:
        super()._translate(error)
        # Not in `refusal`, which also judges users' own SQL.
        if isinstance(error, errors.UndefinedTable):
            raise Unavailable(f"{self.location}: {error.diag.message_primary}; run `memory-ledger rebuild`") from None

    def _is_server_full(self, error: Exception) -> bool:
        return isinstance(error, psycopg.OperationalError) and bool(_SERVER_FULL.search(str(error)))

    def _borrow(self, loan: Loan, patience: float) -> PostgresSql:
        sql = cast(PostgresSql, super()._borrow(loan, patience))
        if sql.schema != (schema := self._schema or self._find_schema(sql)):
            # Callers keep caches for each `Sql`, so one object must never serve two ledgers.
            loan.sql = sql = copy(sql)
            sql.schema = schema
        return sql

    def _find_schema(self, sql: PostgresSql) -> str:
        """Runs once for a handle, so that no later change to the database moves the handle to another ledger."""
        sql.start("SELECT")
        if (encoding := sql.value("SHOW server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise Invalid(f"{self.location} is encoded as {encoding}; a ledger needs a UTF8 database")
        name = choose_schema(sql, sql.value("SHOW search_path") if self._search_path is None else self._search_path)
        self._schema = schema = str(sql.value("SELECT quote_ident(?)", [name]))
        if name != "public":
            self.location = f"{self.location.partition('?')[0]}?options=-csearch_path%3D{quote(schema)}"
        return schema

    def _begin(self, sql: Sql, *, write: bool) -> None:
        sql.begin(write=write)
        if sql.server not in self._caches_by_server:
            # A few are kept, for a URL that leads to several replicas in turn.
            self._caches_by_server = dict([*self._caches_by_server.items()][-_SERVERS_REMEMBERED + 1 :]) | {
                sql.server: {}
            }
        self.caches = self._caches_by_server.get(sql.server, {})
        # From version 14 the server announces a promotion, and a new connection may have reached another server.
        if standby := cast(PostgresSql, sql).connection.pgconn.parameter_status(b"in_hot_standby"):
            self.is_replica = standby == b"on"

    @contextmanager
    def transaction(self, statements: str = "SELECT") -> Iterator[PostgresSql]:
        """A transaction that runs `statements` first, and takes neither of the ledger's locks."""
        with self.connection() as sql:
            assert isinstance(sql, PostgresSql)
            sql.begin_with(statements)
            yield sql
            sql.commit()

    def holds_ledger(self) -> bool:
        with self.transaction() as sql:
            self.is_replica = sql.value("SELECT pg_is_in_recovery()")
            return sql.value("SELECT to_regclass(?) IS NOT NULL", [f"{sql.schema}.ledger_meta"]) is True

    @contextmanager
    def creating(self) -> Iterator[Sql]:
        with self.transaction(f"SELECT pg_advisory_xact_lock({_CREATION_LOCK})") as sql:
            # IF NOT EXISTS would need the right to create schemas even for one that exists.
            if not sql.value("SELECT 1 FROM pg_namespace WHERE quote_ident(nspname) = ?", [sql.schema]):
                sql.verbatim(f"CREATE SCHEMA {sql.schema}")
            try:
                yield sql
            except (errors.DuplicateTable, errors.DuplicateFunction) as error:
                raise Invalid(
                    f"{self.location}: {error.diag.message_primary}; give the ledger a schema of its own, "
                    "by adding ?options=-csearch_path%3Dmemory to the URL"
                ) from None

    def gather_statistics(self, tables: Sequence[str]) -> None:
        for table in tables:
            with self.transaction() as sql:
                # Another rebuild may have swapped the table in, or set it aside, since.
                sql.verbatim(f"DO $$ BEGIN ANALYZE {table}; EXCEPTION WHEN undefined_table THEN END $$")

    def size(self) -> int:
        with self.reading() as sql:
            return int(
                sql.value(
                    "SELECT sum(pg_total_relation_size(c.oid)) FROM pg_class c JOIN pg_namespace n "
                    "ON n.oid = c.relnamespace WHERE c.relkind = 'r' AND n.nspname = current_schema()"
                )
            )

    def scrub(self, tables: Sequence[str], patience: float) -> bool:
        return postgres_scrub.scrub(self, tables, patience)

    def bytes_to_scrub(self, tables: Sequence[str]) -> int:
        with self.transaction() as sql:
            names = [rewrite.table for rewrite in postgres_scrub.rewrites(sql, tables)]
            sizes = "SELECT sum(pg_total_relation_size(to_regclass(name))) FROM unnest(?::text[]) name"
            return int(sql.value(sizes, [names]) or 0)

    def remains(self) -> list[str]:
        remains = [
            "PostgreSQL's write-ahead log, with any archives, base backups and replicas made from it",
            "any table file that PostgreSQL left behind if the server has crashed",
        ]
        with self.transaction() as sql:
            if setting(sql, UNSCRUBBED + postgres_scrub.STATISTICS) and not postgres_scrub.can_rewrite_statistics(sql):
                remains.append("dead rows in the file of pg_statistic, which only the database's owner can rewrite")
        return remains
