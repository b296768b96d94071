"""Erasing one memory, or one event."""

from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from ledger.domain.decision import Decision
from ledger.domain.errors import Conflict, Forbidden, NotFound
from ledger.domain.events import GROUND_EVENTS
from ledger.domain.events.erasures import ContentRedacted
from ledger.domain.events.memories import MemoryWritten, MessageAppended
from ledger.domain.events.repairs import RevertMade
from ledger.domain.fields import ANY_CASE, CLAIM_PREFIX, Count, Name, Statement
from ledger.domain.roles import Role
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import ErasureResult, Write
from ledger.log import finding, reading
from ledger.operations.authorship import may_delete
from ledger.operations.cascade import cascade
from ledger.operations.deletion import Deletion
from ledger.operations.policy import require_no_hold
from projections import lineage, memories


class Deleted(ErasureResult):
    deleted: bool
    derived: int = Field(default=0, description="How many descendants it had.")


class DeleteRecord(Write):
    """Erase one memory of this exact scope: every revision, its staged copies, and what was only about it."""

    changes_memories = True
    example = {"scope": "acme/alice", "id": "diet"}

    id: Name = Field(description="The memory's id. It is free again afterwards.")
    derived: Annotated[Literal["erase", "withhold", "keep"], ANY_CASE] | None = Field(
        default=None,
        description="Required if it has descendants: erase what was built on it, make that stale, or keep it visible.",
    )

    def required_role(self) -> Role:
        return "steward" if self.id.startswith(CLAIM_PREFIX) else "writer"

    def decide(self, call: Call) -> Decision:
        row, decision = call.memory(self.id), call.decision(stores=False)
        if not may_delete(call, call.scope, self.id, row):
            raise Forbidden(
                f"{self.id!r} is a correction or holds another account's work, so only a steward may delete it; "
                "`retire` hides a memory, and can be undone"
            )
        deletion = Deletion(call, decision)
        if not deletion.memory(call.scope, self.id, row, self.derived):
            return decision
        descendants = lineage.count_descendants(call.sql, [row.stream]) if row else 0
        deletion.treat_descendants(self.derived, partial(may_delete, call))
        require_no_hold(call, deletion.scopes)
        if descendants and not self.derived:
            raise Conflict(f"{self.id!r} has {descendants:,} descendants; choose erase, withhold or keep", "derived")
        deletion.log()
        cascade(call, decision)
        decision.outcome["derived"] = descendants
        return decision

    def answer(self, call: Call, decision: Decision) -> Deleted:
        return Deleted(position=decision.position, deleted=bool(decision.events), **decision.outcome)


class Redact(Write):
    """Erase one event that no current state needs: a message, a review's words, or an earlier revision."""

    needs = "steward"
    example = {"scope": "acme/alice", "position": 12, "ground": "It holds a password"}

    position: Count = Field(description="The event's position, as `log`, `history` or `transcript` gives it.")
    ground: Statement = Field(description="Why. It stays in the log, so it should not quote what is erased.")

    def decide(self, call: Call) -> Decision:
        event = reading.events_at(call.sql, [self.position]).get(self.position)
        if event is None or event["scope"] != call.scope:
            raise NotFound(f"{call.path!r} has no event at position {self.position}", "position")
        kind, decision = event["type"], call.decision(stores=False)
        if kind not in (MemoryWritten.type, MessageAppended.type, *GROUND_EVENTS):
            raise Conflict(
                f"that event's type is {kind}; only a message, a ground or an earlier revision can be redacted",
                "position",
            )
        if event["content"] is None:
            return decision
        deletion = Deletion(call, decision)
        if kind == MessageAppended.type:
            deletion.events(call.scope, streams=[self.position])
        elif kind == RevertMade.type:
            # The rejections and refutations that it made in its own scope repeat its ground.
            grounds = finding.Selection(call.scope, sorted(GROUND_EVENTS), below=False)
            operation = reading.operation_around(call.sql, self.position)
            deletion.events(
                call.scope, positions=reading.with_content(call.sql, finding.find(call.sql, grounds, *operation))
            )
        elif kind in GROUND_EVENTS:
            deletion.events(call.scope, positions=[self.position])
        elif not deletion.earlier_revision(
            memories.by_streams(call.sql, [event["stream"]])[event["stream"]], self.position
        ):
            raise Conflict(
                "the memory's current revision has this text; change the text first, or delete it", "position"
            )
        require_no_hold(call, [call.scope])
        decision.add(ContentRedacted, {"redacted": self.position}, {"ground": self.ground})
        deletion.log()
        return decision

    def answer(self, call: Call, decision: Decision) -> ErasureResult:
        return ErasureResult(position=decision.position)


class ErasingMethods:
    delete_record = method(DeleteRecord)
    redact = method(Redact)
