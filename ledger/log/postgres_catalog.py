"""Renaming, swapping and dropping PostgreSQL tables."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from psycopg import ProgrammingError, errors

from ledger.domain.errors import Unavailable
from ledger.log.catalog import Catalog, view_in_the_way
from ledger.log.database import BUSY_SECONDS
from ledger.log.postgres_partitions import NOTE_DEAD_ROWS
from ledger.log.sql import Row

if TYPE_CHECKING:
    from ledger.log.postgres_connection import PostgresSql

_READER_PATIENCE = "200ms"

_VIEWS_ON = """SELECT DISTINCT v.oid::regclass::text, v.relkind::text, pg_get_viewdef(v.oid),
        coalesce(' WITH (' || array_to_string(v.reloptions, ',') || ')', '')
    FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid JOIN pg_class v ON v.oid = r.ev_class
    WHERE d.classid = 'pg_rewrite'::regclass AND d.refobjid IN (SELECT to_regclass(t) FROM unnest(?::text[]) t)"""
_GRANTS_ON = """SELECT a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
    FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = to_regclass(?) AND a.grantee <> c.relowner"""
# ANALYZE samples the columns of a table, and those of its indexes that are expressions. The numbers that the ledger
# itself gives out are no one's content, and plans need their statistics.
_CONTENT_COLUMNS = """SELECT 'TABLE' AS kind, attrelid AS relation, quote_ident(attname) AS name, attname
    FROM pg_attribute WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped
        AND NOT (atttypid = 'bigint'::regtype AND attname IN ('position', 'stream', 'kept'))
    UNION ALL SELECT 'INDEX', attrelid, attnum::text, attname FROM pg_index JOIN pg_attribute ON attrelid = indexrelid
    WHERE indrelid = to_regclass(?) AND indkey[attnum - 1] = 0"""
_SAMPLES = f"""SELECT 1 FROM ({_CONTENT_COLUMNS}) c JOIN pg_class r ON r.oid = c.relation
    JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (current_schema(), r.relname, c.attname)"""


class PostgresCatalog(Catalog):
    def __init__(self, sql: "PostgresSql") -> None:
        self._sql = sql

    def names(self) -> set[str]:
        query = "SELECT relname::text FROM pg_class WHERE relnamespace = to_regnamespace(?)"
        return set(self._sql.column(query, [self._sql.schema]))

    @contextmanager
    def migrating(self, old: Collection[str], sources: Mapping[str, str]) -> Iterator[None]:
        sql, deadline = self._sql, time.monotonic() + BUSY_SECONDS
        while not self.exclude_readers(list(old)):
            if time.monotonic() > deadline:
                raise Unavailable(f"a read has been using it for {BUSY_SECONDS} seconds")
        if views := sql.column(_VIEWS_ON, [list(old)]):
            raise view_in_the_way(min(views))
        grants = {table: sql.rows(_GRANTS_ON, [table]) for table in set(sources.values())}
        yield
        for name, source in sources.items():
            self._give_to_owner(name)
            self._grant(name, grants[source])

    def rename(self, table: str, name: str) -> None:
        self._sql.execute(f"ALTER TABLE {table} RENAME TO {name}")

    def drop_piece(self, table: str) -> None:
        self._sql.execute(f"DROP TABLE {table}")

    def adopt(self, table: str, *, holds_content: bool) -> None:
        sql = self._sql
        # A publication refuses updates and deletes on a table whose rows it cannot identify.
        if not self.primary_key(table):
            sql.execute(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
        alterations = f"SELECT kind || ' ' || relation::regclass || ' ALTER ' || name FROM ({_CONTENT_COLUMNS}) c"
        for column in sql.column(alterations, [table, table]) if holds_content else ():
            sql.verbatim(f"ALTER {column} SET STATISTICS 0")
        self._give_to_owner(table)

    def _give_to_owner(self, table: str) -> None:
        """Otherwise a superuser's rebuild or migration would lock out the role that owns the ledger."""
        sql = self._sql
        owner = sql.value("SELECT relowner::regrole::text FROM pg_class WHERE oid = 'ledger_meta'::regclass")
        if sql.value("SELECT pg_has_role(?::regrole::oid, 'MEMBER')", [owner]):
            sql.verbatim(f"ALTER TABLE {table} OWNER TO {owner}")

    def _grant(self, table: str, grants: list[Row]) -> None:
        for privilege, role in grants:
            self._sql.verbatim(f"GRANT {privilege} ON {table} TO {role}")

    def owns(self, table: str) -> bool:
        query = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = to_regclass(?)"
        return bool(self._sql.value(query, [table]))

    def has_samples(self, table: str) -> bool:
        """Whether the server's statistics hold values from a table."""
        return bool(self._sql.rows(_SAMPLES, [table, table]))

    def drop_samples(self, table: str) -> None:
        """Replaces a table with a copy that is never sampled, since only a superuser may delete statistics."""
        sql, copy = self._sql, f"{table}__copy"
        sql.execute(f"CREATE TABLE {copy} (LIKE {table} INCLUDING ALL)")
        self.adopt(copy, holds_content=True)
        columns = "SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = ?::regclass AND attnum > 0"
        stored = ", ".join(sql.column(f"{columns} AND NOT attisdropped AND attgenerated = ''", [table]))
        sql.verbatim(f"INSERT INTO {copy} ({stored}) SELECT {stored} FROM {table}")
        with self.keeping_dependants([table], "__copy"):
            self.rename(table, f"{table}__old")
            self.rename(copy, table)
        sql.execute(f"DROP TABLE {table}__old")
        self.note_dropped_content()

    def note_dropped_content(self) -> None:
        self._sql.execute(f"WITH deleted AS (SELECT 'pg_statistic'::regclass::oid AS tableoid) {NOTE_DEAD_ROWS}")

    def primary_key(self, table: str) -> str | None:
        """The name of the index of a table's primary key."""
        query = "SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = to_regclass(?) AND indisprimary"
        index: str | None = self._sql.value(query, [table])
        return index

    def exclude_readers(self, tables: Sequence[str]) -> bool:
        return self.try_lock(["ledger_meta", *sorted(self._sql.tables() & set(tables))], _READER_PATIENCE)

    def try_lock(self, tables: Sequence[str], patience: str) -> bool:
        """Locks everyone else out of the tables until the commit. False if that takes longer than `patience`."""
        try:
            self._sql.verbatim(
                f"SAVEPOINT locking; SET LOCAL statement_timeout = '{patience}'; "
                f"LOCK TABLE {', '.join(tables)} IN ACCESS EXCLUSIVE MODE; "
                "SET LOCAL statement_timeout TO DEFAULT; RELEASE locking"
            )
        except (errors.QueryCanceled, errors.DeadlockDetected):
            self._sql.verbatim("ROLLBACK TO locking; RELEASE locking")
            return False
        return True

    @contextmanager
    def keeping_dependants(self, replaced: Sequence[str], suffix: str) -> Iterator[None]:
        # PostgreSQL ties views and grants to a table, not to its name.
        sql = self._sql
        views, present = sql.rows(_VIEWS_ON, [list(replaced)]), sql.tables()
        for table in replaced:
            if table + suffix in present:
                self._grant(table + suffix, sql.rows(_GRANTS_ON, [table]))
        yield
        for view, kind, definition, options in views:
            if kind != "v":
                raise view_in_the_way(view)
            try:
                sql.verbatim(f"CREATE OR REPLACE VIEW {view}{options} AS {definition}")
            except ProgrammingError:
                raise view_in_the_way(view) from None
