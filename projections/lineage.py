"""Which revisions and staged copies name which sources, and which claims cite which memories."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ledger.domain.events import Event
from ledger.domain.events.claims import ClaimProposed
from ledger.domain.events.erasures import STREAM_ERASURES, ScopeForgotten
from ledger.domain.scopes import subtree
from ledger.log.sql import Sql
from projections.base import Projection, Rows, Table, on
from projections.memories import memories_at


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
        Table(
            "ledger_cited",
            "stream INTEGER, memory INTEGER, scope TEXT, PRIMARY KEY (stream, memory)",
            ("(scope)",),
            clustered=True,
        ),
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

    @on(ClaimProposed)
    def cite(self, event: Event, rows: Rows) -> None:
        for memory in event["facts"].get("evidence", ()):
            rows.add("ledger_cited", (event["stream"], memory, event["scope"]))

    @on(*STREAM_ERASURES)
    def erase_streams(self, event: Event, rows: Rows) -> None:
        facts = event["facts"]
        _delete(rows, "stream IN [?]", [facts["streams"]])
        rows.execute("DELETE FROM {ledger_cited} WHERE stream IN [?]", [facts["streams"]])
        if "revised" in facts:
            _delete(rows, "position IN [?]", [facts["positions"]])
        if "released" in facts:
            released = [facts["released"], facts["memory"]]
            rows.execute("DELETE FROM {ledger_sources} WHERE position IN [?] AND source + 0 = ?", released)

    @on(ScopeForgotten)
    def forget(self, event: Event, rows: Rows) -> None:
        _delete(rows, "scope >= ? AND scope < ?", subtree(event["scope"]))
        rows.execute("DELETE FROM {ledger_cited} WHERE scope >= ? AND scope < ?", subtree(event["scope"]))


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
    """As `naming`, for the edges that lead into a subtree from outside it."""
    inside = "SELECT stream FROM memories WHERE scope >= ? AND scope < ?"
    return _edges(sql, f"source IN ({inside}) AND NOT (scope >= ? AND scope < ?)", *subtree(scope) * 2)


def children(sql: Sql, sources: Collection[int], as_of: int | None = None) -> list[Edge]:
    """The edges to these sources from current revisions."""
    current = f"(SELECT written FROM {memories_at(as_of)} m WHERE m.stream = s.stream) = s.position"
    return _edges(sql, f"source IN [?] AND {current}", list(sources))


def staged_children(sql: Sql, sources: Collection[int]) -> dict[int, int | None]:
    """The waiting copies that name these sources, each with the stream of the memory that it would revise."""
    revised = "(SELECT m.stream FROM memories m WHERE m.scope = w.scope AND m.key = w.key)"
    naming_them = "SELECT position FROM ledger_sources WHERE source IN [?]"
    query = f"SELECT stream, {revised} FROM staged w WHERE stream IN ({naming_them}) AND published + 0 = 0"
    return dict(sql.rows(query, [list(sources)]))


def descendants(sql: Sql, stream: int, as_of: int | None = None) -> Iterator[tuple[set[int], set[int]]]:
    """Level by level, each once: the memories that descend from one, and the staged copies of ids not yet written."""
    seen, level = {stream}, {stream}
    while level:
        staged = staged_children(sql, level) if as_of is None else {}
        level = ({edge.stream for edge in children(sql, level, as_of)} | set(filter(None, staged.values()))) - seen
        unwritten = {copy for copy, memory in staged.items() if memory is None} - seen
        seen |= level | unwritten
        yield level, unwritten


def is_involved(sql: Sql, streams: list[int]) -> bool:
    """Whether any of these memories has ever had, or been, a source."""
    query = """SELECT 1 WHERE EXISTS (SELECT 1 FROM ledger_sources WHERE source IN [?])
        OR EXISTS (SELECT 1 FROM ledger_derived WHERE stream IN [?])"""
    return sql.row(query, [streams, streams]) is not None
