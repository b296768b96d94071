"""Which revisions and staged copies name which sources."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import orjson

from ledger.domain.events import Event
from ledger.domain.events.erasures import STREAM_ERASURES, ScopeForgotten
from ledger.domain.scopes import subtree
from ledger.log.sql import Row, Sql
from projections.base import Projection, Rows, Table, on
from projections.memories import memories_at

NO_TEXT = 0
"""The `text` of an edge whose source has fallen for good."""


class Edge(NamedTuple):
    """The revision or staged copy at `position` names a `revision` of the `source`, which then had that `text`."""

    position: int
    source: int
    stream: int
    scope: str
    revision: int
    text: int


class Lineage(Projection):
    name = "lineage"
    holds_content = False
    tables = (
        Table(
            "ledger_sources",
            "position INTEGER, source INTEGER, stream INTEGER, scope TEXT, revision INTEGER, text INTEGER, "
            "PRIMARY KEY (position, source)",
            ("(source)",),
            clustered=True,
        ),
        # One row for each event that has sources, so that an erasure finds the event by stream or scope.
        Table("ledger_derived", "position INTEGER PRIMARY KEY, stream INTEGER, scope TEXT", ("(stream)", "(scope)")),
    )

    def fold(self, events: Sequence[Event], rows: Rows) -> None:
        handlers = self._handlers
        for event in events:
            if "sources" in event["facts"] and event["content"]:
                place = (event["stream"], event["scope"])
                rows.add("ledger_derived", (event["position"], *place))
                for source, revision, text in event["facts"]["sources"]:
                    rows.add("ledger_sources", (event["position"], source, *place, revision, text))
            elif handler := handlers.get(event["type"]):
                handler(self, event, rows)

    @on(*STREAM_ERASURES)
    def erase_streams(self, event: Event, rows: Rows) -> None:
        facts = event["facts"]
        _delete(rows, "stream IN [?]", [facts["streams"]])
        if "revised" in facts:
            _delete(rows, "position IN [?]", [facts["positions"]])
        if "released" in facts:
            released = [facts["released"], facts["memory"]]
            rows.execute("DELETE FROM {ledger_sources} WHERE position IN [?] AND source + 0 = ?", released)
        if "withheld" in facts:
            withheld = [NO_TEXT, facts["withheld"], facts["revised"]]
            rows.execute("UPDATE {ledger_sources} SET text = ? WHERE position IN [?] AND source + 0 IN [?]", withheld)

    @on(ScopeForgotten)
    def forget(self, event: Event, rows: Rows) -> None:
        _delete(rows, "scope >= ? AND scope < ?", subtree(event["scope"]))


def _delete(rows: Rows, where: str, values: Sequence[object]) -> None:
    if gone := rows.select(f"DELETE FROM {{ledger_derived}} WHERE {where} RETURNING position", values):
        rows.execute("DELETE FROM {ledger_sources} WHERE position IN [?]", [[position for (position,) in gone]])


def _edges(sql: Sql, where: str, *values: object) -> list[Edge]:
    return list(
        map(Edge._make, sql.rows(f"SELECT {', '.join(Edge._fields)} FROM ledger_sources s WHERE {where}", values))
    )


def sources_at(sql: Sql, positions: Collection[int]) -> dict[int, list[Edge]]:
    """By position, the sources that a revision or staged copy has not lost. An erased one that fell is among them."""
    found = defaultdict(list)
    for edge in _edges(sql, "position IN [?]", list(positions)) if positions else ():
        found[edge.position].append(edge)
    return found


def naming(sql: Sql, sources: Collection[int]) -> list[Edge]:
    """The edges to these sources from every revision and staged copy, past or present."""
    return _edges(sql, "source IN [?]", list(sources))


def naming_from_outside(sql: Sql, scope: str) -> list[Edge]:
    """As `naming`, for the edges that lead into a subtree from outside it, even to a memory already deleted."""
    if sql.row("SELECT 1 FROM ledger_derived WHERE scope < ? OR scope >= ? LIMIT 1", subtree(scope)) is None:
        return []
    inside = (
        "SELECT position FROM envelopes WHERE header IN (SELECT header FROM headers WHERE scope >= ? AND scope < ?)"
    )
    return _edges(sql, f"source IN ({inside}) AND NOT (scope >= ? AND scope < ?)", *subtree(scope) * 2)


def children(sql: Sql, sources: Collection[int], as_of: int | None = None) -> list[Edge]:
    """The edges to these sources from current revisions."""
    current = f"(SELECT written FROM {memories_at(as_of)} m WHERE m.stream = s.stream) = s.position"
    return _edges(sql, f"source IN [?] AND {current}", list(sources))


def _staged_children(sql: Sql, sources: Collection[int]) -> list[Row]:
    """(source, stream) for each waiting copy that names one: its memory's stream, or else its id's first copy."""
    same_id = "o.scope = w.scope AND o.key = w.key"
    stream = (
        f"coalesce((SELECT stream FROM memories o WHERE {same_id}), (SELECT min(stream) FROM staged o WHERE {same_id}))"
    )
    waiting = f"(SELECT {stream} FROM staged w WHERE w.stream = s.position AND w.published + 0 = 0)"
    found = sql.rows(f"SELECT source, {waiting} FROM ledger_sources s WHERE source IN [?]", [list(sources)])
    return [row for row in found if row[1]]


def descendants(sql: Sql, streams: Collection[int], as_of: int | None = None) -> Iterator[dict[int, set[int]]]:
    """Level by level and each once, the streams that descend from these, each with its sources on the level before."""
    seen, nearer = set(streams), streams
    while nearer:
        links = [(edge.source, edge.stream) for edge in children(sql, nearer, as_of)]
        level = defaultdict(set)
        for source, stream in links + (_staged_children(sql, nearer) if as_of is None else []):
            if stream not in seen:
                level[stream].add(source)
        seen.update(level)
        yield level
        nearer = level


def count_descendants(sql: Sql, streams: Collection[int], outside: str | None = None) -> int:
    """How many descend from these memories: all, or those outside a subtree."""
    found = list(set[int]().union(*descendants(sql, streams)))
    if outside is None or not found:
        return len(found)
    query = "SELECT count(*) FROM events WHERE position IN [?] AND NOT (scope >= ? AND scope < ?)"
    return int(sql.value(query, [found, *subtree(outside)]))


def involved(sql: Sql, streams: Collection[int]) -> set[int]:
    """Those of the memories that have ever had, or been, a source."""
    query = f"""SELECT number FROM {sql.pairs} w
        WHERE (SELECT 1 FROM ledger_sources WHERE source = w.number LIMIT 1) = 1
        OR (SELECT 1 FROM ledger_derived WHERE stream = w.number LIMIT 1) = 1"""
    return set(sql.column(query, [orjson.dumps({"streams": list(streams)}).decode()]) if streams else ())
