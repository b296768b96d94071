"""A memory's two graphs: its evidence and relations, and its sources and descendants."""

from contextlib import suppress
from itertools import pairwise, product
from typing import NamedTuple

from ledger.domain.errors import Forbidden, NotFound
from ledger.doors.console.legibility import distinct
from ledger.doors.console.rendering import is_web_address
from ledger.doors.console.visit import Visit
from ledger.operations.records.graph import Inspection
from ledger.operations.repair.lineage import Relative
from ledger.operations.stewardship.cases import Case
from ledger.operations.views import MemoryView

MOST_A_SIDE = 8
DEEPEST = 3
MOST_LISTED = 200


class Node(NamedTuple):
    sort: str
    """`evidence`, `challenge`, `relation`, `succession`, `lineage`, or the memory `itself`."""
    edge: str
    name: str
    text: str = ""
    url: str | None = None
    status: str = ""


class Graph(NamedTuple):
    inward: list[Node]
    outward: list[Node]
    left_out: int

    @property
    def inward_links(self) -> list[tuple[int, int, str]]:
        return [(row, 0, node.sort) for row, node in enumerate(self.inward)]

    @property
    def outward_links(self) -> list[tuple[int, int, str]]:
        return [(0, row, node.sort) for row, node in enumerate(self.outward)]


def _resolved(visit: Visit, record: MemoryView, node: Node) -> Node:
    """Link a node to its memory. A relation may also end at an about, a dimension or evidence, which have no page."""
    if node.sort not in ("relation", "succession"):
        return node
    try:
        other = visit.read("get_record", scope=record.scope, id=node.name).record
    except NotFound:
        return node
    # Under one about a name means one thing. An entry of another about, or a plain memory, only shares the id.
    if node.sort == "relation" and other.about != record.about:
        return node
    edge = "replaced" if other.superseded_by == record.id else node.edge
    return node._replace(edge=edge, text=other.text, url=visit.memory_url(other.scope, other.id))


def neighbourhood(visit: Visit, seen: Inspection, case: Case) -> Graph | None:
    """Put what bears on a memory to its left, and what it bears on to its right. None if there is nothing."""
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


class Column(NamedTuple):
    """The memories at one distance from the page's own. Each link is (row in the column before, row in this one)."""

    nodes: list[Node]
    links: list[tuple[int, int]]


class Lineage(NamedTuple):
    columns: list[Column]
    """From the furthest sources, through the memory itself, to the furthest descendants."""
    sources: list[Relative]
    descendants: list[Relative]
    left_out: bool
    cut_short: bool
    """Whether there are more than the lists hold."""


def _levels(relatives: list[Relative]) -> list[list[Relative]]:
    """Take the first few relatives at each depth, nearest first."""
    depths = ([each for each in relatives if each.depth == depth] for depth in range(1, DEEPEST + 1))
    return [level[:MOST_A_SIDE] for level in depths if level]


def _links(left: list[Relative], right: list[Relative]) -> list[tuple[int, int]]:
    pairs = product(enumerate(left), enumerate(right))
    return [(row, to) for (row, one), (to, other) in pairs if one.stream in other.via or other.stream in one.via]


def lineage(visit: Visit, record: MemoryView) -> Lineage | None:
    """Lay out what a memory was derived from, and what was derived from it. None if there is nothing."""
    up, down = (
        visit.read("lineage", scope=record.scope, id=record.id, direction=direction, limit=MOST_LISTED)
        for direction in ("sources", "descendants")
    )
    if not up.items and not down.items:
        return None
    itself = Relative(
        scope=record.scope, id=record.id, status=record.status, depth=0, stream=record.stream or 0, via=[]
    )
    levels = [*reversed(_levels(up.items)), [itself], *_levels(down.items)]

    def node(each: Relative) -> Node:
        edge = each.status + ("" if each.scope == record.scope else f" in {distinct(each.scope, 40)}")
        if each is itself:
            return Node("itself", edge, each.id, record.text, status=each.status)
        # A staged copy has no page, and the past of a scope above is for its own stewards.
        with suppress(NotFound, Forbidden):
            text = visit.read("get_record", scope=each.scope, id=each.id).record.text
            return Node("lineage", edge, each.id, text, visit.memory_url(each.scope, each.id), each.status)
        return Node("lineage", edge, each.id, status=each.status)

    columns = [Column(list(map(node, level)), _links(before, level)) for before, level in pairwise([[], *levels])]
    left_out = sum(map(len, levels)) - 1 < len(up.items) + len(down.items)
    return Lineage(columns, up.items, down.items, left_out, bool(up.next_cursor or down.next_cursor))
