"""What a migration needs that differs between the databases."""

import re
import shutil
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from ledger.domain.errors import Conflict, Invalid, Unavailable
from ledger.log.database import BUSY_SECONDS, Database
from ledger.log.sql import Sql
from ledger.log.sqlite_connection import SqliteSql

_POSTGRES_NAMES = "SELECT relname::text FROM pg_class WHERE relnamespace = to_regnamespace(quote_ident(current_schema))"
_POSTGRES_VIEWS = """SELECT r.ev_class::regclass::text FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid
    WHERE d.classid = 'pg_rewrite'::regclass AND d.refobjid IN (SELECT to_regclass(t) FROM unnest(?::text[]) t)"""
_POSTGRES_GRANTS = """SELECT a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
    FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = to_regclass(?) AND a.grantee <> c.relowner"""
_POSTGRES_OWNER = "SELECT relowner::regrole::text FROM pg_class WHERE oid = 'ledger_meta'::regclass"


@contextmanager
def needing_room(database: Database) -> Iterator[None]:
    """Refuses a SQLite ledger whose disk is too small. PostgreSQL hides its room, so a failure says the need."""
    with database.reading() as sql:
        content = sql.value("SELECT coalesce(sum(length(body)), 0) FROM content")
    # The write-ahead log holds every page that changes. The copies lie there too, and then in the file.
    needed = 1.5 * database.size() + 2 * content
    need = f"its disk needs {needed / 2**20:,.1f} MiB free"
    if database.file and (free := shutil.disk_usage(database.file).free) < needed:
        raise Unavailable(f"{need}, and has {free / 2**20:,.1f} MiB")
    try:
        yield
    except Unavailable as error:
        # A server with no room for its write-ahead log stops, and may not say why.
        if database.file or not re.search("No space|connection", str(error)):
            raise
        raise Unavailable(f"{error}; check the server's room, since {need}, and open the ledger again") from None


def names_in_use(sql: Sql) -> set[str]:
    """The names of all tables, views and indexes."""
    return set(sql.column("SELECT lower(name) FROM sqlite_master" if isinstance(sql, SqliteSql) else _POSTGRES_NAMES))


@contextmanager
def replacing_tables(sql: Sql, old: Collection[str], sources: Mapping[str, str]) -> Iterator[None]:
    """Surrounds the replacement of the `old` tables, and refuses if that would break a user's view.

    `sources` gives, for each new table or view, the old table whose grants it takes over.
    """
    if isinstance(sql, SqliteSql):
        views = _working_views(sql)
        _zero_free_pages(sql)
        yield
        _refuse_views(sorted(views - _working_views(sql)))
        return
    deadline = time.monotonic() + BUSY_SECONDS
    while not sql.catalog.exclude_readers(list(old)):
        if time.monotonic() > deadline:
            raise Unavailable(f"a read has been using it for {BUSY_SECONDS} seconds")
    _refuse_views(sql.column(_POSTGRES_VIEWS, [list(old)]))
    grants = {table: sql.rows(_POSTGRES_GRANTS, [table]) for table in set(sources.values())}
    yield
    for name, source in sources.items():
        # Otherwise a migration by a superuser would lock out the role that owns the ledger.
        sql.execute(f"ALTER TABLE {name} OWNER TO {sql.value(_POSTGRES_OWNER)}")
        for privilege, role in grants[source]:
            sql.execute(f"GRANT {privilege} ON {name} TO {role}")


def shrink(database: Database) -> None:
    """Gives the pages of SQLite's dropped tables back to the disk. If that fails, later writes reuse them."""
    with suppress(Unavailable), database.connection() as sql:
        if isinstance(sql, SqliteSql) and sql.empty_write_ahead_log(patience=1):
            sql.vacuum()
            sql.empty_write_ahead_log(patience=1)


def _zero_free_pages(sql: Sql) -> None:
    """An earlier release left text in the free pages of tables that it had rebuilt."""
    sql.define("CREATE TABLE ledger_zeros (zeros BLOB)")
    while pages := sql.value("PRAGMA freelist_count"):
        sql.execute("INSERT INTO ledger_zeros VALUES (zeroblob(?))", [min(pages, 256) * sql.value("PRAGMA page_size")])
    sql.execute("DROP TABLE ledger_zeros")


def _working_views(sql: Sql) -> set[str]:
    working = set()
    for view in sql.column("SELECT name FROM sqlite_master WHERE type = 'view'"):
        with suppress(Invalid):
            quoted = view.replace('"', '""')
            sql.select_only(f'SELECT * FROM "{quoted}" LIMIT 0')
            working.add(view)
    return working


def _refuse_views(views: Sequence[str]) -> None:
    if views:
        raise Conflict(f"the view {views[0]} reads a table that changes; drop the view, and make it again afterwards")
