"""Replacing and dropping tables while the ledger is in use, which each database does in its own way."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from ledger.domain.errors import Conflict, Invalid
from ledger.log.database import Database
from ledger.log.sql import Row, Sql
from ledger.log.sqlite import SqliteDatabase, SqliteSql

_ROWS_PER_PIECE = 10_000
_READER_PATIENCE = "200ms"

_VIEWS_ON = """SELECT DISTINCT v.oid::regclass::text, v.relkind::text, pg_get_viewdef(v.oid),
        coalesce(' WITH (' || array_to_string(v.reloptions, ',') || ')', '')
    FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid JOIN pg_class v ON v.oid = r.ev_class
    WHERE d.classid = 'pg_rewrite'::regclass AND d.refobjid IN (SELECT to_regclass(t) FROM unnest(?::text[]) t)"""
_GRANTS_ON = """SELECT a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
    FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = to_regclass(?) AND a.grantee <> c.relowner"""


def rename_table(sql: Sql, table: str, name: str) -> None:
    with _pragma(sql, "legacy_alter_table", "ON"):  # Or else a view would follow the table, not its name.
        sql.execute(f"ALTER TABLE {table} RENAME TO {name}")


def select_only(sql: Sql, statement: str, parameters: Sequence[Any]) -> list[Row]:
    """Runs a user's query in a snapshot, which on SQLite would otherwise let it write."""
    with _pragma(sql, "query_only", "ON"):
        try:
            return sql.rows(statement, parameters)
        except Exception as error:
            if not sql.is_mistake(error, may_write=False):
                raise
            cause = str(error).partition("\n")[0]
    raise Invalid(f"should be one query that only reads: {cause}", "statement")


def hand_to_owner(sql: Sql, table: str) -> None:
    """Gives a new table to the role that owns the ledger, which a superuser's rebuild would otherwise lock out."""
    if not isinstance(sql, SqliteSql):
        owner = sql.value("SELECT relowner::regrole::text FROM pg_class WHERE oid = 'ledger_meta'::regclass")
        if sql.value("SELECT pg_has_role(?::regrole::oid, 'MEMBER')", [owner]):
            _run_verbatim(sql, f"ALTER TABLE {table} OWNER TO {owner}")


def gather_statistics(database: Database, tables: Sequence[str]) -> None:
    """Lets PostgreSQL plan well from the first query on a new table. It takes no lock that a writer needs."""
    if tables and not isinstance(database, SqliteDatabase):
        from psycopg.errors import UndefinedTable

        with database.translating(), closing(database.connect()) as sql:
            for table in tables:
                # Another rebuild may have swapped it in, or set it aside, since.
                with suppress(UndefinedTable):
                    sql.execute(f"ANALYZE {table}")


def exclude_readers(sql: Sql, tables: Sequence[str]) -> bool:
    """Keeps readers out until this write commits. False if one stays in the way. SQLite's readers need no such care."""
    if isinstance(sql, SqliteSql):
        return True
    from psycopg import errors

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
def keeping_dependants(sql: Sql, replaced: Sequence[str], suffix: str) -> Iterator[None]:
    """Around a swap of tables for their copies: PostgreSQL ties views and grants to a table, not to its name."""
    if isinstance(sql, SqliteSql):
        yield
        return
    import psycopg

    views, present = sql.rows(_VIEWS_ON, [list(replaced)]), sql.tables()
    for table in replaced:
        for privilege, role in sql.rows(_GRANTS_ON, [table]) if table + suffix in present else ():
            _run_verbatim(sql, f"GRANT {privilege} ON {table}{suffix} TO {role}")
    yield
    for view, kind, definition, options in views:
        in_the_way = Conflict(f"the view {view} depends on a table that is going; drop it, and make it again after")
        if kind != "v":
            raise in_the_way
        try:
            _run_verbatim(sql, f"CREATE OR REPLACE VIEW {view}{options} AS {definition}")
        except psycopg.ProgrammingError:
            raise in_the_way from None


def drop_a_piece(sql: Sql, table: str) -> None:
    """A short step towards dropping a table that exists."""
    if not isinstance(sql, SqliteSql):
        sql.execute(f"DROP TABLE {table}")
        return
    # Zeroing the freed pages would write the whole table again. The scrub after any erasure clears them.
    with _pragma(sql, "secure_delete", "FAST"):
        if index := sql.value("SELECT name FROM pragma_index_list(?) WHERE origin = 'c'", [table]):
            sql.execute(f'DROP INDEX "{index}"')
            return
        columns = sql.column("SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk", [table])
        key = ", ".join(f'"{column}"' for column in columns) or "rowid"
        last = sql.row(f"SELECT {key} FROM {table} ORDER BY {key} LIMIT 1 OFFSET {_ROWS_PER_PIECE}")
        if not (last and sql.execute(f"DELETE FROM {table} WHERE ({key}) < ({', '.join('?' * len(last))})", last)):
            sql.execute(f"DROP TABLE {table}")


@contextmanager
def _pragma(sql: Sql, name: str, value: str) -> Iterator[None]:
    """A failed transaction's connection is closed, so only success has to put the setting back."""
    if not isinstance(sql, SqliteSql):
        yield
        return
    before = sql.value(f"PRAGMA {name}")
    sql.rows(f"PRAGMA {name}={value}")
    yield
    sql.rows(f"PRAGMA {name}={before}")


def _run_verbatim(sql: Sql, statement: str) -> None:
    """For a statement that quotes the server's own text, in which `?` is no parameter."""
    from ledger.log.postgres import PostgresSql

    assert isinstance(sql, PostgresSql)
    sql.connection.execute(statement.encode())
