"""The claim aggregate: verdicts, challenges and endings."""

from typing import Any

from ledger.domain.aggregate import Aggregate
from ledger.domain.decision import present
from ledger.domain.errors import Conflict, Forbidden, NotFound
from ledger.domain.events import DomainEvent, claims
from ledger.domain.fields import ClaimStatus
from ledger.domain.scopes import ROOT
from ledger.domain.shapes import EvidenceRef
from ledger.domain.status import Verdict, claim_status

ENDINGS: dict[str, ClaimStatus] = {
    claims.ClaimSuperseded.type: "superseded",
    claims.ClaimRetracted.type: "retracted",
    claims.ClaimPromoted.type: "promoted",
}


class Claim(Aggregate):
    def start(self) -> None:
        self.author = ""
        self.within: str | None = None
        self.asks_to_replace: list[int] = []
        self.verdict: Verdict | None = None
        self.ending: ClaimStatus | None = None
        self.challengers: list[tuple[str, str | None]] = []
        """The account behind each challenge, and the scope to which it was confined."""
        self.open_challenges: set[int] = set()
        self.disputes: set[int] = set()

    @property
    def status(self) -> ClaimStatus:
        return self.ending or claim_status(self.verdict, disputed=bool(self.disputes))

    def apply(self, event: DomainEvent) -> None:
        match event:
            case claims.ClaimProposed():
                self.author, self.within, self.asks_to_replace = event.actor, event.within, event.supersedes
            case claims.ClaimAdmitted():
                self.verdict = "admitted"
            case claims.ClaimRejected():
                self.verdict = "rejected"
            case claims.ClaimChallenged():
                self.challengers.append((event.actor, event.within))
                self.open_challenges.add(event.challenge)
                if event.evidenced:
                    self.disputes.add(event.challenge)
            case claims.ChallengeRefuted() | claims.ChallengeWithdrawn():
                self.open_challenges.discard(event.challenge)
                self.disputes.discard(event.challenge)
            case _:
                self.ending = ENDINGS.get(event.type)

    def propose(self, content: claims.ClaimContent, supersedes: list[int], **facts: Any) -> None:
        self.emit(claims.ClaimProposed, content, supersedes=supersedes, **present(**facts))

    def admit(self, ground: str, *, replacing: bool) -> None:
        self.require_open()
        if replacing and self.disputes:
            raise Conflict("a claim that would be suspended cannot replace another; answer its challenges first")
        self.emit(claims.ClaimAdmitted, content={"ground": ground})

    def reject(self, ground: str) -> None:
        self.require_open()
        self.emit(claims.ClaimRejected, content={"ground": ground})

    def supersede(self, by: int, admission: int) -> None:
        self.require_open()
        self.emit(claims.ClaimSuperseded, by=by, admission=admission)

    def challenge(self, ground: str, evidence_refs: list[EvidenceRef] | None, within: str | None = None) -> int:
        self.require_open()
        number = len(self.challengers) + 1
        content = {"ground": ground, "evidence_refs": evidence_refs or []}
        self.emit(
            claims.ClaimChallenged,
            challenge=number,
            evidenced=bool(evidence_refs),
            content=content,
            **present(within=within),
        )
        return number

    def refute(self, challenge: int, ground: str) -> None:
        self._challenger(challenge)
        self._close(claims.ChallengeRefuted, challenge, ground)

    def withdraw(self, challenge: int, ground: str, confinement: str = ROOT) -> None:
        if not self._is_actors(*self._challenger(challenge), confinement):
            raise Forbidden(f"challenge {challenge} is another account's; a steward may refute it", "challenge")
        self._close(claims.ChallengeWithdrawn, challenge, ground, **self._within(confinement))

    def retract(self, ground: str, *, steward: bool, confinement: str = ROOT) -> None:
        own = self._is_actors(self.author, self.within, confinement)
        if not steward and (not own or (self.verdict and not self.ending)):
            raise Forbidden("only a steward may retract anything but their own candidate")
        self.require_open()
        self.emit(claims.ClaimRetracted, {"ground": ground}, **self._within(confinement))

    def promote(self, stance: str, ground: str) -> None:
        if self.status != "admitted":
            raise Conflict(f"only an admitted claim can be promoted, and this one is {self.status}")
        self.emit(claims.StanceNamed, content={"stance": stance})
        self.emit(claims.ClaimPromoted, content={"ground": ground})

    def require_open(self) -> None:
        if self.ending:
            raise Conflict(f"the claim is {self.ending}, which is final")

    def _within(self, confinement: str) -> dict[str, str]:
        return {} if self.scope.startswith(confinement) else {"within": confinement}

    def _is_actors(self, account: str, within: str | None, confinement: str) -> bool:
        """What a confined account did above its confinement is its own only within that confinement."""
        return account == self.decision.actor and (within or self.scope).startswith(confinement)

    def _challenger(self, challenge: int) -> tuple[str, str | None]:
        if not 1 <= challenge <= len(self.challengers):
            raise NotFound(f"the claim has no challenge {challenge}", "challenge")
        return self.challengers[challenge - 1]

    def _close(self, kind: type[claims.Review], challenge: int, ground: str, **facts: Any) -> None:
        self.require_open()
        if challenge not in self.open_challenges:
            raise Conflict(f"challenge {challenge} is already closed", "challenge")
        self.emit(kind, {"ground": ground}, challenge=challenge, **facts)
