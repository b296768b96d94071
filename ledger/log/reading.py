"""Reading events and their content by position or stream."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson

from ledger.domain.events import Event
from ledger.domain.fields import MAX_POSITION
from ledger.domain.times import parse_micros
from ledger.log.envelopes import COLUMNS, TABLES, decode
from ledger.log.sql import Sql

# The range is repeated so that PostgreSQL plans only for the partitions of content that it covers.
_EVENTS = f"""SELECT {COLUMNS}, c.body FROM {TABLES}
    LEFT JOIN content c ON c.position = e.position AND c.position > ? AND c.position <= ?"""
_ENVELOPES = f"SELECT {COLUMNS}, NULL FROM {TABLES}"
_BETWEEN = "WHERE e.position > ? AND e.position <= ? ORDER BY e.position"
_AT = "WHERE e.position IN [?] ORDER BY e.position"

_BATCH_EVENTS = 2_000
_BATCH_BYTES = 16 * 2**20


def head(sql: Sql) -> int:
    """The position of the last event; 0 for an empty log."""
    return sql.value("SELECT max(position) FROM envelopes") or 0


def events_between(sql: Sql, after: int, through: int) -> list[Event]:
    return decode(sql.rows(f"{_EVENTS} {_BETWEEN}", [after, through] * 2))


def envelopes_between(sql: Sql, after: int, through: int) -> list[Event]:
    """As `events_between`, without loading any content."""
    return decode(sql.rows(f"{_ENVELOPES} {_BETWEEN}", [after, through]))


def batch_end(sql: Sql, after: int, through: int, most: int = _BATCH_EVENTS, content: str = "content") -> int:
    """Where the batch that follows `after` should end, so that it fits in memory however long its texts are."""
    end = min(after + most, through)
    size = f"SELECT coalesce(sum(length(body)), 0) FROM {content} WHERE position > ? AND position <= ?"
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
    events = envelopes_at(sql, positions)
    for position, content in content_at(sql, events).items():
        events[position]["content"] = content
    return events


def envelopes_at(sql: Sql, positions: Iterable[int]) -> dict[int, Event]:
    """As `events_at`, without loading any content."""
    wanted = list(positions)
    return {event["position"]: event for event in decode(sql.rows(f"{_ENVELOPES} {_AT}", [wanted]))} if wanted else {}


def content_at(sql: Sql, positions: Iterable[int]) -> dict[int, Any]:
    """By position. What was erased is left out."""
    wanted = list(positions)
    rows = sql.rows("SELECT position, body FROM content WHERE position IN [?]", [wanted]) if wanted else ()
    return {position: orjson.loads(body) for position, body in rows}


def with_content(sql: Sql, positions: Iterable[int]) -> list[int]:
    """Those of the positions that have content which is not erased, in order."""
    return sql.column("SELECT position FROM content WHERE position IN [?] ORDER BY position", [list(positions)])


def stream_positions(sql: Sql, stream: int, after_version: int = 0, limit: int = MAX_POSITION) -> list[int]:
    """The positions of a stream's events after a version, in order."""
    later = sql.column(
        "SELECT position FROM envelopes WHERE stream = ? AND version > 1 AND version > ? ORDER BY version LIMIT ?",
        [stream, after_version, limit],
    )
    return later if after_version else [stream, *later][:limit]


def positions_of_streams(sql: Sql, streams: list[int]) -> list[int]:
    return streams + sql.column("SELECT position FROM envelopes WHERE stream IN [?] AND version > 1", [streams])


def last_versions(sql: Sql, streams: list[int]) -> dict[int, int]:
    query = "SELECT stream, max(version) FROM envelopes WHERE stream IN [?] AND version > 1 GROUP BY stream"
    return dict.fromkeys(streams, 1) | dict(sql.rows(query, [streams]) if streams else ())


def times_at(sql: Sql, positions: Iterable[int]) -> dict[int, int]:
    """In microseconds, by position."""
    return dict(sql.rows("SELECT position, time FROM envelopes WHERE position IN [?]", [list(positions)]))


def positions_at(sql: Sql, times: Iterable[str | int], after: int, through: int) -> list[int]:
    """For each time, in RFC 3339 or microseconds, the last position up to `through` that is no later, or else `after`.

    Times never go backwards, so it bisects: for all the times together, so that each halving is one query.
    """
    spans = [(parse_micros(time) if isinstance(time, str) else time, after, through) for time in times]
    while middles := {(low + high + 1) // 2 for _, low, high in spans if low < high}:
        found = times_at(sql, middles)
        for index, (wanted, low, high) in enumerate(spans):
            if low < high:
                middle = (low + high + 1) // 2
                spans[index] = (wanted, middle, high) if found[middle] <= wanted else (wanted, low, middle - 1)
    return [low for _, low, _ in spans]


def operation_around(sql: Sql, position: int) -> tuple[int, int]:
    """The range (after, through] of the operation that appended an event. Its events, and no others, share a time."""
    times = times_at(sql, [position - 1, position, position + 1])
    time = times[position]
    after = positions_at(sql, [time - 1], 0, position)[0] if times.get(position - 1) == time else position - 1
    through = positions_at(sql, [time], position, head(sql))[0] if times.get(position + 1) == time else position
    return after, through


def last_operation_end(sql: Sql, position: int) -> int:
    """The position itself if an operation ends there, or else the position before its operation."""
    times = times_at(sql, [position, position + 1])
    return operation_around(sql, position)[0] if position and times[position] == times.get(position + 1) else position


def salts_at(sql: Sql, positions: Sequence[int]) -> dict[int, bytes]:
    """By position. What was erased is left out."""
    return dict(
        sql.rows("SELECT position, salt FROM content WHERE position IN [?]", [list(positions)]) if positions else ()
    )


def larger(sql: Sql, positions: Iterable[int], size: int) -> list[int]:
    """Those of the positions whose content has more than `size` bytes."""
    return sql.column(
        "SELECT position FROM content WHERE position IN [?] AND length(body) > ?", [list(positions), size]
    )


def count_content(sql: Sql, after: int, through: int) -> int:
    return int(sql.value("SELECT count(*) FROM content WHERE position > ? AND position <= ?", [after, through]))
