"""Erasing a memory, a scope or an account."""

from pydantic import Field

from ledger.domain.errors import Invalid
from ledger.domain.events.claims import ClaimProposed, ClaimSuperseded
from ledger.domain.events.erasures import AccountForgotten, ScopeForgotten
from ledger.domain.events.memories import ProcedureExplained
from ledger.domain.fields import CLAIM_PREFIX, MAX_POSITION, Flag, Name
from ledger.domain.memory import guard_correction
from ledger.domain.roles import Role
from ledger.domain.scopes import ROOT
from ledger.engine.call import Call, WriteCall
from ledger.engine.methods import method
from ledger.engine.operation import ErasureResult, Write
from ledger.log import reading
from ledger.operations.deletion import delete_memory
from ledger.operations.reviews import REVIEW_ROLES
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

    def run(self, call: WriteCall) -> Deleted:
        if (row := call.memory(self.id)) and row.sort == "correction":
            guard_correction(self.id, steward=call.holds("steward", write=True))
        deleted = delete_memory(call, call.scope, self.id)
        call.save()
        return Deleted(position=call.head, deleted=deleted)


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


def forget_scope(call: Call, scope: str) -> dict[str, int]:
    """Counts what a subtree holds and, in a write, decides the event that erases it."""
    memory_count, claim_count = memories.count_under(call.sql, scope)
    counts = {
        "memories": memory_count,
        "claims": claim_count,
        "staged": len(staging.waiting(call.sql, scope)),
        "messages": transcripts.count_under(call.sql, scope),
    }
    if isinstance(call, WriteCall):
        call.record(ScopeForgotten, scope=scope, **counts)
        call.save()
    return counts


class Forget(_Rehearsable):
    """Erase a scope and all below it, names included. Grants stay, and late writes are fenced out."""

    at_root = False
    example = {"scope": "acme/alice", "dry_run": True}

    def run(self, call: Call) -> Forgot:
        return Forgot.model_validate(forget_scope(call, call.scope) | {"position": call.head})


class ForgotAccount(ErasureResult):
    grants: int
    tokens: int
    claims: int
    reviews: int


def forget_account(call: Call, account: str) -> dict[str, int]:
    """Counts what an account holds and, in a write, decides the event that erases it."""

    def done_by_it(*types: str) -> list[int]:
        return reading.find_positions(
            call.sql, ROOT, after=0, through=call.head, limit=MAX_POSITION, types=types, actors=[account]
        )

    proposed = memories.by_streams(call.sql, done_by_it(ClaimProposed.type)).values()
    streams = sorted(row.stream for row in proposed if row.status == "candidate")
    reviews = done_by_it(*REVIEW_ROLES.keys() - {ClaimSuperseded.type}, ProcedureExplained.type)
    positions = call.sql.column("SELECT position FROM content WHERE position IN [?] ORDER BY position", [reviews])
    grants, tokens = rights.holdings(call.sql, account)
    counts = {"grants": grants, "tokens": tokens, "claims": len(streams), "reviews": len(positions)}
    if isinstance(call, WriteCall):
        name = names.naming_stream(call.sql, account)
        call.record(
            AccountForgotten, account=account, streams=[name, *streams] if name else streams, positions=positions
        )
        call.save()
    return counts


class ForgetAccount(_Rehearsable, AccountWrite):
    """Erase an account's name, its candidates and the words of its reviews, and end its grants and tokens."""

    example = {"scope": "/", "account": "support-bot", "dry_run": True}

    def check(self) -> None:
        super().check()
        if self.scope != ROOT:
            raise Invalid("should be /, since an account belongs to the whole ledger", "scope")

    def run(self, call: Call) -> ForgotAccount:
        return ForgotAccount.model_validate(forget_account(call, self.pseudonym(call)) | {"position": call.head})


class ErasingMethods:
    delete_record = method(DeleteRecord)
    forget = method(Forget)
    forget_account = method(ForgetAccount)
