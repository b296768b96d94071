"""Working out all that an erasure takes: memories, single revisions, staged copies, and what was built on them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from ledger.domain.decision import Decision, present
from ledger.domain.events.erasures import MemoryDeleted
from ledger.domain.events.memories import StateFacts
from ledger.domain.memory import MemoryRow
from ledger.engine.call import Call
from ledger.log import reading
from ledger.operations.histories import Histories
from ledger.operations.records.remnants import graph_remnants
from projections import lineage, memories, staging
from projections.lineage import Edge

# Says whether a descendant may be erased, or lose a source, given its scope, its id and its memory if it has one.
Reach = Callable[[str, str, MemoryRow | None], bool]


@dataclass
class _Part:
    """What one `memory.deleted` event erases."""

    scope: str
    id: str | None = None
    memory: MemoryRow | None = None
    streams: set[int] = field(default_factory=set)
    positions: set[int] = field(default_factory=set)
    revised: set[int] = field(default_factory=set)
    derived: str | None = None
    released: list[int] = field(default_factory=list)
    withheld: list[int] = field(default_factory=list)


class Deletion:
    """Collects what is to be erased. `log` then adds the events to the decision."""

    def __init__(self, call: Call, decision: Decision) -> None:
        self._call, self._decision = call, decision
        self._histories = Histories(call, decision)
        self._own: list[_Part] = []
        self._following: list[_Part] = []
        self._revisions: dict[int, set[int]] = defaultdict(set)
        self._staged: dict[int, str] = {}
        self._deleted: set[int] = set()
        self._stand_ins: list[tuple[int, StateFacts]] = []

    @property
    def scopes(self) -> set[str]:
        """Every scope that the erasure reaches."""
        return {part.scope for part in (*self._own, *self._following)}

    def memory(self, scope: str, id: str, row: MemoryRow | None, derived: str | None = None) -> bool:
        """Takes an id with every revision and staged copy. False if the scope holds neither."""
        streams = {*staging.copies(self._call.sql, scope, id), *([row.stream] if row else ())}
        if streams:
            self._own.append(_Part(scope, id, row, streams, derived=derived))
            self._deleted |= streams
        return bool(streams)

    def events(
        self, scope: str, streams: Iterable[int] = (), positions: Iterable[int] = (), *, own: bool = True
    ) -> None:
        """Takes streams or single events on which no memory's state depends."""
        (self._own if own else self._following).append(_Part(scope, None, None, set(streams), set(positions)))

    def earlier_revision(self, row: MemoryRow, position: int) -> bool:
        """Takes a revision and all that share its text by a copy or an amendment, unless the current one does."""
        history = self._histories.load([row.stream])[row.stream]
        taken = history.sharing_text([history.origin_of_text(position)], retyped_too=False)
        if row.written not in taken:
            self._own.append(self._some_revisions(row, taken))
        return row.written not in taken

    def treat_descendants(self, derived: str | None, reach: Reach) -> None:
        """Do as `derived` says with the descendants of the memories taken so far. The cascade withholds the rest."""
        parts = {part.memory.stream: part for part in self._own if part.memory}
        if derived == "erase":
            self.erase_descendants(lineage.naming(self._call.sql, parts), reach)
        elif derived == "keep":
            for edge in self._within(reach, lineage.naming(self._call.sql, parts)):
                if (source := parts[edge.source].memory) and source.stands_for(edge.text):
                    parts[edge.source].released.append(edge.position)

    def erase_descendants(self, edges: list[Edge], reach: Reach) -> None:
        """Takes the revisions and staged copies that these edges lead from, and all that was built on those."""
        rows: dict[int, MemoryRow] = {}
        while edges := [edge for edge in self._within(reach, edges) if edge.stream not in self._deleted]:
            rows |= memories.by_streams(self._call.sql, {edge.stream for edge in edges} - rows.keys())
            self._staged |= {edge.stream: edge.scope for edge in edges if edge.stream not in rows}
            grown = self._add_revisions([edge for edge in edges if edge.stream in rows])
            edges = self._naming_taken_revisions(grown)
        for stream in sorted(self._revisions):
            self._take_revisions(rows[stream])
        taken = set[int]().union(*(part.streams for part in self._following))
        by_scope = defaultdict(list)
        for copy in self._staged.keys() - taken:
            by_scope[self._staged[copy]].append(copy)
        for scope, copies in by_scope.items():
            self.events(scope, copies, own=False)

    def _add_revisions(self, edges: list[Edge]) -> set[int]:
        """Take the revisions that these edges lead from, and all that share their text. Returns the streams changed."""
        new = [edge for edge in edges if edge.position not in self._revisions[edge.stream]]
        for edge in new:
            self._revisions[edge.stream].add(edge.position)
        histories = self._histories.load(grown := {edge.stream for edge in new})
        for stream in grown:
            self._revisions[stream] = histories[stream].sharing_text(self._revisions[stream], retyped_too=True)
        return grown

    def _naming_taken_revisions(self, streams: set[int]) -> list[Edge]:
        """Find the edges to the revisions taken from these memories, or to any revision of one that has none left."""
        gone = {stream for stream in streams if not self._left(stream)}
        taken = {(each, self._histories[each].versions[at].number) for each in streams for at in self._revisions[each]}
        edges = lineage.naming(self._call.sql, streams)
        return [edge for edge in edges if edge.source in gone or (edge.source, edge.revision) in taken]

    def _within(self, reach: Reach, edges: list[Edge]) -> list[Edge]:
        sql, scopes = self._call.sql, {edge.stream: edge.scope for edge in edges}
        self._call.wait_for_purges(set(scopes.values()))
        rows = memories.by_streams(sql, scopes)
        allowed = {stream for stream, row in rows.items() if reach(row.scope, row.id, row)}
        for copy, content in reading.content_at(sql, scopes.keys() - rows.keys()).items():
            id = content["memory"]["id"]
            if reach(scopes[copy], id, memories.by_id(sql, scopes[copy], id)):
                allowed.add(copy)
        return [edge for edge in edges if edge.stream in allowed]

    def _left(self, stream: int) -> list[int]:
        """The revisions of a memory that stay, in order."""
        histories, taken = self._histories, self._revisions[stream]
        return [at for at in histories[stream].versions if at in histories.unerased and at not in taken]

    def _take_revisions(self, row: MemoryRow) -> None:
        part, left = self._some_revisions(row, self._revisions[row.stream]), self._left(row.stream)
        if not left:
            self._following.append(_Part(row.scope, row.id, row, part.streams | {row.stream}))
            return
        history, taken = self._histories[row.stream], self._revisions[row.stream]
        # A descendant out of reach is withheld even where an earlier revision keeps the text that it named.
        part.withheld = [edge.position for edge in self._naming_taken_revisions({row.stream}) if edge.text not in taken]
        if row.written not in left:
            standing, state = history.standing(set(left))
            self._stand_ins.append((standing or history.versions[left[-1]].original, state))
        self._following.append(part)

    def _some_revisions(self, row: MemoryRow, positions: Collection[int]) -> _Part:
        histories = self._histories
        kept = {position for position in positions if position in histories.unerased}
        copies = {copy for position in kept if (copy := histories.envelopes[position]["facts"].get("staged"))}
        return _Part(row.scope, streams=copies, positions=kept, revised={row.stream})

    def log(self) -> None:
        """Add the events. Those about descendants are logged as the ledger's own, since they may be in any scope."""
        sql = self._call.sql
        by_scope = defaultdict(list)
        for part in (*self._own, *self._following):
            by_scope[part.scope].append(part)
        for scope, parts in by_scope.items():
            deleted = [part.memory.stream for part in parts if part.memory and part.memory.sort != "claim"]
            streams, positions = graph_remnants(
                sql, scope, deleted, {at for part in parts if part.revised for at in part.positions}
            )
            parts[0].streams |= streams
            parts[0].positions |= positions
        for part in self._own:
            self._log(part)
        if self._following:
            self._decision.continue_as_ledger()
        self._histories.add_stand_ins(self._stand_ins)
        for part in self._following:
            self._log(part)

    def _log(self, part: _Part) -> None:
        facts = present(memory=part.memory and part.memory.stream)
        facts |= {"streams": sorted(part.streams), "positions": sorted(part.positions)}
        id = part.id and self._call.services.pseudonyms.id(part.scope, part.id)
        facts |= present(id=id, derived=part.derived, revised=sorted(part.revised))
        facts |= present(released=sorted(part.released), withheld=sorted(part.withheld))
        self._decision.add(MemoryDeleted, facts, None, part.scope)
