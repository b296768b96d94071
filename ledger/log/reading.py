"""Reading events and their content."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson

from ledger.domain.events import Event
from ledger.domain.fields import MAX_POSITION
from ledger.domain.scopes import ROOT, subtree
from ledger.domain.times import instant
from ledger.log.sql import Row, Sql

_SELECT = "SELECT e.envelope, c.body FROM events e LEFT JOIN content c ON c.position = e.position"
_BATCH_EVENTS = 2_000
_BATCH_BYTES = 16 * 2**20
_SMALL_SUBTREE = 10_000
# The one type that the index by type leaves out.
_COMMON = "memory.written"


def _decode(rows: Iterable[Row]) -> list[Event]:
    events = []
    loads = orjson.loads
    for envelope, body in rows:
        event = loads(envelope)
        event["content"] = body and loads(body)
        events.append(event)
    return events


def head(sql: Sql) -> int:
    """The position of the last event; 0 for an empty log."""
    return sql.value("SELECT max(position) FROM events") or 0


def events_between(sql: Sql, after: int, through: int) -> list[Event]:
    return _decode(
        sql.rows(f"{_SELECT} WHERE e.position > ? AND e.position <= ? ORDER BY e.position", [after, through])
    )


def batch_end(sql: Sql, after: int, through: int, most: int = _BATCH_EVENTS) -> int:
    """Where the batch that follows `after` should end, so that it fits in memory however long its texts are."""
    end = min(after + most, through)
    size = "SELECT coalesce(sum(length(body)), 0) FROM content WHERE position > ? AND position <= ?"
    while end > after + 1 and sql.value(size, [after, end]) > _BATCH_BYTES:
        end = after + max((end - after) // 4, 1)
    return end


def batches(sql: Sql, after: int, through: int) -> Iterator[list[Event]]:
    """The events in (after, through], in order, a bounded batch at a time."""
    while after < through:
        start, after = after, batch_end(sql, after, through)
        yield events_between(sql, start, after)


def events_at(sql: Sql, positions: Iterable[int]) -> dict[int, Event]:
    """By position, in order."""
    rows = sql.rows(f"{_SELECT} WHERE e.position IN [?] ORDER BY e.position", [list(positions)])
    return {event["position"]: event for event in _decode(rows)}


def envelopes_at(sql: Sql, positions: Iterable[int]) -> dict[int, Event]:
    """As `events_at`, without loading any content."""
    rows = sql.rows("SELECT envelope, NULL FROM events WHERE position IN [?] ORDER BY position", [list(positions)])
    return {event["position"]: event for event in _decode(rows)}


def content_at(sql: Sql, positions: Iterable[int]) -> dict[int, Any]:
    """By position. What was erased is left out."""
    rows = sql.rows("SELECT position, body FROM content WHERE position IN [?]", [list(positions)])
    return {position: orjson.loads(body) for position, body in rows}


def stream_positions(sql: Sql, stream: int, after_version: int = 0, limit: int = MAX_POSITION) -> list[int]:
    """The positions of a stream's events after a version, in order."""
    later = sql.column(
        "SELECT position FROM events WHERE stream = ? AND version > 1 AND version > ? ORDER BY version LIMIT ?",
        [stream, after_version, limit],
    )
    return later if after_version else [stream, *later][:limit]


def positions_of_streams(sql: Sql, streams: list[int]) -> list[int]:
    return streams + sql.column("SELECT position FROM events WHERE stream IN [?] AND version > 1", [streams])


def positions_at(sql: Sql, times: Iterable[str], after: int, through: int) -> list[int]:
    """For each RFC 3339 time, the last position up to `through` that is no later, or else `after`.

    Times never go backwards, so it bisects: for all of them together, so that each halving is one query.
    """
    spans = [(instant(time), after, through) for time in times]
    while middles := {(low + high + 1) // 2 for _, low, high in spans if low < high}:
        found = {position: instant(event["time"]) for position, event in envelopes_at(sql, middles).items()}
        for index, (wanted, low, high) in enumerate(spans):
            if low < high:
                middle = (low + high + 1) // 2
                spans[index] = (wanted, middle, high) if found[middle] <= wanted else (wanted, low, middle - 1)
    return [low for _, low, _ in spans]


def find_positions(
    sql: Sql,
    scope: str,
    *,
    after: int,
    through: int,
    limit: int,
    types: Sequence[str] | None = None,
    actors: list[str] | None = None,
    newest_first: bool = False,
) -> list[int]:
    """The first (or last) matching positions in (after, through], for a scope and all below it."""
    by_actor, values = ("", []) if actors is None else (" AND actor IN [?]", [actors])

    # `|| ''` and `+ 0` keep a column's index out of a plan: neither planner knows how large a subtree is.
    def find(start: int, end: int, kinds: Sequence[str] | None, index: str) -> list[int]:
        position, place = ("position + 0", "scope") if index == "scope" else ("position", "scope || ''")
        where = f"{position} > ? AND {position} <= ? AND {place} >= ? AND {place} < ?{by_actor}"
        parameters: list[Any] = [start, end, *subtree(scope), *values]
        if kinds is not None:
            where += f" AND type = ? AND type <> '{_COMMON}'" if index == "type" else " AND type IN [?]"
            parameters.append(kinds[0] if index == "type" else list(kinds))
        order = f"{position} {'DESC' if newest_first else 'ASC'}"
        return sql.column(f"SELECT position FROM events WHERE {where} ORDER BY {order} LIMIT ?", [*parameters, limit])

    size = "SELECT count(*) FROM (SELECT 1 FROM events WHERE scope >= ? AND scope < ? LIMIT ?) some_events"
    # A follower's range is short, and a small subtree is cheapest to find by scope.
    if through - after <= limit:
        return find(after, through, types, "position")
    if scope != ROOT and sql.value(size, [*subtree(scope), _SMALL_SUBTREE]) < _SMALL_SUBTREE:
        return find(after, through, types, "scope")
    # A busy subtree fills its page from the nearest positions.
    window = 20 * min(limit, 1_000)
    near = (max(after, through - window), through) if newest_first else (after, min(through, after + window))
    found = find(*near, types, "position")
    if len(found) == limit or near == (after, through):
        return found
    if types is None or _COMMON in types:
        unfiltered = scope != ROOT and types is None and actors is None
        return find(after, through, types, "scope" if unfiltered else "position")
    found = [position for kind in set(types) for position in find(after, through, [kind], "type")]
    return sorted(found, reverse=newest_first)[:limit]


def salts_between(sql: Sql, after: int, through: int) -> bytes:
    return b"".join(
        sql.column("SELECT salt FROM content WHERE position > ? AND position <= ? ORDER BY position", [after, through])
    )


def count_content(sql: Sql, after: int, through: int) -> int:
    return int(sql.value("SELECT count(*) FROM content WHERE position > ? AND position <= ?", [after, through]))
