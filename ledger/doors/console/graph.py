"""A memory's neighbourhood: what bears on it to the left, and what it bears on to the right."""

from typing import NamedTuple

from ledger.domain.errors import NotFound
from ledger.doors.console.rendering import is_web_address
from ledger.doors.console.visit import Visit
from ledger.operations.records.graph import Inspection
from ledger.operations.stewardship.inbox import Case
from ledger.operations.views import MemoryView

MOST_A_SIDE = 8


class Node(NamedTuple):
    sort: str
    """`evidence`, `challenge`, `relation` or `succession`."""
    edge: str
    name: str
    text: str = ""
    url: str | None = None


class Graph(NamedTuple):
    inward: list[Node]
    outward: list[Node]
    left_out: int


def _resolved(visit: Visit, record: MemoryView, node: Node) -> Node:
    """A relation may end at an about, a dimension or evidence, which have no page."""
    if node.sort not in ("relation", "succession"):
        return node
    try:
        other = visit.ledger.get_record(record.scope, id=node.name, as_of=visit.at).record
    except NotFound:
        return node
    edge = "replaced" if other.superseded_by == record.id else node.edge
    return node._replace(edge=edge, text=other.text, url=visit.memory_url(other.scope, other.id))


def neighbourhood(visit: Visit, seen: Inspection, case: Case) -> Graph | None:
    """None for a memory that stands alone."""
    record = seen.record
    inward = [Node("succession", "supersedes", record.superseded_by)] if record.superseded_by else []
    inward += [
        Node("challenge", "disputes", f"Challenge {each.challenge} by {each.author}", each.ground or "")
        for each in case.challenges
    ]
    inward += [
        Node(
            "evidence",
            "supports",
            ref["ref"],
            ref["digest"],
            ref["ref"] if ref["kind"] == "url" and is_web_address(ref["ref"]) else None,
        )
        for ref in record.evidence_refs
    ]
    inward += [Node("evidence", "supports", each.id, each.text) for each in seen.evidence]
    inward += [Node("relation", each.rel, each.from_) for each in seen.relations if each.from_ != record.id]
    outward = [Node("succession", "asks to replace", id) for id in record.supersedes]
    outward += [Node("relation", each.rel, each.to) for each in seen.relations if each.from_ == record.id]
    if not inward and not outward:
        return None
    left, right = ([_resolved(visit, record, node) for node in side[:MOST_A_SIDE]] for side in (inward, outward))
    return Graph(left, right, len(inward) + len(outward) - len(left) - len(right))
