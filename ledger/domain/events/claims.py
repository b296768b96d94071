"""Events on a claim's stream. All that decides a status is a fact, so erasing a review's words changes none."""

from typing import NotRequired

from pydantic import SkipValidation
from typing_extensions import TypedDict

from ledger.domain.events.base import DomainEvent
from ledger.domain.shapes import EvidenceRef


class ClaimContent(TypedDict):
    id: str
    text: str
    evidence_refs: list[EvidenceRef]
    claimed_admission: str | None


class ReviewContent(TypedDict):
    ground: str
    evidence_refs: NotRequired[list[EvidenceRef]]


class StanceContent(TypedDict):
    stance: str


class ClaimProposed(DomainEvent):
    """A claim was offered. `supersedes` holds the streams of the claims that it asks to replace.

    `within` is the lower scope to which its author was confined, and `evidence` the memories that its evidence names.
    """

    type = "claim.proposed"
    label = "id"
    supersedes: list[int]
    within: str | None = None
    evidence: list[int] | None = None
    content: SkipValidation[ClaimContent | None] = None


class Review(DomainEvent):
    content: SkipValidation[ReviewContent | None] = None


class ClaimAdmitted(Review):
    """A steward's verdict for the claim."""

    type = "claim.admitted"


class ClaimRejected(Review):
    """A steward's verdict against the claim."""

    type = "claim.rejected"


class ClaimChallenged(Review):
    """An account disputed the claim. `within` is the lower scope to which that account was confined."""

    type = "claim.challenged"
    challenge: int
    evidenced: bool
    within: str | None = None


class ChallengeRefuted(Review):
    """A steward closed a challenge."""

    type = "challenge.refuted"
    challenge: int


class ChallengeWithdrawn(Review):
    """The account that made a challenge closed it."""

    type = "challenge.withdrawn"
    challenge: int
    within: str | None = None


class ClaimRetracted(Review):
    """The claim was taken back, for good."""

    type = "claim.retracted"
    within: str | None = None


class StanceNamed(DomainEvent):
    """Comes just before a promotion. It stands apart so that the stance outlives the erasure of the steward's words."""

    type = "claim.stance_named"
    content: SkipValidation[StanceContent | None] = None


class ClaimPromoted(Review):
    """The claim became a pointer to a knowledge-base stance, for good."""

    type = "claim.promoted"


class ClaimSuperseded(DomainEvent):
    """The claim on stream `by` replaced this one, through the admission at position `admission`."""

    type = "claim.superseded"
    by: int
    admission: int
