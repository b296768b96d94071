"""Tables that an erasure does not reach by itself: those of a rebuild, and those of users' projections."""

import time

from ledger.engine.pacing import GAP_SECONDS, HOLD_SECONDS
from ledger.log.database import Database
from ledger.log.sql import Sql
from ledger.log.tables import drop_a_piece
from projections import cursors
from projections.cursors import Cursor

_SLOW_EVENTS_PER_SECOND = 10_000


def is_abandoned(cursor: Cursor) -> bool:
    """Whether a rebuild has stood still for as long as redoing it would take. If it does wake, it starts again."""
    return cursor.kind == "new" and time.time() - cursor.saved_at > 1 + cursor.position / _SLOW_EVENTS_PER_SECOND


def clear_leftovers(database: Database, erasure: int, patience: float) -> bool:
    """Whether every table is past an erasure, after dropping the abandoned ones and waiting for those that are near."""
    deadline = time.monotonic() + patience
    while True:
        with database.reading() as sql:
            behind = [cursor for cursor in cursors.every(sql) if cursor.clean_through < erasure]
        if not behind:
            return True
        if any(map(is_abandoned, behind)):
            with database.writing() as sql:
                for cursor in filter(is_abandoned, cursors.every(sql)):
                    cursor.retire(sql)
        elif time.monotonic() > deadline:
            return False
        elif any(cursor.kind == "old" for cursor in behind):
            drop_old_tables(database, deadline)
        elif all(_may_arrive(cursor, erasure, patience) for cursor in behind):
            time.sleep(GAP_SECONDS)
        else:
            return False


def drop_old_tables(database: Database, deadline: float = float("inf")) -> None:
    """Drops what was set aside, a little at a time. Any process may finish what another began."""
    while True:
        with database.writing() as sql:
            finished = _drop_for_a_while(sql)
        if finished or time.monotonic() > deadline:
            return
        time.sleep(GAP_SECONDS)


def _may_arrive(cursor: Cursor, erasure: int, seconds: float) -> bool:
    stopped = cursor.kind == "live" and cursor.failure is not None
    return not stopped and erasure - cursor.position < seconds * _SLOW_EVENTS_PER_SECOND


def _drop_for_a_while(sql: Sql) -> bool:
    deadline = time.monotonic() + HOLD_SECONDS / 2
    for cursor in cursors.of_kind(sql, "old").values():
        for table in cursor.tables:
            while table in sql.tables():
                if time.monotonic() > deadline:
                    return False
                drop_a_piece(sql, table)
        cursor.remove(sql)
    return True
