"""Comparing a table with its copy in a scratch database."""

from itertools import zip_longest

from ledger.log.sql import Sql
from ledger.log.sqlite_connection import SqliteSql


def same_in_order(table: str, columns: list[tuple[str, str]], live: Sql, scratch: Sql) -> bool:
    """Rows that tie on the first column may come in another order, so False proves nothing."""
    selected = ", ".join(name for name, _ in columns)
    if isinstance(live, SqliteSql) and {kind for _, kind in columns} <= {"INTEGER", "TEXT"}:
        # One value a row is several times quicker to fetch, and JSON keeps each column's type.
        selected = f"json_array({selected})"
    query = f"SELECT {selected} FROM {table} ORDER BY {columns[0][0]}"
    # Counts to the end, since a scan has to be finished.
    return not sum(held != due for held, due in zip_longest(live.scan(query), scratch.scan(query)))
