"""Reading what record requests built."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from ledger.domain.errors import Invalid
from ledger.domain.fields import ANY_CASE, Flag, Moment, Name
from ledger.domain.times import instant
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Model, Result
from ledger.engine.paging import Listing
from ledger.log import reading
from ledger.operations.inventory import ReadById
from ledger.operations.views import MemoryPage, RecordResult, views
from projections import graph_queries, memories
from projections.graph_queries import Link, Node

_ABOUT_HELP = "The subject that the entries are filed under."


class RelationView(Model):
    model_config = ConfigDict(validate_by_name=True)

    from_: str = Field(validation_alias="from", serialization_alias="from")
    to: str
    rel: str
    semantic_class: str
    why: str | None
    confidence: str | None
    sequence: int | None


class EvidenceView(Model):
    id: str
    supports: list[str]
    text: str
    source: str | None
    time: str | None
    metadata: dict[str, str]


class ProvenanceView(Model):
    source_kind: str
    source_agent: str
    observed_at: str
    correlation_id: str | None
    causation_id: str | None


def _entry_ids(call: Call, streams: list[int]) -> dict[int, str]:
    return {
        stream: row.id
        for stream, row in memories.by_streams(call.sql, streams, call.as_of).items()
        if call.may_see(row)
    }


def _evidence_views(call: Call, nodes: Sequence[Node]) -> list[EvidenceView]:
    events = reading.events_at(call.sql, [node.since for node in nodes]).values()
    ids = _entry_ids(call, list({entry for event in events for entry in event["facts"]["supports"]}))
    return [
        EvidenceView(supports=[ids[entry] for entry in event["facts"]["supports"] if entry in ids], **event["content"])
        for event in events
    ]


def _relation_views(call: Call, links: Sequence[Link]) -> list[RelationView]:
    """Those whose ends the caller may see. Above its subtree, evidence counts only if it supports something visible."""
    ends = list({end for link in links for end in (link.source, link.target)})
    nodes = graph_queries.nodes(call.sql, "stream IN [?]", [ends], call.position)
    if not call.holds("reader"):
        nodes = [node for node in nodes if node.sort != "evidence" or _evidence_views(call, [node])[0].supports]
    ids = _entry_ids(call, ends) | {node.stream: node.id for node in nodes}
    events = reading.events_at(call.sql, [link.since for link in links])
    return [
        RelationView(
            from_=ids[link.source],
            to=ids[link.target],
            semantic_class=events[link.since]["facts"]["semantic_class"],
            **events[link.since]["content"],
        )
        for link in links
        if link.source in ids and link.target in ids
    ]


class Inspection(RecordResult):
    provenance: ProvenanceView | None
    evidence: list[EvidenceView]
    relations: list[RelationView]


class Inspect(ReadById):
    """Read one memory with its provenance, its evidence, and its relations in and out."""

    example = {"scope": "acme", "id": "disk"}

    def read(self, call: Call) -> Inspection:
        row = call.find(self.id)
        request = reading.envelopes_at(call.sql, [row.written])[row.written]["facts"].get("request", 0)
        shown = request and call.holds("reader")
        evidence = _evidence_views(call, graph_queries.evidence_for(call.sql, row.stream, call.position))
        relations = _relation_views(call, graph_queries.links_touching(call.sql, [row.stream], call.position))
        return Inspection(
            position=call.position,
            record=views(call, [row])[0],
            provenance=reading.content_at(call.sql, [request]).get(request, {}).get("provenance") if shown else None,
            evidence=sorted(evidence, key=lambda each: each.id),
            relations=sorted(relations, key=lambda each: (each.from_, each.to, each.rel)),
        )


class Timeline(Listing, HistoricalRead):
    """List a dimension's visible entries along one axis."""

    example = {"scope": "acme", "about": "incident:7", "dimension": "night"}

    about: Name = Field(description=_ABOUT_HELP)
    dimension: Name = Field(description="The dimension's id.")
    order: Annotated[Literal["time", "sequence", "rank"], ANY_CASE] = Field(default="time", description="The axis.")
    after: Moment | None = Field(default=None, description="Only after this time, sequence or rank.")
    before: Moment | None = Field(default=None, description="Only before this time, sequence or rank.")
    reverse: Flag = Field(default=False, description="Descending.")

    def check(self) -> None:
        for field, bound in (("after", self.after), ("before", self.before)):
            if bound is not None and isinstance(bound, int) == (self.order == "time"):
                raise Invalid(
                    f"should be {'an RFC 3339 time' if self.order == 'time' else 'a whole number'} for this order",
                    field,
                )

    def read(self, call: Call) -> MemoryPage:
        resume = None if self.cursor is None else self.resume("" if self.order == "time" else 0, "")
        about = graph_queries.about_stream(call.sql, call.scope, self.about, call.position)
        nodes = graph_queries.nodes_by_id(call.sql, call.scope, about, [self.dimension], call.position) if about else {}
        if not nodes:
            return MemoryPage(position=call.position, items=[], next_cursor=None)
        after, before = (instant(bound) if isinstance(bound, str) else bound for bound in (self.after, self.before))
        found = graph_queries.timeline(
            call.sql,
            nodes[self.dimension].stream,
            self.order,
            after=after,
            before=before,
            resume=resume,
            reverse=self.reverse,
            limit=self.limit + 1,
            as_of=call.as_of,
            now=call.now,
        )
        places, cursor = self.cut(found, lambda place: place[:2])
        rows = memories.by_streams(call.sql, [stream for *_, stream in places], call.as_of)
        return MemoryPage(
            position=call.position, items=views(call, [rows[place[2]] for place in places]), next_cursor=cursor
        )


