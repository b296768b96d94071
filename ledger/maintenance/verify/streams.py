"""Whether each event follows from its stream's earlier ones. It keeps a few bytes a position, and no content."""

from array import array
from sys import intern

from ledger.domain.events import CLAIM_EVENTS, Event, claims, graph, memories, repairs, rights
from ledger.domain.history import SORTS
from ledger.domain.memory import STATE_EVENTS
from ledger.maintenance.verify.fault import Fault

WRITTEN, STAGED, PROPOSED = memories.MemoryWritten.type, memories.MemoryStaged.type, claims.ClaimProposed.type
REASSESSMENTS = (repairs.WritesVoided.type, repairs.WritesRestored.type)

# Each type that can continue a stream, and the type that began that stream.
_CONTINUES = {
    **{kind: kind for kind in (graph.RelationRecorded.type, graph.EvidenceRecorded.type)},
    **dict.fromkeys(STATE_EVENTS, WRITTEN),
    **dict.fromkeys(CLAIM_EVENTS - {PROPOSED}, PROPOSED),
    rights.TokenRevoked.type: rights.TokenIssued.type,
    repairs.RevertUndone.type: repairs.RevertMade.type,
}
_BEGINS_SORT = {sort: kind for kind, sort in SORTS.items()}


class Streams:
    """What is known of each stream so far. The lists are indexed by stream."""

    def __init__(self, size: int) -> None:
        self.types, self.scopes = [""] * (size + 1), [""] * (size + 1)
        self.authors = [""] * (size + 1)
        """The author of a memory's current revision, or else the actor of the first event."""
        self.corrections, self.procedures = set[int](), set[int]()
        """The streams whose current revision, or staged copy, is a correction or a procedure."""
        self.versions, self.revisions = (array("q", [0]) * (size + 1) for _ in range(2))
        self.erased_alone: set[int] = set()
        """The positions that have been erased so far without the rest of their streams."""

    def begin_memory(self, stream: int, scope: str, author: str) -> None:
        """Notes the first revision of an ordinary memory."""
        self.types[stream], self.scopes[stream], self.authors[stream] = WRITTEN, scope, author
        self.versions[stream] = self.revisions[stream] = 1

    def extend(self, event: Event) -> None:
        position, stream, kind = event["position"], event["stream"], event["type"]
        if not 0 < stream <= position or event["version"] != self.versions[stream] + 1:
            raise Fault(f"version {event['version']} is not the next of stream {stream}")
        self.versions[stream] += 1
        first = _BEGINS_SORT[event["facts"]["sort"]] if kind in REASSESSMENTS else _CONTINUES.get(kind)
        if stream == position and first in (None, kind):
            self.types[stream] = intern(kind)
            self.scopes[stream] = intern(event["scope"])
            self.authors[stream] = intern(event["actor"])
        elif self.types[stream] != first or self.scopes[stream] != event["scope"]:
            raise Fault(f"a {kind} in this scope does not belong on stream {stream}")
