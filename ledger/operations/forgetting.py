"""Erasing a scope or an account."""

from collections import defaultdict
from typing import Any

from pydantic import Field

from ledger.domain.decision import Decision
from ledger.domain.errors import Conflict, Invalid
from ledger.domain.events import GROUND_EVENTS
from ledger.domain.events.claims import ClaimAdmitted, ClaimProposed
from ledger.domain.events.erasures import AccountForgotten, ScopeForgotten
from ledger.domain.fields import Count, Name
from ledger.domain.memory import MemoryRow
from ledger.domain.scopes import ROOT
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import ErasureResult, Model, Rehearsable
from ledger.log import finding, reading
from ledger.operations.cascade import cascade
from ledger.operations.deletion import Deletion
from ledger.operations.policy import require_no_hold
from ledger.operations.rights.grants import AccountWrite
from ledger.operations.sent_upward import sent_upward
from projections import lineage, memories, names, policies, proposals, rights, staging, transcripts


class _Forgetting(Rehearsable):
    needs = "admin"

    expected_counts: dict[Name, Count] | None = Field(
        default=None, max_length=10, description="Counts that a dry run gave. If any now differs, it is a conflict."
    )

    def expect(self, counts: dict[str, Any]) -> None:
        for name, expected in (self.expected_counts or {}).items():
            if counts.get(name) != expected:
                raise Conflict(f"expected {expected:,} {name}, but there are {counts.get(name, 0)}", "expected_counts")


class NamedClaim(Model):
    scope: str
    id: str


class Forgot(ErasureResult):
    memories: int
    claims: int = Field(description="Its own, and those never admitted that a caller confined to it proposed upward.")
    staged: int
    messages: int
    derived: int = Field(description="Its descendants in other scopes, which lose the revisions built on it.")
    staying_claims: list[NamedClaim] = Field(description="Admitted claims that were proposed from here, and stay.")
    staying_accounts: list[str] = Field(description="Accounts with no grant elsewhere, which `forget_account` erases.")


def forget_scope(call: Call, decision: Decision, scope: str) -> set[str]:
    """Adds the events that erase a subtree, and puts the counts in the outcome. Returns the other scopes reached."""
    sql = call.sql
    memory_count, claim_count = memories.count_under(sql, scope)
    counts = {
        "memories": memory_count,
        "claims": claim_count,
        "staged": len(staging.waiting(sql, scope)),
        "messages": transcripts.count_under(sql, scope),
    }
    actor, run = decision.actor, decision.run
    deletion, edges = Deletion(call, decision), lineage.naming_from_outside(sql, scope)
    deletion.erase_descendants(edges, lambda where, id, row: not where.startswith(scope))
    proposed_upward = _take_what_was_sent_upward(call, deletion, scope)
    deletion.log()
    cascade(call, decision, (scope,))
    # It comes last, so that the result's position is the event that a proof of the erasure shows.
    decision.actor, decision.run = actor, run
    decision.add(ScopeForgotten, counts, None, scope)
    decision.outcome = counts | {
        "claims": claim_count + proposed_upward,
        "derived": lineage.count_descendants(sql, {edge.source for edge in edges}, outside=scope),
    }
    return deletion.scopes


def _take_what_was_sent_upward(call: Call, deletion: Deletion, scope: str) -> int:
    """Take the grounds and never admitted claims that callers confined to the subtree logged above it.

    Returns the number of those claims.
    """
    sent = reading.envelopes_at(call.sql, reading.with_content(call.sql, proposals.sent_upward_from(call.sql, scope)))
    above = [event for event in sent.values() if not event["scope"].startswith(scope)]
    claims = memories.by_streams(call.sql, [event["stream"] for event in above if event["type"] == ClaimProposed.type])
    verdicts = reading.envelopes_at(call.sql, reading.positions_of_streams(call.sql, list(claims))).values()
    unadmitted = claims.keys() - {event["stream"] for event in verdicts if event["type"] == ClaimAdmitted.type}
    by_scope = defaultdict(list)
    for event in above:
        if event["stream"] in unadmitted or event["type"] in GROUND_EVENTS:
            by_scope[event["scope"]].append(event)
    for where, events in by_scope.items():
        grounds = [event["position"] for event in events if event["stream"] not in unadmitted]
        deletion.events(where, unadmitted.intersection(event["stream"] for event in events), grounds, own=False)
    return len(unadmitted)


