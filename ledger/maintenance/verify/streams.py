"""Whether each event follows from its stream's earlier ones. It keeps a few bytes a position, and no content."""

from array import array

from ledger.domain.events import CLAIM_EVENTS, Event, claims, erasures, graph, memories, rights
from ledger.domain.memory import STATE_EVENTS
from ledger.domain.scopes import ROOT
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.roles import Roles

_WRITTEN, _STAGED, _PROPOSED = memories.MemoryWritten.type, memories.MemoryStaged.type, claims.ClaimProposed.type
_REVIEWS = (memories.ProcedureApproved.type, memories.ProcedureRejected.type)


# Each type that can continue a stream, and the type that began that stream.
_CONTINUES = {
    **{kind: kind for kind in (_WRITTEN, graph.RelationRecorded.type, graph.EvidenceRecorded.type)},
    **dict.fromkeys(STATE_EVENTS, _WRITTEN),
    **dict.fromkeys(CLAIM_EVENTS - {_PROPOSED}, _PROPOSED),
    rights.TokenRevoked.type: rights.TokenIssued.type,
}


class Streams:
    def __init__(self, size: int, roles: Roles) -> None:
        self._roles = roles
        self._words: dict[str, str] = {}
        # The scope of each version of evidence, by position. A deletion may erase one alone.
        self._evidence: dict[int, str] = {}
        # All by stream. `_sorts` says whether the latest revision is a correction or a procedure.
        self._types, self._scopes, self._authors, self._sorts = ([""] * (size + 1) for _ in range(4))
        self._versions, self._revisions = (array("q", [0]) * (size + 1) for _ in range(2))

    def check(self, event: Event) -> None:
        self._extend(event)
        kind = event["type"]
        if kind == _WRITTEN:
            self._write(event)
        elif kind == _STAGED and event["facts"].get("correction"):
            self._roles.require(event, "steward")
            self._sorts[event["stream"]] = "correction"
        elif kind in _REVIEWS:
            stream = event["stream"]
            if self._sorts[stream] != "procedural" or self._revisions[stream] != event["facts"]["revision"]:
                raise Fault("it reviews something other than a procedure's current revision")
        elif kind == graph.EvidenceRecorded.type:
            self._evidence[event["position"]] = self._scopes[event["stream"]]
        elif kind in erasures.ERASURES:
            self._erase(event)

    def _extend(self, event: Event) -> None:
        position, stream, kind = event["position"], event["stream"], event["type"]
        if not 0 < stream <= position or event["version"] != self._versions[stream] + 1:
            raise Fault(f"version {event['version']} is not the next of stream {stream}")
        self._versions[stream] += 1
        if stream == position and _CONTINUES.get(kind, kind) == kind:
            # One copy of each word, however many streams hold it.
            shared = self._words.setdefault
            self._types[stream] = shared(kind, kind)
            self._scopes[stream] = shared(event["scope"], event["scope"])
            self._authors[stream] = shared(event["actor"], event["actor"])
        elif self._types[stream] != _CONTINUES.get(kind) or self._scopes[stream] != event["scope"]:
            raise Fault(f"a {kind} in this scope does not belong on stream {stream}")

    def _write(self, event: Event) -> None:
        stream, facts = event["stream"], event["facts"]
        self._revisions[stream] += 1
        if facts["revision"] != self._revisions[stream]:
            raise Fault(f"it makes revision {facts['revision']}, but the next was {self._revisions[stream]}")
        if self._sorts[stream] == "correction":
            self._roles.require(event, "steward")
        sort = "correction" if "correction" in facts else ""
        copied = "staged" not in facts and ("kept" in facts or "copies" in facts)
        if not copied and ((sort and event["version"] == 1) or "staged" in facts or "author" in facts):
            copy = facts.get("staged", 0)
            found = (self._types[copy], self._scopes[copy], self._authors[copy], self._sorts[copy])
            if found != (_STAGED, event["scope"], facts.get("author"), sort):
                raise Fault("it does not match the staged copy that it publishes")
        self._sorts[stream] = "procedural" if facts["layer"] == "procedural" else sort

    def _erase(self, event: Event) -> None:
        kind, scope, streams = event["type"], event["scope"], event["facts"].get("streams", ())
        if kind == erasures.ScopeForgotten.type:
            fits = scope != ROOT
        elif kind == erasures.AccountForgotten.type:
            fits = scope == ROOT and all(self._types[each] in (_PROPOSED, rights.AccountNamed.type) for each in streams)
        elif kind == erasures.StagingDiscarded.type:
            fits = all(self._types[each] == _STAGED and self._scopes[each].startswith(scope) for each in streams)
        else:
            versions = event["facts"]["positions"]
            fits = all(self._scopes[each] == scope for each in streams) and all(
                self._evidence.get(each) == scope for each in versions
            )
            if any(self._guarded(each) for each in streams):
                self._roles.require(event, "steward")
        if not fits:
            raise Fault(f"it erases more than a {kind} in its scope can")

    def _guarded(self, stream: int) -> bool:
        kind = self._types[stream]
        return kind == _PROPOSED or (kind == _WRITTEN and self._sorts[stream] == "correction")
