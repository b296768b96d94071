"""Tables that an erasure does not reach by itself: those of a rebuild, and those of users' projections."""

import time

from ledger.engine.pacing import GAP_SECONDS, HOLD_SECONDS
from ledger.log.database import Database
from ledger.log.sql import Sql
from projections import cursors
from projections.cursors import Cursor
from projections.registry import BUILT_IN

_SLOW_EVENTS_PER_SECOND = 10_000


def is_abandoned(cursor: Cursor) -> bool:
    """Whether a rebuild has made no progress for as long as redoing it would take. One that resumes starts again."""
    return cursor.kind == "new" and time.time() - cursor.saved_at > 1 + cursor.position / _SLOW_EVENTS_PER_SECOND


def tables_to_rewrite(sql: Sql) -> list[str]:
    """The tables of users' projections that hold content. Their folds delete rows, which leaves the bytes behind."""
    built_in = {projection.name for projection in BUILT_IN}
    own = [each for each in cursors.every(sql) if each.holds_content and each.kind != "old"]
    return sorted(table for cursor in own if cursor.name not in built_in for table in cursor.tables)


def clear_leftovers(database: Database, erasure: int, patience: float) -> None:
    """Drops the tables that rebuilds abandoned or replaced, and waits for projections that are near an erasure.

    `patience` bounds the waiting. Dropping is work that must be done, so it takes as long as it needs.
    """
    deadline = time.monotonic() + patience
    while True:
        with database.reading() as sql:
            every = cursors.every(sql)
        behind = [cursor for cursor in every if cursor.clean_through < erasure]
        if any(map(is_abandoned, behind)):
            with database.writing() as sql:
                for cursor in filter(is_abandoned, cursors.every(sql)):
                    cursor.retire(sql)
        elif any(cursor.kind == "old" for cursor in every):
            drop_old_tables(database)
        elif behind and time.monotonic() < deadline and all(_may_arrive(each, erasure, patience) for each in behind):
            time.sleep(GAP_SECONDS)
        else:
            return


def drop_old_tables(database: Database) -> None:
    """Drops what was set aside, a little at a time. Any process may finish what another began."""
    while True:
        with database.writing() as sql:
            if _drop_for_a_while(sql):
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
                sql.catalog.drop_piece(table)
        cursor.remove(sql)
    return True