class Forget(_Forgetting):
    """Erase a scope and all below it, with their names and what was derived from them. Grants and policy stay."""

    at_root = False
    example = {"scope": "acme/alice", "dry_run": True}

    def decide(self, call: Call) -> Decision:
        require_no_hold(call, [call.scope], below=True)
        decision = call.decision(stores=False)
        require_no_hold(call, forget_scope(call, decision, call.scope))
        self.expect(decision.outcome)
        accounts = rights.accounts_only_under(call.sql, call.scope)
        proposed = memories.by_streams(call.sql, sent_upward(call, [ClaimProposed.type])).values()
        decision.outcome["staying_claims"] = _named(
            call, [row for row in proposed if row.status in ("admitted", "suspended")]
        )
        decision.outcome["staying_accounts"] = sorted(names.account_names(call.sql, accounts).values())
        return decision

    def answer(self, call: Call, decision: Decision) -> Forgot:
        return Forgot(position=decision.position, **decision.outcome)


def _named(call: Call, claims: list[MemoryRow]) -> list[NamedClaim]:
    paths = names.scope_names(call.sql, {claim.scope for claim in claims})
    return [NamedClaim(scope=scope, id=id) for scope, id in sorted((paths[claim.scope], claim.id) for claim in claims)]


class ForgotAccount(ErasureResult):
    grants: int
    tokens: int
    claims: int
    reviews: int


def forget_account(call: Call, decision: Decision, account: str) -> set[str]:
    """Adds the event that erases an account, and puts the counts in the outcome. Returns the scopes reached."""
    sql = call.sql

    def done_by_it(*types: str) -> list[int]:
        return finding.find(sql, finding.Selection(ROOT, types, [account]), 0, call.head)

    proposed = memories.by_streams(sql, done_by_it(ClaimProposed.type)).values()
    streams = sorted(row.stream for row in proposed if row.status == "candidate")
    positions = reading.with_content(sql, done_by_it(*GROUND_EVENTS))
    grants, tokens = rights.holdings(sql, account)
    decision.outcome = {"grants": grants, "tokens": tokens, "claims": len(streams), "reviews": len(positions)}
    streams = [name, *streams] if (name := names.naming_stream(sql, account)) else streams
    decision.add(AccountForgotten, {"account": account, "streams": streams, "positions": positions})
    return set(sql.column("SELECT DISTINCT scope FROM events WHERE position IN [?]", [streams + positions]))


def _held_scopes_with_events_by(call: Call, account: str) -> set[str]:
    """A hold also keeps the names of the authors of what it covers."""
    return {
        scope
        for scope in (ROOT, *(scope for scope, _ in policies.settings_below(call.sql, ROOT)))
        if call.policy(scope).held_by
        and finding.find(call.sql, finding.Selection(scope, None, [account]), 0, call.head, 1)
    }


class ForgetAccount(_Forgetting, AccountWrite):
    """Erase an account's name, its candidates and the words of its reviews, and end its grants and tokens."""

    example = {"scope": "/", "account": "support-bot", "dry_run": True}

    def check(self) -> None:
        super().check()
        if self.scope != ROOT:
            raise Invalid("should be /, since an account belongs to the whole ledger", "scope")

    def decide(self, call: Call) -> Decision:
        decision = call.decision(stores=False)
        account = call.account(self.account)
        require_no_hold(call, forget_account(call, decision, account) | _held_scopes_with_events_by(call, account))
        self.expect(decision.outcome)
        return decision

    def answer(self, call: Call, decision: Decision) -> ForgotAccount:
        return ForgotAccount(position=decision.position, **decision.outcome)


class ForgettingMethods:
    forget = method(Forget)
    forget_account = method(ForgetAccount)
