"""Reviewing procedures."""

from typing import Annotated, Literal

from pydantic import Field

from ledger.domain.errors import Invalid
from ledger.domain.fields import ANY_CASE, AnyText, Count, Flag, Json, Name, Statement, Text
from ledger.domain.memory import Memory
from ledger.engine.call import Call, WriteCall
from ledger.engine.methods import method
from ledger.engine.operation import UNCHANGED_HELP, Write
from ledger.operations.listings import MemoryListing
from ledger.operations.views import MemoryPage, MemoryView, RecordResult, views
from projections.memories import IS_PROCEDURE
from projections.visibility import Filter


class _Review(Write):
    needs = "steward"

    id: Name = Field(description="The procedure's id.")
    ground: Statement | None = Field(default=None, description="Why. It shows in the procedure's history.")
    expected_revision: Count | None = Field(default=None, description="The revision that was reviewed.")
    unchanged_since: Count | None = Field(default=None, description=UNCHANGED_HELP)

    def procedure(self, call: WriteCall) -> Memory:
        row = call.memory(self.id)
        if row is None or row.layer != "procedural":
            raise call.missing("procedure", self.id)
        procedure = call.load_memory(row)
        call.require_unchanged(procedure, self.unchanged_since)
        return procedure

    def saved(self, call: WriteCall) -> MemoryView:
        call.save()
        return views(call, [call.find(self.id)])[0]


class _BindingReview(_Review):
    action_tool: Text | None = Field(default=None, description="The tool that the procedure governs.")
    precondition: Json = Field(default=None, description="Any JSON: what must hold before the tool runs.")

    def approve(self, procedure: Memory) -> None:
        procedure.approve({"action_tool": self.action_tool, "precondition": self.precondition}, self.ground)


class ApproveProcedure(_BindingReview):
    """Approve a procedure's current revision, and replace its bindings."""

    example = {"scope": "acme", "id": "refund", "action_tool": "payments.refund"}

    def run(self, call: WriteCall) -> RecordResult:
        procedure = self.procedure(call)
        procedure.expect(self.expected_revision)
        self.approve(procedure)
        return RecordResult(record=self.saved(call), position=call.head)


class RejectProcedure(_Review):
    """Reject a procedure, and clear its bindings. It stays readable."""

    example = {"scope": "acme", "id": "refund"}

    def run(self, call: WriteCall) -> RecordResult:
        procedure = self.procedure(call)
        procedure.expect(self.expected_revision)
        procedure.reject(self.ground)
        return RecordResult(record=self.saved(call), position=call.head)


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

    def run(self, call: WriteCall) -> Decided:
        procedure = self.procedure(call)
        origin = views(call, [call.find(self.id)])[0].origin
        applied = (
            procedure.status == "draft"
            and self.expected_revision in (None, procedure.revision)
            and self.expected_source in (None, origin)
            and self.expected_source_present in (None, origin is not None)
        )
        if applied and self.status == "approved":
            self.approve(procedure)
        elif applied:
            procedure.reject(self.ground)
        return Decided(applied=applied, record=self.saved(call), position=call.head)


class Procedures(MemoryListing):
    """List this scope's procedures, then its ancestors' approved ones."""

    example = {"scope": "acme/alice"}

    drafts: Flag = Field(default=True, description="Include this scope's own drafts and rejected procedures.")

    def run(self, call: Call) -> MemoryPage:
        approved = Filter(IS_PROCEDURE).equal("status", "approved")
        return self.upward_page(call, Filter(IS_PROCEDURE) if self.drafts else approved, approved)


class ProcedureMethods:
    approve_procedure = method(ApproveProcedure)
    reject_procedure = method(RejectProcedure)
    decide_draft_procedure = method(DecideDraftProcedure)
    procedures = method(Procedures)
