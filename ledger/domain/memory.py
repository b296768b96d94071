"""The memory aggregate: revisions, and the review of procedures."""

from typing import Any

from ledger.domain.aggregate import Aggregate
from ledger.domain.errors import Conflict, Forbidden
from ledger.domain.events import DomainEvent
from ledger.domain.events.memories import (
    Bindings,
    MemoryContent,
    MemoryWritten,
    ProcedureApproved,
    ProcedureExplained,
    ProcedureRejected,
)
from ledger.domain.status import written_status

CORRECTION_ORIGIN = "user-correction"
CORRECTION_AUTHORITY = "user_manual_edit"


def guard_correction(id: str, *, steward: bool) -> None:
    if not steward:
        raise Forbidden(f"{id!r} is a correction, which only a steward may replace or delete")


class Memory(Aggregate):
    """A revision replaces all state, so loading starts at the last one, however long the stream is."""

    def start(self) -> None:
        self.revision = 0
        self.status: str | None = None
        self.written: MemoryWritten | None = None

    def apply(self, event: DomainEvent) -> None:
        if type(event) is MemoryWritten:
            self.revision, self.status, self.written = event.revision, written_status(event.layer), event
        elif type(event) is not ProcedureExplained:
            self.status = "approved" if type(event) is ProcedureApproved else "rejected"

    def expect(self, revision: int | None) -> None:
        if revision is not None and revision != self.revision:
            found = f"it is at revision {self.revision}" if self.revision else "it does not exist"
            raise Conflict(f"expected revision {revision}, but {found}", "expected_revision")

    def write(self, content: MemoryContent, *, steward: bool, expected: int | None = None, **facts: Any) -> None:
        """Makes the next revision. An entry stays in its about and dimensions unless `facts` moves it."""
        if last := self.written:
            if last.correction:
                guard_correction(content["id"], steward=steward)
            facts = {"about": last.about, "dimensions": last.dimensions} | facts
        self.expect(expected)
        self.emit(MemoryWritten, revision=self.revision + 1, content=content, **facts)

    def approve(self, bindings: Bindings, ground: str | None) -> None:
        self.emit(ProcedureApproved, revision=self.revision, content=bindings)
        self._explain(ground)

    def reject(self, ground: str | None) -> None:
        self.emit(ProcedureRejected, revision=self.revision)
        self._explain(ground)

    def _explain(self, ground: str | None) -> None:
        if ground:
            self.emit(ProcedureExplained, content={"ground": ground})
