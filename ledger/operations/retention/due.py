"""Finding the memories and messages that a sweep should erase."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, takewhile

from ledger.domain.memory import MemoryRow
from ledger.domain.policy import GRACE_DAYS
from ledger.domain.scopes import subtree
from ledger.domain.times import DAY, parse_micros
from ledger.engine.call import Call
from ledger.log import reading
from ledger.operations.histories import Histories
from projections import policies

# Up to this many rows that are old enough, in the whole ledger, are quicker to look through than a subtree.
_FEW_OLD_ROWS = 5_000

_IS_SEMANTIC = "layer || '' = 'semantic' AND sort <> 'claim'"
# Where the states of erased revisions are missing this finds too many, so `due_memories` checks each history.
_LONG_RETIRED = """SELECT stream FROM memories m
    WHERE status <> 'published' AND status = 'retired' AND scope >= ? AND scope < ? AND coalesce(
        (SELECT max(until) FROM past_memories p WHERE p.stream = m.stream AND p.status || '' <> 'retired'), stream
    ) <= ?"""


def _limits(call: Call) -> Iterator[tuple[str, str, int]]:
    """(scope, key, days) for each retention setting in force in the call's subtree."""
    for key, days in call.policy().keep_days.items():
        yield call.scope, key, days
    for scope, facts in policies.settings_below(call.sql, call.scope):
        for key, days in facts.get("keep_days", {}).items():
            yield scope, key, days


def candidates(call: Call) -> tuple[list[int], list[int]]:
    """The streams of the memories and of the messages that are old enough for some setting."""
    found, messages = set[int](), set[int]()
    for scope, key, days in _limits(call):
        cutoff = call.now - days * DAY
        (last,) = reading.positions_at(call.sql, [cutoff], 0, call.head)
        if key == "transcript":
            messages.update(_old_rows(call, "messages", "position", "TRUE", scope, last))
        elif key == "semantic":
            found.update(_old_rows(call, "memories", "stream", _IS_SEMANTIC, scope, last))
        elif key == "expired":
            found.update(_streams(call, scope, "expires IS NOT NULL AND expires <= ?", cutoff))
        elif key == "retired":
            found.update(call.sql.column(_LONG_RETIRED, [*subtree(scope), last]))
        else:
            found.update(_streams(call, scope, "layer <> 'semantic' AND layer = ? AND written <= ?", key, last))
    return sorted(found), sorted(messages)


def _streams(call: Call, scope: str, condition: str, *values: object) -> list[int]:
    query = f"SELECT stream FROM memories m WHERE {condition} AND scope || '' >= ? AND scope || '' < ?"
    return call.sql.column(query, [*values, *subtree(scope)])


def _old_rows(call: Call, table: str, column: str, condition: str, scope: str, last: int) -> list[int]:
    old = f"SELECT count(*) FROM (SELECT 1 FROM {table} WHERE {column} <= ? LIMIT {_FEW_OLD_ROWS}) old"
    position, place = (
        (column, "scope || ''") if call.sql.value(old, [last]) < _FEW_OLD_ROWS else (f"{column} + 0", "scope")
    )
    query = f"SELECT {column} FROM {table} WHERE {position} <= ? AND {place} >= ? AND {place} < ? AND {condition}"
    return call.sql.column(query, [last, *subtree(scope)])


def due_messages(call: Call, positions: Sequence[int]) -> dict[int, str]:
    """Return the scope of each of these messages that is due, by position. A hold is not considered."""
    found = reading.envelopes_at(call.sql, reading.with_content(call.sql, positions))
    return {
        position: event["scope"]
        for position, event in found.items()
        if (days := call.policy(event["scope"]).keep_days.get("transcript")) is not None
        and parse_micros(event["time"]) + days * DAY <= call.now
    }


def due_memories(call: Call, rows: Sequence[MemoryRow]) -> list[MemoryRow]:
    """Return those of these memories that are due. A hold is not considered."""
    rows = [row for row in rows if row.sort != "claim"]
    histories = Histories(call).load([row.stream for row in rows])
    return [row for row in rows if _Retention(call, histories, row).is_due()]


class _Retention:
    """Decides from one memory's history whether it has been kept for long enough."""

    def __init__(self, call: Call, histories: Histories, row: MemoryRow) -> None:
        self._call, self._row = call, row
        self._history, self._events = histories[row.stream], histories.envelopes
        self._keep_days = call.policy(row.scope).keep_days

    def is_due(self) -> bool:
        status = self._row.status_at(self._call.now)
        return (
            self._is_due_by_layer()
            or (status == "retired" and self._is_due_as_retired())
            or (status == "expired" and self._is_due_as_expired())
        )

    def _is_due_by_layer(self) -> bool:
        row, history = self._row, self._history
        if not self._has_passed(self._keep_days.get(row.layer), self._time(row.written)):
            return False
        layers = {position: self._events[position]["facts"]["layer"] for position in history.versions}
        (change,) = _changes_to(row.layer, history.originals_back(), layers)
        return change == row.stream or not self._is_in_grace(change)

    def _is_due_as_retired(self) -> bool:
        history = self._history
        marks = takewhile(lambda mark: mark.state["mark"] == "retired", reversed(history.marks_on(history.shown)))
        is_old = self._has_passed(self._keep_days["retired"], self._time(history.hiding_changed_at))
        return is_old and not all(self._is_in_grace(mark.position) for mark in marks)

    def _is_due_as_expired(self) -> bool:
        """A revert or an erasure that brings back an expiry of long ago makes the memory expired only from then."""
        row, history = self._row, self._history
        expiries = self._expiries()
        changes = [*_changes_to(row.expires, reversed(history.versions), expiries), history.hiding_changed_at]
        repairs = [at for at in changes if at and (at not in history.versions or history.versions[at].original != at)]
        since = max([row.expires or 0, *map(self._time, repairs)])
        return self._has_passed(self._keep_days["expired"], since) and not any(
            map(self._is_in_grace, _changes_to(row.expires, history.originals_back(), expiries))
        )

    def _expiries(self) -> dict[int, int | None]:
        """By the position of each revision that is not erased."""
        row = self._row
        query = "SELECT written, expires FROM past_memories WHERE stream = ?"
        past = self._call.sql.rows(query, [row.stream]) if row.written != row.stream else []
        return dict(past) | {row.written: row.expires}

    def _time(self, position: int) -> int:
        return parse_micros(self._events[position]["time"])

    def _has_passed(self, days: int | None, since: int) -> bool:
        return days is not None and since + days * DAY <= self._call.now

    def _is_in_grace(self, position: int) -> bool:
        """Whether the event is recent, and by an account that could not have deleted the memory."""
        return "grace" in self._events[position]["facts"] and not self._has_passed(GRACE_DAYS, self._time(position))


def _changes_to(value: object, newest_first: Iterable[int], values: Mapping[int, object]) -> Iterator[int]:
    """The revision that last gave a field its value. Where erased revisions leave that unknown, each that may have."""
    for position, before in pairwise([*newest_first, 0]):
        if before not in values or values[before] != value:
            yield position
            if before in values:
                return
