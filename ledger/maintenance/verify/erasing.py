"""Whether each erasure stayed within its scope, its actor's rights and the legal holds."""

from ledger.domain.events import Event, graph, memories, rights
from ledger.domain.scopes import ROOT
from ledger.log import reading
from ledger.log.sql import Sql
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.policies import Policies
from ledger.maintenance.verify.roles import Roles
from ledger.maintenance.verify.streams import PROPOSED, STAGED, WRITTEN, Streams

# What goes with a deleted entry, whoever wrote it.
_GRAPH = {
    kind.type
    for kind in (
        graph.AboutOpened,
        graph.RequestRecorded,
        graph.DimensionDeclared,
        graph.RelationRecorded,
        graph.EvidenceRecorded,
    )
}


class Erasing:
    def __init__(self, sql: Sql, streams: Streams, roles: Roles, policies: Policies, format_1_through: int) -> None:
        self._sql, self._streams, self._roles, self._policies = sql, streams, roles, policies
        self._format_1_through = format_1_through

    def forget_scope(self, event: Event) -> None:
        _require_fit(event, event["scope"] != ROOT)
        self._policies.require_no_hold(event, {event["scope"]}, below=True)

    def forget_account(self, event: Event) -> None:
        streams, facts = self._streams, event["facts"]
        kinds = {streams.types[each] for each in facts["streams"]}
        _require_fit(event, event["scope"] == ROOT and kinds <= {PROPOSED, rights.AccountNamed.type})
        if self._policies.has_holds:
            erased = reading.envelopes_at(self._sql, [*facts["streams"], *facts["positions"]]).values()
            self._policies.require_no_hold(event, {each["scope"] for each in erased})

    def discard(self, event: Event) -> None:
        streams, dropped = self._streams, event["facts"]["streams"]
        scopes = {streams.scopes[each] for each in dropped}
        kinds = {streams.types[each] for each in dropped}
        _require_fit(event, kinds <= {STAGED} and all(scope.startswith(event["scope"]) for scope in scopes))
        if event["position"] > self._format_1_through and {streams.authors[each] for each in dropped} - {
            event["actor"]
        }:
            self._roles.require(event, "steward")

    def delete(self, event: Event) -> None:
        streams, facts, scope = self._streams, event["facts"], event["scope"]
        alone = list(reading.envelopes_at(self._sql, facts["positions"]).values())
        scopes = {streams.scopes[each] for each in facts["streams"]} | {each["scope"] for each in alone}
        _require_fit(event, scopes <= {scope})
        if not self._roles.holds(event, "steward") and not (
            all(each["type"] in _GRAPH for each in alone)
            and all(self._writer_may_erase(event, each) for each in facts["streams"])
        ):
            self._roles.require(event, "steward")
        self._policies.require_no_hold(event, {scope})
        streams.erased_alone.update(facts["positions"])

    def _writer_may_erase(self, event: Event, stream: int) -> bool:
        streams, kind = self._streams, self._streams.types[stream]
        if kind not in (WRITTEN, STAGED) or (kind == WRITTEN and stream in streams.corrections):
            return kind in _GRAPH
        if event["position"] <= self._format_1_through:
            return True
        if streams.versions[stream] == 1:
            return streams.authors[stream] == event["actor"]
        positions = set(reading.stream_positions(self._sql, stream, limit=streams.versions[stream]))
        return all(
            (each["facts"].get("author") or each["actor"]) == event["actor"]
            for each in reading.envelopes_at(self._sql, positions - streams.erased_alone).values()
            if each["type"] == memories.MemoryWritten.type
        )


def _require_fit(event: Event, fits: bool) -> None:
    if not fits:
        raise Fault(f"it erases more than a {event['type']} in its scope can")
