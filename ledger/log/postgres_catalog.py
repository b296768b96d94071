"""Renaming, swapping and dropping PostgreSQL tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from psycopg import ProgrammingError, errors

from ledger.domain.errors import Conflict
from ledger.log.catalog import Catalog

if TYPE_CHECKING:
    from ledger.log.postgres_connection import PostgresSql

_READER_PATIENCE = "200ms"

_VIEWS_ON = """SELECT DISTINCT v.oid::regclass::text, v.relkind::text, pg_get_viewdef(v.oid),
        coalesce(' WITH (' || array_to_string(v.reloptions, ',') || ')', '')
    FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid JOIN pg_class v ON v.oid = r.ev_class
    WHERE d.classid = 'pg_rewrite'::regclass AND d.refobjid IN (SELECT to_regclass(t) FROM unnest(?::text[]) t)"""
_GRANTS_ON = """SELECT a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
    FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = to_regclass(?) AND a.grantee <> c.relowner"""
# The columns of a table, and those of its indexes that are expressions: ANALYZE samples both.
_SAMPLED_COLUMNS = """SELECT 'TABLE ' || attrelid::regclass || ' ALTER ' || quote_ident(attname) FROM pg_attribute
    WHERE attrelid = ?::regclass AND attnum > 0 AND NOT attisdropped
    UNION ALL SELECT 'INDEX ' || indexrelid::regclass || ' ALTER ' || n
    FROM pg_index, generate_series(1, indnkeyatts) n WHERE indrelid = ?::regclass AND indkey[n - 1] = 0"""


class PostgresCatalog(Catalog):
    def __init__(self, sql: "PostgresSql") -> None:
        self._sql = sql

    def rename(self, table: str, name: str) -> None:
        self._sql.execute(f"ALTER TABLE {table} RENAME TO {name}")

    def drop_piece(self, table: str) -> None:
        self._sql.execute(f"DROP TABLE {table}")

    def adopt(self, table: str, *, holds_content: bool) -> None:
        sql = self._sql
        # A publication refuses updates and deletes on a table whose rows it cannot identify.
        if not self.primary_key(table):
            sql.execute(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
        for column in sql.column(_SAMPLED_COLUMNS, [table, table]) if holds_content else ():
            sql.verbatim(f"ALTER {column} SET STATISTICS 0")
        # Otherwise a superuser's rebuild would lock out the role that owns the ledger.
        owner = sql.value("SELECT relowner::regrole::text FROM pg_class WHERE oid = 'ledger_meta'::regclass")
        if sql.value("SELECT pg_has_role(?::regrole::oid, 'MEMBER')", [owner]):
            sql.verbatim(f"ALTER TABLE {table} OWNER TO {owner}")

    def primary_key(self, table: str) -> str | None:
        """The name of the index of a table's primary key."""
        query = "SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = ?::regclass AND indisprimary"
        index: str | None = self._sql.value(query, [table])
        return index

    def exclude_readers(self, tables: Sequence[str]) -> bool:
        sql = self._sql
        locked = ", ".join(["ledger_meta", *sorted(sql.tables() & set(tables))])
        sql.execute("SAVEPOINT excluding")
        try:
            sql.execute(f"SET LOCAL statement_timeout = '{_READER_PATIENCE}'")
            sql.execute(f"LOCK TABLE {locked} IN ACCESS EXCLUSIVE MODE")
            sql.execute("SET LOCAL statement_timeout TO DEFAULT")
        except (errors.QueryCanceled, errors.DeadlockDetected):
            sql.execute("ROLLBACK TO excluding")
            return False
        return True

    @contextmanager
    def keeping_dependants(self, replaced: Sequence[str], suffix: str) -> Iterator[None]:
        # PostgreSQL ties views and grants to a table, not to its name.
        sql = self._sql
        views, present = sql.rows(_VIEWS_ON, [list(replaced)]), sql.tables()
        for table in replaced:
            for privilege, role in sql.rows(_GRANTS_ON, [table]) if table + suffix in present else ():
                sql.verbatim(f"GRANT {privilege} ON {table}{suffix} TO {role}")
        yield
        for view, kind, definition, options in views:
            in_the_way = Conflict(f"the view {view} depends on a table that is going; drop it, and make it again after")
            if kind != "v":
                raise in_the_way
            try:
                sql.verbatim(f"CREATE OR REPLACE VIEW {view}{options} AS {definition}")
            except ProgrammingError:
                raise in_the_way from None
