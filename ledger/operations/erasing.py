"""Erasing a memory, a scope or an account."""

from pydantic import Field

from ledger.domain.decision import Decision
from ledger.domain.errors import Invalid
from ledger.domain.events.claims import ClaimProposed, ClaimSuperseded
from ledger.domain.events.erasures import AccountForgotten, ScopeForgotten
from ledger.domain.events.memories import ProcedureExplained
from ledger.domain.fields import CLAIM_PREFIX, Flag, Name
from ledger.domain.roles import Role
from ledger.domain.scopes import ROOT
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import ErasureResult, Write
from ledger.log import finding
from ledger.operations.deletion import delete_memory
from ledger.operations.reviews import REVIEW_ROLES
from ledger.operations.revisions import require_right_to_replace
from ledger.operations.rights.grants import AccountWrite
from projections import memories, names, rights, staging, transcripts


class Deleted(ErasureResult):
    deleted: bool


class DeleteRecord(Write):
    """Erase one memory of this exact scope: every revision, its staged copies, and what was only about it."""

    example = {"scope": "acme/alice", "id": "diet"}

    id: Name = Field(description="The memory's id. It is free again afterwards.")

    def required_role(self) -> Role:
        return "steward" if self.id.startswith(CLAIM_PREFIX) else "writer"

    def decide(self, call: Call) -> Decision:
        require_right_to_replace(call, call.memory(self.id), "procedural")
        decision = call.decision(stores=False)
        delete_memory(call, decision, call.scope, self.id)
        return decision

    def answer(self, call: Call, decision: Decision) -> Deleted:
        return Deleted(position=decision.position, deleted=bool(decision.events))


class _Rehearsable(Write):
    """A dry run is a read, so `run` gets a `WriteCall` only when it is meant."""

    needs = "admin"
    reads_subtree = True

    dry_run: Flag = Field(default=False, description="Only count what would be erased.")

    @property
    def writes(self) -> bool:
        return not self.dry_run


class Forgot(ErasureResult):
    memories: int
    claims: int
    staged: int
    messages: int


def forget_scope(call: Call, decision: Decision, scope: str) -> dict[str, int]:
    """Counts what a subtree holds and, in a write, decides the event that erases it."""
    memory_count, claim_count = memories.count_under(call.sql, scope)
    counts = {
        "memories": memory_count,
        "claims": claim_count,
        "staged": len(staging.waiting(call.sql, scope)),
        "messages": transcripts.count_under(call.sql, scope),
    }
    decision.add(ScopeForgotten, dict(counts), None, scope)
    return counts


class Forget(_Rehearsable):
    """Erase a scope and all below it, names included. Grants stay, and late writes are fenced out."""

    at_root = False
    example = {"scope": "acme/alice", "dry_run": True}

    def decide(self, call: Call) -> Decision:
        decision = call.decision(stores=False)
        decision.outcome = forget_scope(call, decision, call.scope)
        return decision

    def answer(self, call: Call, decision: Decision) -> Forgot:
        return Forgot(position=decision.position, **decision.outcome)


class ForgotAccount(ErasureResult):
    grants: int
    tokens: int
    claims: int
    reviews: int


def forget_account(call: Call, decision: Decision, account: str) -> dict[str, int]:
    """Counts what an account holds and, in a write, decides the event that erases it."""

    def done_by_it(*types: str) -> list[int]:
        return finding.find(call.sql, finding.Selection(ROOT, types, [account]), 0, call.head)

    proposed = memories.by_streams(call.sql, done_by_it(ClaimProposed.type)).values()
    streams = sorted(row.stream for row in proposed if row.status == "candidate")
    reviews = done_by_it(*REVIEW_ROLES.keys() - {ClaimSuperseded.type}, ProcedureExplained.type)
    positions = call.sql.column("SELECT position FROM content WHERE position IN [?] ORDER BY position", [reviews])
    grants, tokens = rights.holdings(call.sql, account)
    counts = {"grants": grants, "tokens": tokens, "claims": len(streams), "reviews": len(positions)}
    name = names.naming_stream(call.sql, account)
    decision.add(
        AccountForgotten, {"account": account, "streams": [name, *streams] if name else streams, "positions": positions}
    )
    return counts


class ForgetAccount(_Rehearsable, AccountWrite):
    """Erase an account's name, its candidates and the words of its reviews, and end its grants and tokens."""

    example = {"scope": "/", "account": "support-bot", "dry_run": True}

    def check(self) -> None:
        super().check()
        if self.scope != ROOT:
            raise Invalid("should be /, since an account belongs to the whole ledger", "scope")

    def decide(self, call: Call) -> Decision:
        decision = call.decision(stores=False)
        decision.outcome = forget_account(call, decision, call.account(self.account))
        return decision

    def answer(self, call: Call, decision: Decision) -> ForgotAccount:
        return ForgotAccount(position=decision.position, **decision.outcome)


class ErasingMethods:
    delete_record = method(DeleteRecord)
    forget = method(Forget)
    forget_account = method(ForgetAccount)
