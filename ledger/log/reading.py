"""Reading events and their content."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson

from ledger.domain.events import Event
from ledger.domain.fields import MAX_POSITION
from ledger.domain.scopes import ROOT, subtree
from ledger.domain.times import instant
from ledger.log.database import Row, Sql

_SELECT = "SELECT e.envelope, c.body FROM events e LEFT JOIN content c ON c.position = e.position"
_BATCH_EVENTS = 2_000
_BATCH_BYTES = 16 * 2**20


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


def position_at(sql: Sql, time: str, through: int) -> int:
    """The last position whose event is no later than an RFC 3339 time. Times never go backwards, so it bisects."""
    wanted, low, high = instant(time), 0, through
    while low < high:
        middle = (low + high + 1) // 2
        if instant(envelopes_at(sql, [middle])[middle]["time"]) <= wanted:
            low = middle
        else:
            high = middle - 1
    return low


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
    filters, values = "", list[Any]()
    if types is not None:
        filters, values = " AND type IN [?]", [list(types)]
    if actors is not None:
        filters, values = f"{filters} AND actor IN [?]", [*values, actors]
    order = f"ORDER BY position {'DESC' if newest_first else 'ASC'} LIMIT ?"
    # `|| ''` and `+ 0` keep a column's index out of a plan: neither planner knows how large a subtree is.
    by_position = f"position > ? AND position <= ? AND scope || '' >= ? AND scope || '' < ?{filters}"
    by_scope = f"position + 0 > ? AND position + 0 <= ? AND scope >= ? AND scope < ?{filters}"

    def find(where: str, after: int, through: int, order: str = order) -> list[int]:
        parameters = [after, through, *subtree(scope), *values, limit]
        return sql.column(f"SELECT position FROM events WHERE {where} {order}", parameters)

    if scope == ROOT:
        rare = types is not None and "memory.written" not in types
        return find(by_position + (" AND type <> 'memory.written'" if rare else ""), after, through)
    # A busy subtree fills its page from the nearest positions; a quiet one is cheaper to find by scope.
    window = 20 * limit
    near = (max(after, through - window), through) if newest_first else (after, min(through, after + window))
    found = find(by_position, *near)
    if len(found) == limit or near == (after, through):
        return found
    return find(by_scope, after, through, order.replace("position", "position + 0"))


def salts_between(sql: Sql, after: int, through: int) -> bytes:
    return b"".join(
        sql.column("SELECT salt FROM content WHERE position > ? AND position <= ? ORDER BY position", [after, through])
    )


def count_content(sql: Sql, after: int, through: int) -> int:
    return int(sql.value("SELECT count(*) FROM content WHERE position > ? AND position <= ?", [after, through]))
