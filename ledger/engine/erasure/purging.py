"""Carrying out a large forget in short holds of the write lock.

Any call that could see the forgotten rows waits until the purge ends. So the forget takes effect at once, and no query
has to mask rows.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ledger.domain.errors import Unavailable
from ledger.domain.scopes import ROOT
from ledger.engine.erasure import purges
from ledger.engine.erasure.content import erase_content
from ledger.engine.erasure.purges import Purge
from ledger.engine.pacing import GAP_SECONDS, Pace
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.sql import Sql
from projections import cursors
from projections.cursors import NEW_SUFFIX
from projections.erasures import Erasures
from projections.registry import BUILT_IN, outdated
from projections.runner import Runner

_EVENTS_PER_PIECE = 250
_EVENTS_PER_ROUND = 500_000
STALLED_SECONDS = 1.0
_REPLICA_STALLED_SECONDS = 10.0


class PurgeInProgress(Unavailable):
    """Tells the engine to wait for the purge, and then make the call again."""

    def __init__(self, purge: Purge) -> None:
        super().__init__(f"the forget at position {purge.position} is not finished")
        self.purge = purge


def raise_if_purging(under_way: Sequence[Purge], scope: str = ROOT, *, below: bool = True) -> None:
    for purge in under_way:
        if purge.reaches(scope, below=below):
            raise PurgeInProgress(purge)


@contextmanager
def after_purges(database: Database, *, write: bool = False) -> Iterator[Sql]:
    """A transaction in which no forget is half done, for work on a whole ledger."""
    while True:
        with database.writing() if write else database.reading() as sql:
            if not (under_way := purges.under_way(sql)):
                yield sql
                return
        finish_purge(database, under_way[0])


def finish_purge(database: Database, purge: Purge, *, own: bool = False) -> None:
    """Returns once a purge is over. Works on the caller's `own` purge, and on another's only if that has stalled."""
    seen: Purge | None = purge
    try:
        while seen:
            if own or _has_stalled(database, seen):
                _work(database, seen)
            seen, own = _latest(database, purge), False
    except Unavailable as error:
        raise Unavailable(f"{PurgeInProgress(purge)}, and cannot go on: {error}") from None


def is_being_purged(database: Database) -> bool:
    """Whether some process is working on a purge."""
    with database.reading() as sql:
        under_way = purges.under_way(sql)
    return not all(_has_stalled(database, purge) for purge in under_way)


def _latest(database: Database, purge: Purge) -> Purge | None:
    with database.reading() as sql:
        return next((each for each in purges.under_way(sql) if each.position == purge.position), None)


def _has_stalled(database: Database, purge: Purge) -> bool:
    deadline = time.monotonic() + (_REPLICA_STALLED_SECONDS if database.is_replica else STALLED_SECONDS)
    while time.monotonic() < deadline:
        if _latest(database, purge) != purge:
            return False
        time.sleep(2 * GAP_SECONDS)
    return True


def _work(database: Database, purge: Purge) -> None:
    """Purges to the end, unless another process turns out to be purging too."""
    pace, left = Pace(), list[int]()
    while purge.done < purge.position:
        if not left:
            with database.reading() as sql:
                left = purges.positions_left(sql, purge, _EVENTS_PER_ROUND)
        time.sleep(GAP_SECONDS)
        with database.writing() as sql:
            if purge not in purges.under_way(sql):
                return
            deadline = pace.begin()
            purge = purge._replace(done=_delete_until(deadline, sql, left) if left else _conclude(sql, purge))
            purges.note(sql, purge)
        pace.end()


def _delete_until(deadline: float, sql: Sql, left: list[int]) -> int:
    """Takes positions from the start of `left`, and returns the last one."""
    stale, copies = outdated(sql), cursors.of_kind(sql, "new")
    tables: list[tuple[str, str]] = []
    for projection in BUILT_IN:
        copy = copies.get(projection.name)
        suffixes = [""] * (projection not in stale) + [NEW_SUFFIX] * bool(copy and copy.version == projection.version)
        tables += [(table.name, table.name + suffix) for table in projection.tables for suffix in suffixes]
    while True:
        piece = purges.light_enough(sql, left[:_EVENTS_PER_PIECE])
        del left[: len(piece)]
        erase_content(sql, piece)
        purges.delete_piece(sql, piece, tables)
        if not left or time.monotonic() > deadline or sql.scarce_room() is not None:
            return piece[-1]


def _conclude(sql: Sql, purge: Purge) -> int:
    """Folds the forget into every read model but the list of erasures, which folded it when it was logged."""
    stale = outdated(sql)
    waiting = [each for each in BUILT_IN if each not in stale and not isinstance(each, Erasures)]
    Runner(waiting).fold(sql, reading.events_between(sql, purge.position - 1, purge.position))
    return purge.position
