"""Reviewing procedures."""

from typing import Annotated, Literal

from pydantic import Field

from ledger.domain.decision import Decision
from ledger.domain.errors import Invalid
from ledger.domain.events.memories import Bindings, ProcedureApproved, ProcedureExplained, ProcedureRejected
from ledger.domain.fields import ANY_CASE, AnyText, Count, Flag, Json, Name, Statement, Text
from ledger.domain.memory import MemoryRow
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import UNCHANGED_HELP, Write
from ledger.operations.cascade import cascade
from ledger.operations.listings import MemoryListing
from ledger.operations.policy import require_second_pair_of_eyes
from ledger.operations.reviews import require_unchanged
from ledger.operations.revisions import expect_revision
from ledger.operations.views import MemoryPage, RecordResult, views
from projections.memories import IS_PROCEDURE, VISIBLE_AT
from projections.visibility import Filter


class _Review(Write):
    needs = "steward"

    id: Name = Field(description="The procedure's id.")
    ground: Statement | None = Field(default=None, description="Why. It shows in the procedure's history.")
    expected_revision: Count | None = Field(default=None, description="The revision that was reviewed.")
    unchanged_since: Count | None = Field(default=None, description=UNCHANGED_HELP)

    def procedure(self, call: Call) -> MemoryRow:
        row = call.memory(self.id)
        if row is None or row.layer != "procedural":
            raise call.missing("procedure", self.id)
        require_unchanged(call, row.stream, row.version, self.unchanged_since)
        return row

    def judge(self, call: Call, row: MemoryRow, bindings: Bindings | None) -> Decision:
        """Approves the current revision with these bindings, or with none rejects it."""
        if bindings:
            require_second_pair_of_eyes(call, row.author, "revision")
        expect_revision(row, self.expected_revision)
        decision = call.decision(stores=False)
        verdict = ProcedureApproved if bindings else ProcedureRejected
        decision.add(verdict, {"revision": row.revision}, bindings, after=(row.stream, row.version))
        if self.ground:
            decision.add(ProcedureExplained, {}, {"ground": self.ground}, after=(row.stream, row.version + 1))
        cascade(call, decision)
        return decision

    def answer(self, call: Call, decision: Decision) -> RecordResult:
        return RecordResult(position=decision.position, record=views(call, [call.find(self.id)])[0])


class _BindingReview(_Review):
    action_tool: Text | None = Field(default=None, description="The tool that the procedure governs.")
    precondition: Json = Field(default=None, description="Any JSON: what must hold before the tool runs.")

    def bindings(self) -> Bindings:
        return {"action_tool": self.action_tool, "precondition": self.precondition}


class ApproveProcedure(_BindingReview):
    """Approve a procedure's current revision, and replace its bindings."""

    example = {"scope": "acme", "id": "refund", "action_tool": "payments.refund"}

    def decide(self, call: Call) -> Decision:
        return self.judge(call, self.procedure(call), self.bindings())


class RejectProcedure(_Review):
    """Reject a procedure, and clear its bindings. It stays readable."""

    example = {"scope": "acme", "id": "refund"}

    def decide(self, call: Call) -> Decision:
        return self.judge(call, self.procedure(call), None)


class Decided(RecordResult):
    applied: bool


class DecideDraftProcedure(_BindingReview):
    """Review a procedure only if it is still a draft that meets the expectations. For automated reviewers."""

    example = {"scope": "acme", "id": "refund", "status": "approved", "expected_revision": 1}

    status: Annotated[Literal["approved", "rejected"], ANY_CASE] = Field(description="The decision.")
    expected_source: AnyText | None = Field(default=None, description="The `origin` that it must have.")
    expected_source_present: Flag | None = Field(default=None, description="Whether it must have an `origin`.")

    def check(self) -> None:
        for binding in ("action_tool", "precondition"):
            if self.status == "rejected" and getattr(self, binding) is not None:
                raise Invalid("cannot be given with the status rejected", binding)

    def decide(self, call: Call) -> Decision:
        row = self.procedure(call)
        (record,) = views(call, [row])
        if (
            record.status == "draft"
            and self.expected_revision in (None, record.revision)
            and self.expected_source in (None, record.origin)
            and self.expected_source_present in (None, record.origin is not None)
        ):
            return self.judge(call, row, self.bindings() if self.status == "approved" else None)
        return call.decision(stores=False)

    def answer(self, call: Call, decision: Decision) -> Decided:
        record = super().answer(call, decision).record
        return Decided(position=decision.position, record=record, applied=bool(decision.events))


class Procedures(MemoryListing):
    """List this scope's procedures, then its ancestors' approved ones."""

    example = {"scope": "acme/alice"}

    drafts: Flag = Field(default=True, description="Include this scope's own drafts and rejected procedures.")

    def read(self, call: Call) -> MemoryPage:
        approved = Filter(IS_PROCEDURE).also(VISIBLE_AT, call.now)
        return self.upward_page(call, Filter(IS_PROCEDURE) if self.drafts else approved, approved)


class ProcedureMethods:
    approve_procedure = method(ApproveProcedure)
    reject_procedure = method(RejectProcedure)
    decide_draft_procedure = method(DecideDraftProcedure)
    procedures = method(Procedures)
