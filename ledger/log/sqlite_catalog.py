"""Renaming, rewriting and dropping SQLite tables."""

from typing import TYPE_CHECKING

from ledger.log.catalog import Catalog

if TYPE_CHECKING:
    from ledger.log.sqlite_connection import SqliteSql

_ROWS_PER_PIECE = 10_000


class SqliteCatalog(Catalog):
    def __init__(self, sql: "SqliteSql") -> None:
        self._sql = sql

    def rename(self, table: str, name: str) -> None:
        # Otherwise a view would follow the table, and not its name.
        with self._sql.pragma("legacy_alter_table", "ON"):
            self._sql.execute(f"ALTER TABLE {table} RENAME TO {name}")

    def rewrite(self, table: str) -> None:
        """Moves a table's rows to fresh pages. The old pages may hold copies of deleted rows, and are zeroed."""
        sql = self._sql
        if not (names := sql.column("SELECT name FROM pragma_table_info(?)", [table])):
            return
        columns = ", ".join('"' + name.replace('"', '""') + '"' for name in names)
        sql.execute(f"CREATE TEMP TABLE ledger_rewritten AS SELECT {columns} FROM main.{table}")
        sql.execute(f"DELETE FROM main.{table}")
        sql.execute(f"INSERT INTO main.{table} ({columns}) SELECT * FROM ledger_rewritten")
        sql.execute("DROP TABLE ledger_rewritten")

    def drop_piece(self, table: str) -> None:
        sql = self._sql
        if index := sql.value("SELECT name FROM pragma_index_list(?) WHERE origin = 'c'", [table]):
            sql.execute(f'DROP INDEX "{index}"')
            return
        columns = sql.column("SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk", [table])
        key = ", ".join(f'"{column}"' for column in columns) or "rowid"
        last = sql.row(f"SELECT {key} FROM {table} ORDER BY {key} LIMIT 1 OFFSET {_ROWS_PER_PIECE}")
        if not (last and sql.execute(f"DELETE FROM {table} WHERE ({key}) < ({', '.join('?' * len(last))})", last)):
            sql.execute(f"DROP TABLE {table}")