class Route(Result):
    path: list[RelationView] | None


class Trace(HistoricalRead):
    """Find a shortest chain of relations from one thing under an about to another."""

    example = {"scope": "acme", "about": "incident:7", "from": "disk", "to": "outage"}

    about: Name = Field(description=_ABOUT_HELP)
    from_: Name = Field(validation_alias="from", serialization_alias="from", description="Where the chain starts.")
    to: Name = Field(description="Where it ends.")

    def read(self, call: Call) -> Route:
        about = graph_queries.about_stream(call.sql, call.scope, self.about, call.position)
        start, goal = (self._stream(call, about, id) if about else None for id in (self.from_, self.to))
        route = _shortest_route(call, start, goal) if start and goal else None
        return Route(position=call.position, path=None if route is None else _relation_views(call, route))

    def _stream(self, call: Call, about: int, id: str) -> int | None:
        if id == self.about:
            return about
        if (row := call.memory(id)) and row.about == about:
            return row.stream
        node = graph_queries.nodes_by_id(call.sql, call.scope, about, [id], call.position).get(id)
        return node.stream if node else None


def _shortest_route(call: Call, start: int, goal: int) -> list[Link] | None:
    """Breadth first. Among equally short routes, the relations recorded earliest win."""
    reached_by: dict[int, Link | None] = {start: None}
    frontier = [start]
    while frontier and goal not in reached_by:
        onward, frontier = graph_queries.links(call.sql, "source IN [?]", [frontier], call.position), []
        for link in _leading_somewhere(call, onward):
            if link.target not in reached_by:
                reached_by[link.target] = link
                frontier.append(link.target)
    if goal not in reached_by:
        return None
    route = []
    while step := reached_by[goal]:
        route.append(step)
        goal = step.source
    return route[::-1]


def _leading_somewhere(call: Call, links: list[Link]) -> list[Link]:
    """A relation may lead to evidence that was taken back or, in the past, to a version since erased."""
    targets = list({link.target for link in links})
    left = {node.stream for node in graph_queries.nodes(call.sql, "stream IN [?]", [targets], call.position)}
    left.update(memories.by_streams(call.sql, targets, call.as_of))
    return [link for link in links if link.target in left]


class GraphMethods:
    inspect = method(Inspect)
    timeline = method(Timeline)
    trace = method(Trace)
