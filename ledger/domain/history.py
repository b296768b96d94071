"""The history aggregate: every version of one memory, relation, piece of evidence or message, and which are void."""

from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple, cast

from ledger.domain.aggregate import Aggregate
from ledger.domain.events import DomainEvent, graph, memories, repairs
from ledger.domain.events.memories import StateFacts
from ledger.domain.status import SUMMARISED

SORTS: dict[str, repairs.StreamSort] = {
    memories.MemoryWritten.type: "memory",
    graph.RelationRecorded.type: "relation",
    graph.EvidenceRecorded.type: "evidence",
    memories.MessageAppended.type: "message",
}
"""Each type of event that makes a version, with the sort of stream that it belongs to."""


class Version(NamedTuple):
    """Each field but `number` is a position."""

    number: int
    previous: int
    """The version before it, or 0."""
    original: int
    """Its own position, unless it only stands in for an earlier version."""
    kept: int | None
    copies: int | None
    same_text_as: int | None
    """The version before it, if the text was left unchanged."""


class Mark(NamedTuple):
    position: int
    on: int
    state: StateFacts


class History(Aggregate):
    def start(self) -> None:
        self.sort: repairs.StreamSort = "memory"
        self.versions: dict[int, Version] = {}
        self.last = 0
        self.hidden_as: str | None = None
        """`reverted`, or the mark that shows."""
        self.hiding_changed_at = 0
        """The position at which `hidden_as` last changed."""
        self._reviews: dict[int, StateFacts] = {}
        self._marks: list[Mark] = []
        self._voided_by: dict[int, list[int]] = {}

    @property
    def shown(self) -> int:
        """The position of the version that shows, or of the original that it stands in for."""
        return self.versions[self.last].original

    @property
    def reverted(self) -> bool:
        return self.hidden_as == "reverted"

    def apply(self, event: DomainEvent) -> None:
        fields = vars(event)
        match event.type:
            case kind if kind in SORTS:
                self._add_version(kind, fields)
            case memories.ProcedureApproved.type:
                self._reviews[self.shown] = {"review": "approved", "bindings": event.position}
            case memories.ProcedureRejected.type:
                self._reviews[self.shown] = {"review": "rejected"}
            case memories.MemoryRetired.type:
                self._add_mark(event.position, {"mark": "retired"})
            case memories.MemorySuperseded.type:
                mark: Any = SUMMARISED if fields["named"] else "superseded"
                self._add_mark(event.position, {"mark": mark, "by": fields["by"]})
            case repairs.WritesVoided.type:
                self._voided_by[fields["revert"]] = fields["positions"]
                self._note_hiding(event.position, fields["state"])
            case repairs.WritesRestored.type:
                del self._voided_by[fields["revert"]]
                self._note_hiding(event.position, fields["state"])

    def _note_hiding(self, position: int, state: StateFacts) -> None:
        if (hidden_as := "reverted" if "reverted" in state else state.get("mark")) != self.hidden_as:
            self.hidden_as, self.hiding_changed_at = hidden_as, position

    def _add_mark(self, position: int, state: StateFacts) -> None:
        self._marks.append(Mark(position, self.shown, state))
        self._note_hiding(position, state)

    def _add_version(self, kind: str, fields: dict[str, Any]) -> None:
        position, copies = fields["position"], fields.get("copies")
        state: StateFacts = fields.get("state") or StateFacts()
        # Only a memory can be reinstated, so any other copy stands in.
        stands_in = copies and (fields.get("stand_in") or SORTS[kind] != "memory")
        self.versions[position] = Version(
            number=fields.get("revision", 0),
            previous=self.last,
            original=fields["copies"] if stands_in else position,
            kept=fields.get("kept"),
            copies=copies,
            same_text_as=self.last if fields.get("text_of") and not copies else None,
        )
        self.sort, self.last = SORTS[kind], position
        self._note_hiding(position, state)
        if "review" in state and not stands_in:
            self._reviews[position] = cast(
                StateFacts, {name: state[name] for name in ("review", "bindings") if name in state}
            )

    def review_of(self, position: int) -> StateFacts:
        return self._reviews.get(self.versions[position].original, {})

    def _voided(self) -> set[int]:
        return {position for positions in self._voided_by.values() for position in positions}

    def marks_on(self, version: int) -> list[Mark]:
        """The marks that are not void and were made on or after a version, in order."""
        void = self._voided()
        return [mark for mark in self._marks if mark.on >= version and mark.position not in void]

    def originals_back(self) -> Iterator[int]:
        """The version that shows, the one that it was written over, and so on. A stand-in counts as its original."""
        position = self.last
        while position:
            yield (position := self.versions[position].original)
            position = self.versions[position].previous

    def standing(self, unerased: Container[int]) -> tuple[int | None, StateFacts]:
        """The last version that is neither void nor erased, if there is one, and the state that goes with it."""
        void = self._voided()
        standing = None
        for position, version in self.versions.items():
            if version.original in void or version.kept in void:
                void.add(position)
            elif version.original == position and position in unerased:
                standing = position
        if standing is None:
            left = max((position for position in self.versions if position in unerased), default=self.last)
            return None, self.review_of(left) | {"reverted": True}
        state = self._reviews.get(standing, {}).copy()
        if marks := [mark.state for mark in self.marks_on(standing)]:
            state |= marks[-1]
            # It stands as a source only if every mark on it is a summary's.
            if state["mark"] == SUMMARISED and any(mark["mark"] != SUMMARISED for mark in marks):
                state["mark"] = "superseded"
        return standing, state

    def void(self, revert: int, positions: list[int], unerased: Container[int]) -> int | None:
        """Makes the events at these positions void. Returns the version that then stands."""
        self._voided_by[revert] = positions
        standing, state = self.standing(unerased)
        self.emit(repairs.WritesVoided, revert=revert, sort=self.sort, state=state, positions=positions)
        return standing

    def restore(self, revert: int, unerased: Container[int]) -> int | None:
        """Undoes `void`."""
        positions = self._voided_by.pop(revert)
        standing, state = self.standing(unerased)
        self._voided_by[revert] = positions
        self.emit(repairs.WritesRestored, revert=revert, sort=self.sort, state=state)
        return standing

    def origin_of_text(self, position: int) -> int:
        """The version in which a text was typed, which this one kept or copied, or else this one."""
        while earlier := self.versions[position].kept or self.versions[position].copies:
            position = earlier
        return position

    def sharing_text(self, positions: Iterable[int], *, retyped_too: bool) -> set[int]:
        """These versions, and all that copied them or kept their text by an amendment, or perhaps by typing it."""
        found = set(positions)
        for position, version in self.versions.items():
            if version.kept in found or version.copies in found or (retyped_too and version.same_text_as in found):
                found.add(position)
        return found
