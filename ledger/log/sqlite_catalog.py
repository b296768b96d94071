"""Renaming, rewriting and dropping SQLite tables."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from ledger.domain.errors import Invalid
from ledger.log.catalog import Catalog, view_in_the_way

if TYPE_CHECKING:
    from ledger.log.sqlite_connection import SqliteSql

_ROWS_PER_PIECE = 10_000


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class SqliteCatalog(Catalog):
    def __init__(self, sql: "SqliteSql") -> None:
        self._sql = sql

    def names(self) -> set[str]:
        return set(self._sql.column("SELECT lower(name) FROM sqlite_master"))

    @contextmanager
    def migrating(self, old: Collection[str], sources: Mapping[str, str]) -> Iterator[None]:
        views = self._working_views()
        self._zero_free_pages()
        yield
        if broken := views - self._working_views():
            raise view_in_the_way(min(broken))

    def _working_views(self) -> set[str]:
        working = set()
        for view in self._sql.column("SELECT name FROM sqlite_master WHERE type = 'view'"):
            with suppress(Invalid):
                self._sql.select_only(f"SELECT * FROM {_quoted(view)} LIMIT 0")
                working.add(view)
        return working

    def _zero_free_pages(self) -> None:
        """Format 1 left text in the free pages of tables that it had rebuilt."""
        sql = self._sql
        sql.define("CREATE TABLE ledger_zeros (zeros BLOB)")
        while pages := sql.value("PRAGMA freelist_count"):
            size = min(pages, 256) * sql.value("PRAGMA page_size")
            sql.execute("INSERT INTO ledger_zeros VALUES (zeroblob(?))", [size])
        sql.execute("DROP TABLE ledger_zeros")

    def rename(self, table: str, name: str) -> None:
        # Otherwise a view would follow the table, and not its name.
        with self._sql.pragma("legacy_alter_table", "ON"):
            self._sql.execute(f"ALTER TABLE {table} RENAME TO {name}")

    def rewrite(self, table: str) -> None:
        """Moves a table's rows to fresh pages. The old pages may hold copies of deleted rows, and are zeroed."""
        sql = self._sql
        if not (names := sql.column("SELECT name FROM pragma_table_info(?)", [table])):
            return
        columns = ", ".join(map(_quoted, names))
        sql.execute(f"CREATE TEMP TABLE ledger_rewritten AS SELECT {columns} FROM main.{table}")
        sql.execute(f"DELETE FROM main.{table}")
        sql.execute(f"INSERT INTO main.{table} ({columns}) SELECT * FROM ledger_rewritten")
        sql.execute("DROP TABLE ledger_rewritten")

    def drop_piece(self, table: str) -> None:
        sql = self._sql
        if index := sql.value("SELECT name FROM pragma_index_list(?) WHERE origin = 'c'", [table]):
            sql.execute(f"DROP INDEX {_quoted(index)}")
            return
        columns = sql.column("SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk", [table])
        key = ", ".join(map(_quoted, columns)) or "rowid"
        last = sql.row(f"SELECT {key} FROM {table} ORDER BY {key} LIMIT 1 OFFSET {_ROWS_PER_PIECE}")
        if not (last and sql.execute(f"DELETE FROM {table} WHERE ({key}) < ({', '.join('?' * len(last))})", last)):
            sql.execute(f"DROP TABLE {table}")
