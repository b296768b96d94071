"""What verification finds."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from ledger.log.sqlite_connection import primary_code

_SQLITE_MISHAPS = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_BUSY,
)


class Fault(Exception):
    """The first thing that is wrong, at a position of the log or in a read model."""

    def __init__(self, reason: str, *, position: int | None = None, read_model: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.position = position
        self.read_model = read_model

    def __str__(self) -> str:
        if self.read_model:
            return f"read model {self.read_model}: {self.reason}"
        return self.reason if self.position is None else f"position {self.position}: {self.reason}"


def is_mishap(error: Exception) -> bool:
    """Whether it is something like a full disk or a lost connection, which says nothing about the ledger."""
    if isinstance(error, sqlite3.Error):
        return primary_code(error) in _SQLITE_MISHAPS
    # By name, since psycopg is slow to import.
    mishaps = ("OperationalError", "InsufficientPrivilege", "MemoryError")
    return any(kind.__name__ in mishaps for kind in type(error).__mro__)


@contextmanager
def suspecting(first: int, last: int) -> Iterator[None]:
    """For storing or folding events that may be forged, which can fail in any way at all."""
    try:
        yield
    except Exception as error:
        if is_mishap(error):
            raise
        raise Fault(f"an event from here to {last} does not replay ({type(error).__name__})", position=first) from None
