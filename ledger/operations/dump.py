"""A person's own copy: all that is held about a scope or an account, and nothing of any other tenant."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from ledger.domain.events import GROUND_EVENTS, Event, claims, graph
from ledger.domain.events import memories as memory_events
from ledger.domain.fields import Account
from ledger.domain.memory import MemoryRow
from ledger.domain.scopes import subtree
from ledger.engine.call import Call
from ledger.engine.erasure import purges
from ledger.engine.erasure.purging import raise_if_purging
from ledger.engine.methods import method
from ledger.engine.operation import Model
from ledger.engine.paging import Listing, Page
from ledger.log import finding, reading
from ledger.operations.audit.events import accounts_called
from ledger.operations.ties import logged_from
from projections import graph_queries, lineage, memories, names, rights, staging
from projections.event_names import EventNames

_KINDS = {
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
_SENT_UPWARD = [
    kind.type
    for kind in (claims.ClaimProposed, claims.ClaimChallenged, claims.ChallengeWithdrawn, claims.ClaimRetracted)
]


class Held(Model):
    """One thing that the ledger holds."""

    kind: str = Field(description=f"One of {', '.join(sorted({*_KINDS.values(), 'descendant'}))}.")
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


class DumpPage(Page):
    items: list[Held] = Field(description="A page may be short, or empty, before the last.")


class Dump(Listing):
    """List all that is held here and below, what came from it elsewhere, and when it was recalled."""

    needs = "steward"
    example = {"scope": "acme/alice"}

    account: Account | None = Field(default=None, description="Instead, all that this account did here and below.")

    def read(self, call: Call) -> DumpPage:
        sql = call.sql
        raise_if_purging(purges.under_way(sql))
        elsewhere, after = self.resume(0, 0)
        wanted = finding.Selection(
            call.scope, list(_KINDS), accounts_called(call, self.account) if self.account else None
        )
        found = [] if elsewhere else [(0, position) for position in self._here(call, wanted, after)]
        if len(found) <= self.limit and not self.account:
            found += [(1, position) for position in _elsewhere(call) if position > after * elsewhere]
        page, cursor = self.cut(found, lambda key: key)
        positions = purges.light_enough(sql, [position for _, position in page])
        if len(positions) < len(page):
            cursor = self.cursor_after(page[len(positions) - 1])
        events = reading.events_at(sql, positions)
        held = [events[at] for at in positions if events[at]["content"] or events[at]["commitment"] is None]
        return DumpPage(position=call.position, items=_Describer(call, held, wanted).items(), next_cursor=cursor)

    def _here(self, call: Call, wanted: finding.Selection, after: int) -> list[int]:
        found = finding.find(call.sql, wanted, after, call.head, self.limit + 1)
        if wanted.actors:
            found += staging.published_for(call.sql, wanted, after, call.head, self.limit + 1, newest_first=False)
        return sorted(set(found))[: self.limit + 1]


def _elsewhere(call: Call) -> list[int]:
    """What came from the subtree and lies outside it: proposals, descendants, and receipts that name its memories."""
    sql = call.sql
    found = set(logged_from(call, rights.accounts_only_under(sql, call.scope), _SENT_UPWARD))
    sources = {edge.source for edge in lineage.naming_from_outside(sql, call.scope)}
    descendants = memories.by_streams(sql, set[int]().union(*lineage.descendants(sql, sources))).values()
    found.update(row.written for row in descendants if not row.scope.startswith(call.scope))
    shown = (
        "SELECT position FROM exposures WHERE stream IN (SELECT stream FROM memories WHERE scope >= ? AND scope < ?)"
    )
    outside = f"SELECT position FROM events WHERE position IN ({shown}) AND NOT (scope >= ? AND scope < ?)"
    return sorted(found.union(sql.column(outside, subtree(call.scope) * 2)))


class _Describer:
    def __init__(self, call: Call, events: Sequence[Event], wanted: finding.Selection) -> None:
        self._call, self._events, self._wanted = call, events, wanted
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
        return [self._item(event) for event in self._events if self._is_its_own(event)]

    def _is_its_own(self, event: Event) -> bool:
        """In an account's dump, a revision that it only published or copied is another's."""
        return not self._wanted.actors or event["facts"].get("author", event["actor"]) in self._wanted.actors

    def _item(self, event: Event) -> Held:
        call, kind, row = self._call, _KINDS[event["type"]], self._rows.get(event["stream"])
        item = Held(kind=kind, type=event["type"], position=event["position"], time=event["time"], scope=None)
        inside, above = event["scope"].startswith(call.scope), call.scope.startswith(event["scope"])
        if inside or above:
            item.scope = self._named.scope(event)
        if kind == "revision" and not inside:
            item.kind = "descendant"
            if not (row and above and call.may_read(row)):
                return item
        if inside or event["type"] in _SENT_UPWARD:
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


_SHOWN_FACTS = ("revision", "layer", "bucket", "correction", "semantic_class", "challenge", "operation")


class DumpMethods:
    dump = method(Dump)
