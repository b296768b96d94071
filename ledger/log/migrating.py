"""The disk space that a migration needs, and gives back."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ledger.domain.errors import Unavailable
from ledger.log.database import Database
from ledger.log.sqlite_connection import SqliteSql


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


def shrink(database: Database) -> None:
    """Gives the pages of SQLite's dropped tables back to the disk. If that fails, later writes reuse them."""
    with suppress(Unavailable), database.connection() as sql:
        if isinstance(sql, SqliteSql) and sql.empty_write_ahead_log(patience=1):
            sql.vacuum()
            sql.empty_write_ahead_log(patience=1)
