"""Folding the log into tables that lag behind it, in short transactions between which writers get the lock."""

import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass

from ledger.domain.errors import Conflict
from ledger.domain.events import Event
from ledger.engine.erasure.purging import after_purges
from ledger.engine.pacing import GAP_SECONDS, HOLD_SECONDS, Pace, collector_paused
from ledger.engine.writer import folding
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.sql import Sql
from ledger.maintenance.projection_checks import CheckedRows, definition_error, require_free_names
from projections import cursors
from projections.base import Projection, Rows
from projections.cursors import NEW_SUFFIX, Cursor, Kind
from projections.registry import BUILT_IN
from projections.runner import Runner

_FIRST_BATCH = 10
_LARGEST_BATCH = 2_000
# A user's fold may be slow on some events and skip the rest, so that one batch says little about the next.
_LARGEST_USERS_BATCH = 200
_BATCHES_PER_HOLD = 4
_BUSY_GAP_SECONDS = HOLD_SECONDS / 2


def start_tables(sql: Sql, projection: Projection, kind: Kind) -> Cursor:
    """Makes empty tables, live or beside the live ones, and their cursor."""
    names, suffix = [table.name for table in projection.tables], NEW_SUFFIX if kind == "new" else ""
    if projection not in BUILT_IN:
        require_free_names(sql, projection, names)
    tables, head = [name + suffix for name in names], reading.head(sql)
    if earlier := cursors.of_kind(sql, kind).get(projection.name):
        earlier.retire(sql)
    try:
        Runner([projection], suffix).create_tables(sql)
    except Exception as error:
        if projection not in BUILT_IN and sql.is_mistake(error, may_write=True):
            raise definition_error(f"a table of {projection.name}", error) from None
        raise
    for table in tables:
        sql.catalog.adopt(table, holds_content=projection.holds_content)
    cursor = Cursor(kind, projection.name, tables, head, 0, projection.version, projection.holds_content)
    cursor.save(sql)
    return cursor


def require_version(projection: Projection, cursor: Cursor) -> None:
    if cursor.version != projection.version:
        raise Conflict(f"version {cursor.version} of {cursor.name} has taken over from version {projection.version}")


class ProjectionFailed(Conflict):
    """A fold raised at the event at `position`. All earlier events are folded. `__cause__` is the fold's error."""

    position: int


@dataclass
class _Fault(Exception):
    """A fold raised somewhere in the batch (after, through], which may be the first of its transaction."""

    cursor: Cursor
    after: int
    through: int
    is_first: bool


class _CheckingRunner(Runner):
    def rows_of(self, projection: Projection, sql: Sql, names: dict[str, str]) -> Rows:
        return Rows(sql, names) if projection in BUILT_IN else CheckedRows(sql, names, projection)


class ProjectionCatchUp:
    """Rows and their cursor commit together, so each event counts once, however many processes fold at a time."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._pace = Pace()
        self._batch = _FIRST_BATCH
        self._fault_within = 0
        self._others_write = self._built_in = False
        # A batch that was read between two holds, by its server and the position that it follows.
        self._read_ahead: dict[tuple[Hashable, int], list[Event]] = {}
        self.position = self.head = 0

    @contextmanager
    def hold(self) -> Iterator[Sql]:
        """Opens a transaction to `fold` in. If a fold raises, it rolls back, and smaller batches find the event."""
        try:
            with after_purges(self._database, write=True) as sql:
                yield sql
        except _Fault as fault:
            if fault.is_first and fault.through == fault.after + 1:
                raise self._stop(fault) from fault.__cause__
            self._batch, self._fault_within = max((fault.through - fault.after) // 4, 1), fault.through
        else:
            self._pace.end()
            if self.position < self.head:
                self._let_others_write(time.monotonic() + (_BUSY_GAP_SECONDS if self._others_write else GAP_SECONDS))

    def _let_others_write(self, until: float) -> None:
        """Reads the next batch meanwhile, but not for a user's projection, which could store text erased by then."""
        if self._built_in:
            # A damaged event is met again by the fold, which reports it.
            with suppress(ValueError), after_purges(self._database) as sql, collector_paused():
                through = reading.batch_end(sql, self.position, self.head, self._batch)
                self._read_ahead = {(sql.server, self.position): reading.events_between(sql, self.position, through)}
        time.sleep(max(until - time.monotonic(), 0))

    def fold(self, sql: Sql, work: Sequence[tuple[Projection, Cursor]]) -> bool:
        """Folds for one hold of the lock, lowest cursor first. Returns whether all have reached the end of the log."""
        deadline, head = self._pace.begin(), reading.head(sql)
        self._others_write, self.head = 0 < self.head < head, head
        built_in = self._built_in = all(each in BUILT_IN for each, _ in work)
        largest = _LARGEST_BATCH if built_in else _LARGEST_USERS_BATCH
        runners: list[tuple[Runner, Cursor]] = [
            (_CheckingRunner([each], NEW_SUFFIX if cursor.kind == "new" else ""), cursor) for each, cursor in work
        ]
        start = after = min((cursor.position for _, cursor in work), default=head)
        while after < head and (began := time.monotonic()) < deadline:
            next_cursor = min((cursor.position for _, cursor in work if cursor.position > after), default=head)
            events = self._read_ahead.pop((sql.server, after), []) if next_cursor == head else []
            through = events[-1]["position"] if events else reading.batch_end(sql, after, next_cursor, self._batch)
            due = [pair for pair in runners if pair[1].position == after]
            with collector_paused() if built_in else nullcontext():
                self._fold_batch(sql, due, events, through, after == start)
            count, seeking_fault, after = through - after, after < self._fault_within, through
            if seeking_fault:
                break
            fitting = int(count * self._pace.seconds / _BATCHES_PER_HOLD / max(time.monotonic() - began, 1e-6))
            self._batch = max(min(fitting, 2 * self._batch, largest), 1)
        for _, cursor in work:
            cursor.save(sql)
        self.position = after
        return after == head

    def _fold_batch(
        self, sql: Sql, runners: list[tuple[Runner, Cursor]], events: list[Event], through: int, is_first: bool
    ) -> None:
        """`events` is empty unless the batch has been read."""
        cursor = runners[0][1]
        after, outside = cursor.position, folding.set(True)
        try:
            events = events or reading.events_between(sql, after, through)
            types = {event["type"] for event in events}
            for runner, cursor in runners:
                runner.fold(sql, events, types)
                cursor.position, cursor.failure = through, None
        except Exception as error:
            if self._database.refusal(error):
                raise
            raise _Fault(cursor, after, through, is_first) from error
        finally:
            folding.reset(outside)

    def _stop(self, fault: _Fault) -> ProjectionFailed:
        cause, message = type(fault.__cause__).__name__, str(fault.__cause__).partition("\n")[0]
        with self._database.writing() as sql:
            cursor = cursors.of_kind(sql, fault.cursor.kind).get(fault.cursor.name)
            if cursor and cursor.position == fault.after:
                cursor.failure = cause
                cursor.save(sql)
        failure = ProjectionFailed(
            f"the projection {fault.cursor.name} stopped at position {fault.through}: {cause}: {message}"
        )
        failure.position = fault.through
        return failure
