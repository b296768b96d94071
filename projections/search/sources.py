"""The texts to index, read from the log or kept from this process's own large commits. It needs no numpy."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from ledger.domain.events import Event
from ledger.domain.times import stamp_of
from ledger.log.envelopes import USUAL_FACTS
from ledger.log.sql import Row, Sql

MAX_BATCH = 1024
_BATCH_CHARACTERS = 200_000
# Longer content is read a few rows at a time, so that memory stays bounded however long the texts are.
_SHORT_BYTES, _LONG_ROWS_AT_ONCE = 4096, 8
_BYTES_PER_RECENT, _BYTES_PER_DETAIL, _MOST_ABSENT = 300, 600, 128

_SHORT_BODY = f"CASE WHEN length(c.body) <= {_SHORT_BYTES} THEN c.body END"
_SOURCES = f"""SELECT e.position, e.stream, e.time, h.scope, e.run, e.facts, {_SHORT_BODY}
    FROM envelopes e JOIN headers h ON h.header = e.header JOIN content c ON c.position = e.position
    WHERE e.position IN [?] ORDER BY e.position"""
_ENVELOPE = ("position", "stream", "time", "scope")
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
    details = {"metadata": bool(content.get("metadata"))}
    for name in _DETAILS:
        if name in content:
            details[name] = content[name]
    return details


class Recent:
    """The sources of a bulk load. Reading them back would cost a page read each, where scopes are written in turns.

    A source is used only for a position that a snapshot shows as visible, so an erased one never is.
    """

    def __init__(self) -> None:
        self.size = 0
        """Roughly its bytes."""
        # Columns, since a tuple for each source would keep the garbage collector busy.
        self._columns: list[list[Any]] = [[] for _ in Sources._fields]
        self._places: dict[int, int] = {}
        self._adding = threading.Lock()

    def add(self, events: list[Event], texts: list[str]) -> None:
        """Take events that wrote memories, with their texts. While another thread adds, it takes none."""
        details = list(map(details_of, map(itemgetter("content"), events)))
        facts = [None if each == USUAL_FACTS else each for each in map(itemgetter("facts"), events)]
        positions, streams, times, scopes = (list(map(itemgetter(name), events)) for name in _ENVELOPE)
        runs = [event.get("run", "") for event in events]
        added: list[list[Any]] = [positions, streams, times, scopes, runs, facts, texts, details]
        if self._adding.acquire(blocking=False):
            first = len(self._columns[0])
            for column, values in zip(self._columns, added, strict=True):
                column += values
            self._places.update(zip(positions, count(first)))
            extras = sum(1 + len(each.get("coordinates", ())) for each in filter(None, details))
            self.size += sum(map(len, texts)) + _BYTES_PER_RECENT * len(events) + _BYTES_PER_DETAIL * extras
            self._adding.release()

    def by_scope(self) -> dict[str, list[int]]:
        """Return the positions that have not been taken."""
        positions, scopes = defaultdict(list), self._columns[3]
        for position, place in self._places.copy().items():
            positions[scopes[place]].append(position)
        return positions

    def take(self, sql: Sql, positions: Sequence[int]) -> Sources | None:
        """Return the sources at these positions if it has most of them, reading the rest from the log."""
        places = list(map(self._places.pop, positions, repeat(None)))
        if (absent := places.count(None)) > min(len(places) // 2, _MOST_ABSENT) or len(places) - absent < 2:
            return None
        columns = map(itemgetter(*[place for place in places if place is not None]), self._columns)
        if not absent:
            return Sources(*columns)
        others = _read(sql, [position for position, place in zip(positions, places, strict=True) if place is None])
        rows = [*zip(*columns, strict=True), *((*row[:2], stamp_of(row[2]), *row[3:]) for row in others)]
        return Sources(*zip(*sorted(rows, key=itemgetter(0)), strict=True))


def batches(sql: Sql, positions: Sequence[int], recent: Recent | None = None) -> Iterator[Sources]:
    """Yield the unerased sources at these positions, which are in order, a segment's worth at a time."""
    for start in range(0, len(positions), MAX_BATCH):
        some = positions[start : start + MAX_BATCH]
        at_hand = recent.take(sql, some) if recent else None
        if at_hand and sum(map(len, at_hand.texts)) < _BATCH_CHARACTERS:
            yield at_hand
            continue
        batch, size = [], 0
        for row in zip(*at_hand, strict=True) if at_hand else _read(sql, some):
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
