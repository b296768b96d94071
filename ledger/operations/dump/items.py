"""The items of a dump, made from events."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from ledger.domain.events import GROUND_EVENTS, Event, claims, graph
from ledger.domain.events import memories as memory_events
from ledger.domain.memory import MemoryRow
from ledger.engine.call import Call
from ledger.engine.operation import Model
from projections import graph_queries, memories, names
from projections.event_names import EventNames

KINDS = {
    **dict.fromkeys(GROUND_EVENTS, "review"),
    memory_events.MemoryWritten.type: "revision",
    memory_events.MemoryStaged.type: "staged",
    memory_events.MessageAppended.type: "message",
    memory_events.ProcedureApproved.type: "review",
    memory_events.ReceiptIssued.type: "recall",
    claims.ClaimProposed.type: "claim",
    claims.StanceNamed.type: "review",
    graph.RequestRecorded.type: "request",
    graph.DimensionDeclared.type: "dimension",
    graph.RelationRecorded.type: "relation",
    graph.EvidenceRecorded.type: "evidence",
}
SENT_UPWARD = [
    kind.type
    for kind in (claims.ClaimProposed, claims.ClaimChallenged, claims.ChallengeWithdrawn, claims.ClaimRetracted)
]
_SHOWN_FACTS = ("revision", "layer", "bucket", "correction", "semantic_class", "challenge", "operation")


class Held(Model):
    """One thing that the ledger holds."""

    kind: str = Field(description=f"One of {', '.join(sorted({*KINDS.values(), 'descendant'}))}.")
    type: str = Field(description="The type of its event.")
    position: int
    time: str
    scope: str | None = Field(description="Null for another tenant's scope.")
    id: str | None = Field(default=None, description="The memory, claim, dimension or evidence that it is about.")
    status: str | None = Field(default=None, description="That memory's or claim's status today.")
    current: bool = Field(default=True, description="False if it was replaced, published or taken back.")
    author: str | None = None
    run: str | None = None
    content: dict[str, Any] = Field(default_factory=dict, description="Its fields, in the shape that a write takes.")


class Describer:
    def __init__(self, call: Call, events: Sequence[Event]) -> None:
        self._call, self._events = call, events
        sql, streams = call.sql, {event["stream"] for event in events}
        for facts in (event["facts"] for event in events):
            streams.update(facts.get(name, 0) for name in ("about", "source", "target"))
            streams.update(
                facts.get("supports", ()), (each[0] for name in ("items", "sources") for each in facts.get(name, ()))
            )
        self._rows = memories.by_streams(sql, streams)
        labels = sql.rows(
            "SELECT position, label FROM content WHERE position IN [?]", [list(streams - self._rows.keys())]
        )
        nodes = graph_queries.nodes(sql, "stream IN [?]", [list(streams)])
        self._ids = (
            dict(labels)
            | {each.stream: each.id for each in nodes}
            | {row.stream: row.id for row in self._rows.values()}
        )
        self._paths = names.scope_names(sql, {row.scope for row in self._rows.values()})
        self._named = EventNames(sql, events)
        positions = [event["position"] for event in events]
        self._current = {row.written for row in self._rows.values()} | {node.since for node in nodes}
        self._current.update(link.since for link in graph_queries.links(sql, "since IN [?]", [positions]))
        self._current.update(
            sql.column("SELECT stream FROM staged WHERE stream IN [?] AND published + 0 = 0", [positions])
        )
        self._current.update(
            sql.column("SELECT position FROM messages WHERE position IN [?] AND until > ?", [positions, call.head])
        )

    def items(self) -> list[Held]:
        return [self._item(event) for event in self._events]

    def _item(self, event: Event) -> Held:
        call, kind, row = self._call, KINDS[event["type"]], self._rows.get(event["stream"])
        item = Held(kind=kind, type=event["type"], position=event["position"], time=event["time"], scope=None)
        inside, above = event["scope"].startswith(call.scope), call.scope.startswith(event["scope"])
        if inside or above:
            item.scope = self._named.scope(event)
        if kind == "revision" and not inside:
            item.kind = "descendant"
            if not (row and above and call.may_read(row)):
                return item
        if inside or event["type"] in SENT_UPWARD:
            item.author = self._named.account(event, event["facts"].get("author", event["actor"]))
            item.run = self._named.run(event)
        item.content = {"text": event["content"]["text"]} if item.kind == "descendant" else self._content(event)
        item.id, item.status = (row.id, row.status_at(call.now)) if row else (item.content.get("id"), None)
        item.current = kind in ("review", "recall", "request") or event["position"] in self._current
        return item

    def _content(self, event: Event) -> dict[str, Any]:
        facts, content = event["facts"], event["content"] or {}
        content = content["memory"] | {"batch": content["batch"]} if "memory" in content else content
        fields: dict[str, Any] = content | {name: facts[name] for name in _SHOWN_FACTS if name in facts}
        for name, fact in (("about", "about"), ("from", "source"), ("to", "target")):
            if fact in facts:
                fields.setdefault(name, self._ids.get(facts[fact]))
        if "supports" in facts:
            fields["supports"] = [self._rows[entry].id for entry in facts["supports"] if entry in self._rows]
        for name, fact in (("derived_from", "sources"), ("items", "items")):
            if fact in facts:
                named = [(self._rows.get(stream), revision) for stream, revision, *_ in facts[fact]]
                fields[name] = [
                    {"scope": self._paths[row.scope], "id": row.id, "revision": revision}
                    for row, revision in named
                    if row and self._may_name(row)
                ]
        return fields

    def _may_name(self, row: MemoryRow) -> bool:
        call = self._call
        return row.scope.startswith(call.scope) or (call.scope.startswith(row.scope) and row.visible_at(call.now))
