"""Finding the memories and messages that a sweep should erase."""

from collections.abc import Iterator, Sequence

from ledger.domain.events import Event
from ledger.domain.events.memories import MemoryRetired
from ledger.domain.events.repairs import WritesVoided
from ledger.domain.memory import MemoryRow
from ledger.domain.policy import GRACE_DAYS
from ledger.domain.scopes import subtree
from ledger.domain.times import DAY, parse_micros
from ledger.engine.call import Call
from ledger.log import reading
from projections import policies

# Up to this many rows that are old enough, in the whole ledger, are quicker to look through than a subtree.
_FEW_OLD_ROWS = 5_000

_IS_SEMANTIC = "layer || '' = 'semantic' AND sort <> 'claim'"
_IS_RETIRED = "status <> 'published' AND status = 'retired'"
_BECAME_RETIRED = """coalesce(
    (SELECT max(until) FROM past_memories p WHERE p.stream = m.stream AND p.status || '' <> 'retired'), written)"""


def _limits(call: Call) -> Iterator[tuple[str, str, int]]:
    """(scope, key, days) for each retention setting in force in the call's subtree."""
    for key, days in call.policy().keep_days.items():
        yield call.scope, key, days
    for scope, facts in policies.settings_below(call.sql, call.scope):
        for key, days in facts.get("keep_days", {}).items():
            yield scope, key, days


def candidates(call: Call) -> tuple[list[int], list[int]]:
    """The streams of the memories and of the messages that are old enough for some setting. Indexes lead to them."""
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
            found.update(_streams(call, scope, f"{_IS_RETIRED} AND {_BECAME_RETIRED} <= ?", last))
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
    """Those that are due, each with its scope. A hold is not considered."""
    found = reading.envelopes_at(call.sql, reading.with_content(call.sql, positions))
    return {
        position: event["scope"]
        for position, event in found.items()
        if (days := call.policy(event["scope"]).keep_days.get("transcript")) is not None
        and parse_micros(event["time"]) + days * DAY <= call.now
    }


def due_memories(call: Call, rows: Sequence[MemoryRow]) -> list[MemoryRow]:
    """Those that are due. A hold is not considered."""
    written = reading.times_at(call.sql, [row.written for row in rows])
    return [row for row in rows if row.sort != "claim" and _is_due(call, row, written[row.written])]


def _is_due(call: Call, row: MemoryRow, written: int) -> bool:
    keep_days, status = call.policy(row.scope).keep_days, row.status_at(call.now)
    began = {row.layer: written}
    if status == "expired":
        began["expired"] = row.expires or 0
    elif status == "retired":
        position = call.sql.value(f"SELECT {_BECAME_RETIRED} FROM memories m WHERE stream = ?", [row.stream])
        began["retired"] = reading.times_at(call.sql, [position])[position]
    reasons = [key for key, time in began.items() if key in keep_days and time + keep_days[key] * DAY <= call.now]
    return any(not _is_in_grace(call, row, reason) for reason in reasons)


def _is_in_grace(call: Call, row: MemoryRow, reason: str) -> bool:
    """Whether an account that could not have deleted the memory made it due for this reason, and did so lately."""
    if row.version == 1 and reason != "expired":
        return False
    column = "status" if reason == "retired" else "expires" if reason == "expired" else "layer"
    # The state that it last had without this cause ended at the write that brought the cause.
    other = f"SELECT max(until) FROM past_memories WHERE stream = ? AND ({column} IS NULL OR {column} <> ?)"
    start = call.sql.value(other, [row.stream, getattr(row, column)]) or row.stream
    if reason != "retired":
        return _began_grace_lately(call, reading.envelopes_at(call.sql, [start])[start])
    events = reading.envelopes_at(call.sql, reading.stream_positions(call.sql, row.stream, 1)).values()
    retirements = [event for event in events if event["type"] == MemoryRetired.type]
    voided = {at for event in events if event["type"] == WritesVoided.type for at in event["facts"]["positions"]}
    if since_then := [event for event in retirements if event["position"] >= start and event["position"] not in voided]:
        return all(_began_grace_lately(call, event) for event in since_then)
    # A revert brought back one of the earlier retirements.
    return any(_began_grace_lately(call, event) for event in retirements)


def _began_grace_lately(call: Call, event: Event) -> bool:
    return "grace" in event["facts"] and call.now < parse_micros(event["time"]) + GRACE_DAYS * DAY
