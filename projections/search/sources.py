"""The texts to index, read from the log or kept from this process's own large commits. It needs no numpy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from ledger.domain.events import Event
from ledger.log.envelopes import USUAL_FACTS
from ledger.log.sql import Row, Sql

MAX_BATCH = 1024
_BATCH_CHARACTERS = 200_000
# Longer content is read a few rows at a time, so that memory stays bounded however long the texts are.
_SHORT_BYTES, _LONG_ROWS_AT_ONCE = 4096, 8
_RECENT_BYTES, _BYTES_PER_RECENT, _BYTES_PER_DETAIL = 64 * 2**20, 350, 600

_SHORT_BODY = f"CASE WHEN length(c.body) <= {_SHORT_BYTES} THEN c.body END"
_SOURCES = f"""SELECT e.position, e.stream, e.time, h.scope, e.run, e.facts, {_SHORT_BODY}
    FROM envelopes e JOIN headers h ON h.header = e.header JOIN content c ON c.position = e.position
    WHERE e.position IN [?] ORDER BY e.position"""
_DETAILS = ("salience", "occurred_at", "about", "coordinates")


class Sources(NamedTuple):
    """Events that hold text, as columns."""

    positions: Sequence[int]
    streams: Sequence[int]
    times: Sequence[int] | Sequence[str]
    """In microseconds, or as events show them."""
    scopes: Sequence[str]
    runs: Sequence[str]
    facts: Sequence[dict[str, Any] | None]
    """None for a first revision in the default layer and bucket."""
    texts: Sequence[str]
    details: Sequence[dict[str, Any] | None]
    """What else the index needs of the content, or None if all that is as by default."""


def details_of(content: dict[str, Any]) -> dict[str, Any] | None:
    if len(content) == 5 and content.get("salience") == 0.5 and content.get("metadata") == {}:
        return None
    return {name: content[name] for name in _DETAILS if name in content} | {"metadata": bool(content.get("metadata"))}


class Recent:
    """The sources of a bulk load. Reading them back would cost a page read each, where scopes are written in turns.

    A source is used only for a position that a snapshot shows as visible, so an erased one never is.
    """

    def __init__(self) -> None:
        self._rows: dict[int, Row] = {}
        self._size = 0

    def add(self, events: list[Event]) -> None:
        """Take events that wrote memories."""
        if self._size > _RECENT_BYTES or not self._rows:
            self.clear()
        rows, size = self._rows, 0
        for event in events:
            position, content, facts = event["position"], event["content"], event["facts"]
            text, details = content["text"], details_of(content)
            if len(text) <= _SHORT_BYTES:
                unusual, run = None if facts == USUAL_FACTS else facts, event.get("run", "")
                rows[position] = position, event["stream"], event["time"], event["scope"], run, unusual, text, details
                size += len(text) + (_BYTES_PER_DETAIL * (1 + len(details.get("coordinates", ()))) if details else 0)
        self._size += size + _BYTES_PER_RECENT * len(events)

    def by_scope(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for row in [*self._rows.values()]:
            positions[row[3]].append(row[0])
        return positions

    def clear(self) -> None:
        self._rows, self._size = {}, 0

    def take(self, positions: Sequence[int]) -> list[Row] | None:
        """Remove these positions, and return their rows if it had them all."""
        pop = self._rows.pop
        rows = [row for position in positions if (row := pop(position, None))]
        return rows if len(rows) == len(positions) else None


def batches(sql: Sql, positions: Sequence[int], recent: Recent | None = None) -> Iterator[Sources]:
    """Yield the unerased sources at these positions, which are in order, a segment's worth at a time."""
    for start in range(0, len(positions), MAX_BATCH):
        some = positions[start : start + MAX_BATCH]
        batch, size = [], 0
        for row in (recent and recent.take(some)) or _read(sql, some):
            batch.append(row)
            size += len(row[6])
            if size >= _BATCH_CHARACTERS:
                yield Sources(*zip(*batch, strict=True))
                batch, size = [], 0
        if batch:
            yield Sources(*zip(*batch, strict=True))


def _read(sql: Sql, positions: Sequence[int]) -> Iterator[Row]:
    rows, loads = sql.rows(_SOURCES, [positions]), orjson.loads
    long = _long_bodies(sql, [row[0] for row in rows if not row[-1]])
    for position, stream, time, scope, run, facts, body in rows:
        content = loads(body or next(long)[1])
        yield position, stream, time, scope, run, loads(facts) if facts else None, content["text"], details_of(content)


def contents_at(sql: Sql, positions: list[int]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each position that has content with that content, in no order and in bounded memory."""
    for start in range(0, len(positions), MAX_BATCH):
        select = f"SELECT position, {_SHORT_BODY} FROM content c WHERE position IN [?]"
        rows = sql.rows(select, [positions[start : start + MAX_BATCH]])
        for group in ((row for row in rows if row[1]), _long_bodies(sql, [row[0] for row in rows if not row[1]])):
            yield from ((position, orjson.loads(body)) for position, body in group)


def _long_bodies(sql: Sql, positions: list[int]) -> Iterator[Row]:
    for start in range(0, len(positions), _LONG_ROWS_AT_ONCE):
        select = "SELECT position, body FROM content WHERE position IN [?] ORDER BY position"
        yield from sql.rows(select, [positions[start : start + _LONG_ROWS_AT_ONCE]])
