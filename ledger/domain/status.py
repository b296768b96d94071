"""The rules that give a memory its status."""

from typing import Literal

from ledger.domain.fields import ClaimStatus

Verdict = Literal["admitted", "rejected"]

VISIBLE = ("published", "approved", "admitted")
FINAL = ("superseded", "retracted", "promoted")


def written_status(layer: str) -> str:
    """The status of a new revision."""
    return "draft" if layer == "procedural" else "published"


def claim_status(verdict: Verdict | None, *, disputed: bool) -> ClaimStatus:
    """The status of a claim that is not final. It is `disputed` while an evidenced challenge is open."""
    if verdict is None:
        return "candidate"
    return "suspended" if verdict == "admitted" and disputed else verdict
