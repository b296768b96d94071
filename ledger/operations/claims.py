"""Judging and disputing claims."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

from pydantic import Field

from ledger.domain.claim import Claim
from ledger.domain.decision import Decision
from ledger.domain.errors import Conflict, Limit
from ledger.domain.events import Event
from ledger.domain.fields import MAX_POSITION, Count, Name, Names, Statement, Text
from ledger.domain.roles import Role
from ledger.domain.shapes import EvidenceRefs
from ledger.domain.status import FINAL
from ledger.engine.call import Call
from ledger.engine.keyed import KeyedWrite
from ledger.engine.methods import method
from ledger.engine.operation import UNCHANGED_HELP
from ledger.log import reading
from ledger.operations.cascade import cascade
from ledger.operations.policy import require_second_pair_of_eyes
from ledger.operations.proposing import (
    EXAMPLE_CLAIM,
    EXAMPLE_EVIDENCE,
    ClaimResult,
    Propose,
    refuse_own_id,
    replaceable,
)
from ledger.operations.reviews import REVIEW_ROLES, find_claim, require_unchanged, slug
from projections import memories
from projections.memories import MemoryRow

MAX_DISPUTED_CLAIMS = 25


class Judged(ClaimResult):
    slug: str


class Challenged(Judged):
    challenge: int
    evidenced: bool


def load_claim(call: Call, decision: Decision, row: MemoryRow) -> Claim:
    # It stays out of the cache until its events are appended, since a refusal may leave it ahead of the log.
    claim = (call.claims or {}).pop(row.stream, None) or Claim.blank(row.stream, row.scope)
    newer = reading.envelopes_at(call.sql, reading.stream_positions(call.sql, row.stream, claim.version))
    return claim.replay(newer.values()).join(decision)


class _Review(KeyedWrite):
    needs: ClassVar[Role] = "steward"
    key_per_account = True
    reaches_suspended: ClassVar[bool] = False

    id: Name = Field(description="The claim's id.")
    ground: Statement = Field(description="Why.")
    unchanged_since: Count | None = Field(default=None, description=UNCHANGED_HELP)

    def written_ids(self) -> Sequence[str]:
        return [self.id]

    def review(self, call: Call, claim: Claim) -> None:
        raise NotImplementedError

    def decide(self, call: Call) -> Decision:
        row = find_claim(call, self.id, suspended_too=self.reaches_suspended)
        decision = call.decision(stores=False)
        claim = load_claim(call, decision, row)
        require_unchanged(call, claim.id, claim.version, self.unchanged_since)
        self.review(call, claim)
        decision.outcome["status"] = claim.status
        cascade(call, decision)
        return decision

    def answer(self, call: Call, decision: Decision) -> ClaimResult:
        return ClaimResult(position=decision.position, id=self.id, **decision.outcome)


def _first_review(decision: Decision) -> Event:
    return next(event for event in decision.events if event["type"] in REVIEW_ROLES)


class _SluggedReview(_Review):
    def answer(self, call: Call, decision: Decision) -> Judged:
        review = slug(self.id, _first_review(decision)) or ""
        return Judged(position=decision.position, id=self.id, slug=review, **decision.outcome)


class Admit(_SluggedReview):
    """Give the verdict that makes a claim visible, and retire the claims that it replaces."""

    example = EXAMPLE_CLAIM | {"ground": "Matches the published terms"}

    supersedes: Names | None = Field(
        default=None,
        description="The claims to retire, for good. Required, even if empty, when the proposal asks for any.",
    )

    def check(self) -> None:
        refuse_own_id(self.id, self.supersedes)

    def review(self, call: Call, claim: Claim) -> None:
        require_second_pair_of_eyes(call, claim.author, "claim")
        replaced = replaceable(call, self.supersedes or [])
        admission = claim.decision.position + 1
        claim.admit(self.ground, replacing=bool(replaced))
        if self.supersedes is None:
            asked = memories.by_streams(call.sql, claim.asks_to_replace).values()
            if standing := sorted(row.id for row in asked if row.status not in FINAL):
                raise Conflict(
                    f"the proposal asks to replace {standing[:10]}; name those to retire, or pass []", "supersedes"
                )
        for row in replaced:
            old = load_claim(call, claim.decision, row)
            require_unchanged(call, old.id, old.version, self.unchanged_since)
            old.supersede(claim.id, admission)


class Reject(_SluggedReview):
    """Give the verdict that hides a claim. A later verdict can reverse it."""

    example = EXAMPLE_CLAIM | {"ground": "The terms say ten days"}

    def review(self, call: Call, claim: Claim) -> None:
        claim.reject(self.ground)


class Challenge(_Review):
    """Dispute a claim. With evidence, this suspends an admitted claim until the challenge is refuted or withdrawn."""

    needs = "reader"
    upward = True
    reaches_suspended = True
    example = EXAMPLE_CLAIM | {"ground": "My refund took ten days", "evidence_refs": EXAMPLE_EVIDENCE}

    evidence_refs: EvidenceRefs | None = Field(
        default=None, description="Without any, the challenge is kept but changes nothing."
    )

    def review(self, call: Call, claim: Claim) -> None:
        claim.challenge(self.ground, self.evidence_refs, call.confined_below)
        limited = self.evidence_refs and not call.holds("steward", write=True)
        if limited and memories.count_disputed(call.sql, call.actor) >= MAX_DISPUTED_CLAIMS:
            # Some of those may lie in a scope that is being forgotten.
            call.wait_for_purges()
            raise Limit(
                f"this account already disputes {MAX_DISPUTED_CLAIMS} claims; withdraw one, or wait for a steward"
            )

    def answer(self, call: Call, decision: Decision) -> Challenged:
        event = _first_review(decision)
        fields = event["facts"] | decision.outcome
        return Challenged(position=decision.position, id=self.id, slug=slug(self.id, event) or "", **fields)


_ChallengeNumber = Annotated[int, Field(strict=True, ge=1, le=MAX_POSITION, description="The challenge's number.")]


class Refute(_SluggedReview):
    """Close a challenge. The claim comes back once no evidenced challenge is open."""

    example = EXAMPLE_CLAIM | {"challenge": 1, "ground": "That week had two bank holidays"}

    challenge: _ChallengeNumber

    def review(self, call: Call, claim: Claim) -> None:
        claim.refute(self.challenge, self.ground)


class Withdraw(_Review):
    """Close one's own challenge."""

    needs = "reader"
    upward = True
    example = EXAMPLE_CLAIM | {"challenge": 1, "ground": "I misread the date"}

    challenge: _ChallengeNumber

    def review(self, call: Call, claim: Claim) -> None:
        claim.withdraw(self.challenge, self.ground, call.confinement)


class Retract(_Review):
    """Take a claim back, for good: one's own candidate or, for a steward, any."""

    needs = "writer"
    upward = True
    example = EXAMPLE_CLAIM | {"ground": "Proposed by mistake"}

    def review(self, call: Call, claim: Claim) -> None:
        claim.retract(self.ground, steward=call.holds("steward", write=True), confinement=call.confinement)


class Promote(_Review):
    """Turn an admitted claim into a pointer to a knowledge-base stance, for good."""

    example = EXAMPLE_CLAIM | {"stance": "refund-policy", "ground": "Now in the handbook"}

    stance: Text = Field(description="The stance that takes over.")

    def review(self, call: Call, claim: Claim) -> None:
        claim.promote(self.stance, self.ground)


class ClaimMethods:
    propose = method(Propose)
    admit = method(Admit)
    reject = method(Reject)
    challenge = method(Challenge)
    refute = method(Refute)
    withdraw = method(Withdraw)
    retract = method(Retract)
    promote = method(Promote)
