"""The rules that give a memory or a claim its status."""

from typing import Literal

from ledger.domain.fields import ClaimStatus

Verdict = Literal["admitted", "rejected"]

VISIBLE = ("published", "approved", "admitted")
FINAL = ("superseded", "retracted", "promoted")
# These show even when the memory has also expired.
ABOVE_EXPIRY = ("reverted", "retired", "superseded")

# The mark of a write that also named the memory as a source. It hides the memory, which goes on standing as a source.
SUMMARISED = "summarised"


def written_status(layer: str) -> str:
    """The status of a new revision."""
    return "draft" if layer == "procedural" else "published"


def memory_status(layer: str, review: str | None, mark: str | None, *, stale: bool, reverted: bool) -> str:
    """The status of a memory or procedure, but for expiry, which depends on the time of the read."""
    if reverted:
        return "reverted"
    if mark:
        return "superseded" if mark == SUMMARISED else mark
    return "stale" if stale else review or written_status(layer)


def status_at(status: str, expires: int | None, now: int) -> str:
    return "expired" if expires is not None and expires <= now and status not in ABOVE_EXPIRY else status


def claim_status(verdict: Verdict | None, *, disputed: bool) -> ClaimStatus:
    """The status of a claim that is not final. It is `disputed` while an evidenced challenge is open."""
    if verdict is None:
        return "candidate"
    return "suspended" if verdict == "admitted" and disputed else verdict
