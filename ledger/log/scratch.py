"""A temporary database, for work that must not touch the ledger, and judging the errors of such work."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache

from ledger.domain.errors import Unavailable
from ledger.log.sql import Sql
from ledger.log.sqlite_connection import SqliteSql, primary_code

_MISHAPS = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_BUSY,
)


@contextmanager
def scratch_database() -> Iterator[Sql]:
    """An empty database, in a write transaction. It spills into an unlinked file, so memory stays bounded."""
    try:
        with closing(SqliteSql("")) as scratch:
            scratch.begin(write=True)
            yield scratch
    except sqlite3.OperationalError as error:
        if primary_code(error) != sqlite3.SQLITE_FULL:
            raise
        raise Unavailable("the temporary folder has no room; point TMPDIR at a larger one") from None


@lru_cache(maxsize=256)
def column_types(definitions: str) -> list[tuple[str, str]]:
    """The name and upper-case type of each column in the body of a CREATE TABLE."""
    with scratch_database() as scratch:
        scratch.define(f"CREATE TABLE scratch ({definitions})")
        return scratch.rows("SELECT name, upper(type) FROM pragma_table_info('scratch')")


def is_mishap(error: BaseException) -> bool:
    """Whether an error of either database is a full disk, a lost connection or the like, and so no sign of damage."""
    if isinstance(error, sqlite3.Error):
        return primary_code(error) in _MISHAPS
    # By name, since psycopg is slow to import.
    mishaps = ("OperationalError", "InsufficientPrivilege", "MemoryError")
    return any(kind.__name__ in mishaps for kind in type(error).__mro__)
