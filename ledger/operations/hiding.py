"""Hiding a memory without erasing it, and bringing one back."""

from typing import Annotated

from pydantic import Field

from ledger.domain.decision import Decision, present
from ledger.domain.errors import NotFound
from ledger.domain.events.memories import MemoryReinstated, MemoryRetired, MemoryWritten
from ledger.domain.fields import Count, Name, Statement
from ledger.domain.memory import MemoryRow, changed_state
from ledger.domain.times import parse_micros
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import Result, Write
from ledger.log import reading
from ledger.operations.authorship import may_delete
from ledger.operations.cascade import cascade
from ledger.operations.histories import Histories, copy_facts
from ledger.operations.memories import Remembered, note_status, remembered
from ledger.operations.revisions import expect_revision, require_right_to_replace
from ledger.operations.sources import sources_kept, standing_sources


def _find_memory(call: Call, id: str) -> MemoryRow:
    if (row := call.memory(id)) is None or row.sort == "claim":
        raise call.missing("memory", id)
    return row


class Retired(Result):
    status: str


class Retire(Write):
    """Hide a memory. A steward can reinstate it until a sweep erases it, by default after 30 days."""

    changes_memories = True
    example = {"scope": "acme/alice", "id": "diet", "ground": "No longer true"}

    id: Name = Field(description="The memory's id.")
    ground: Statement | None = Field(default=None, description="Why. It shows in the memory's history.")
    expected_revision: Count | None = Field(default=None, description="Retire it only if it is at this revision.")

    def decide(self, call: Call) -> Decision:
        row = _find_memory(call, self.id)
        require_right_to_replace(call, row, row.layer)
        expect_revision(row, self.expected_revision)
        decision = call.decision(stores=False)
        facts = present(grace=not may_delete(call, row.scope, row.id, row))
        mark = decision.add(MemoryRetired, facts, {"ground": self.ground}, after=(row.stream, row.version))
        decision.outcome["status"] = changed_state(row, mark).status
        cascade(call, decision)
        return decision

    def answer(self, call: Call, decision: Decision) -> Retired:
        return Retired(position=decision.position, **decision.outcome)


class Reinstate(Write):
    """Make a copy of a revision the next one, with its author and its review, less any fallen source or past expiry."""

    needs = "steward"
    example = {"scope": "acme/alice", "id": "diet", "ground": "Retired by mistake"}

    id: Name = Field(description="The memory's id.")
    ground: Statement = Field(description="Why.")
    revision: Annotated[Count, Field(ge=1)] | None = Field(default=None, description="By default, the current one.")

    def decide(self, call: Call) -> Decision:
        row = _find_memory(call, self.id)
        decision = call.decision(stores=False)
        histories = Histories(call, decision).load([row.stream])
        history, wanted = histories[row.stream], self.revision or row.revision
        position = next((at for at, version in history.versions.items() if version.number == wanted), 0)
        if position not in histories.unerased:
            raise NotFound(f"{self.id!r} has no revision {wanted}, or it was erased", "revision")
        original = reading.events_at(call.sql, [position])[position]
        content = original["content"]
        if "expires_at" in content and parse_micros(content["expires_at"]) <= call.now:
            del content["expires_at"]
        sources = standing_sources(call, row, sources_kept(call, [original]).get(position, []))
        facts = copy_facts(history, original) | present(sources=sources, state=history.review_of(position))
        history.emit(MemoryWritten, content, **facts)
        history.emit(MemoryReinstated, {"ground": self.ground})
        cascade(call, decision)
        note_status(call, decision, decision.first(MemoryWritten))
        return decision

    def answer(self, call: Call, decision: Decision) -> Remembered:
        return remembered(decision)


class HidingMethods:
    retire = method(Retire)
    reinstate = method(Reinstate)
