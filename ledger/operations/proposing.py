"""Proposing a claim."""

from collections.abc import Sequence
from unicodedata import normalize

from pydantic import Field

from ledger.domain.claim import Claim
from ledger.domain.decision import Decision
from ledger.domain.errors import Conflict, Invalid
from ledger.domain.events.claims import ClaimProposed
from ledger.domain.fields import CLAIM_PREFIX, ClaimId, ClaimStatus, Names, Statement, Text
from ledger.domain.scopes import MAX_DEPTH, lineage
from ledger.domain.shapes import EvidenceRef, EvidenceRefs
from ledger.domain.status import FINAL
from ledger.engine.call import Call
from ledger.engine.keyed import KeyedResult, KeyedWrite
from ledger.operations.reviews import find_claim
from projections.memories import MemoryRow

_LONGEST_REFERENCE = 2_600
_MOST_SPLITS = 8

EXAMPLE_CLAIM = {"scope": "acme", "id": "sys:refunds"}
EXAMPLE_EVIDENCE = [{"kind": "url", "ref": "https://example.org/terms", "digest": "sha256:9f2c"}]


class ClaimResult(KeyedResult):
    id: str
    status: ClaimStatus


def refuse_own_id(id: str | None, supersedes: list[str] | None) -> None:
    if supersedes and id in supersedes:
        raise Invalid("a claim cannot replace itself", f"supersedes[{supersedes.index(id)}]")


def replaceable(call: Call, ids: list[str]) -> list[MemoryRow]:
    rows = [find_claim(call, id, f"supersedes[{index}]") for index, id in enumerate(ids)]
    for index, row in enumerate(rows):
        if row.status in FINAL:
            raise Conflict(f"{row.id!r} is {row.status}, which is final", f"supersedes[{index}]")
    return rows


class Propose(KeyedWrite):
    """Offer a claim to everyone in the scope's subtree. It is a candidate, and hidden, until a steward admits it."""

    upward = True
    key_per_account = True
    bulky = True
    example = EXAMPLE_CLAIM | {"text": "Refunds take five days", "evidence_refs": EXAMPLE_EVIDENCE}

    text: Statement = Field(description="The claim. It can never be changed.")
    evidence_refs: EvidenceRefs = Field(description="1 to 20 of {kind: receipt, memory or url; ref; digest}.")
    id: ClaimId | None = Field(default=None, description="Begins with `sys:`. Generated if absent.")
    supersedes: Names = Field(default_factory=list, description="The claims of this scope that it asks to replace.")
    admission: Text | None = Field(
        default=None, description="The author's own word on its standing, which has no effect."
    )

    def check(self) -> None:
        refuse_own_id(self.id, self.supersedes)

    def written_ids(self) -> Sequence[str]:
        return [self.id] if self.id else []

    def decide(self, call: Call) -> Decision:
        replaced = replaceable(call, self.supersedes)
        if self.id and call.memory(self.id):
            raise Conflict(f"{self.id!r} is in use", "id")
        id = self.id or CLAIM_PREFIX + call.services.new_id()
        decision = call.decision()
        claim = Claim.blank(decision.position + 1, call.scope).join(decision)
        claim.propose(
            {"id": id, "text": self.text, "evidence_refs": self.evidence_refs, "claimed_admission": self.admission},
            [row.stream for row in replaced],
            within=call.confined_below,
            evidence=sorted({row.stream for each in self.evidence_refs if (row := _cited_memory(call, each))}),
        )
        decision.outcome["status"] = claim.status
        return decision

    def answer(self, call: Call, decision: Decision) -> ClaimResult:
        id = decision.first(ClaimProposed)["content"]["id"]
        return ClaimResult(position=decision.position, id=id, **decision.outcome)


def _cited_memory(call: Call, evidence: EvidenceRef) -> MemoryRow | None:
    """The memory that a piece of evidence names: as an id of the claim's scope, or as SCOPE#ID below that scope.

    The proposer need not be able to read it, since only the claim's stewards learn that it was found.
    """
    if evidence["kind"] != "memory" or len(ref := evidence["ref"]) > _LONGEST_REFERENCE or not ref.isprintable():
        return None
    ref = normalize("NFC", ref)
    splits = [(ref[:at], ref[at + 1 :]) for at, character in enumerate(ref) if character == "#"][:_MOST_SPLITS]
    for path, id in [(call.path, ref), *splits]:
        if path.count("/") < MAX_DEPTH and path and call.path in lineage(path):
            call.wait_for_purges([scope := call.services.pseudonyms.scope(path)])
            if row := call.memory(id, scope):
                return row
    return None
