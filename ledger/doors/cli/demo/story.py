"""The demo's scenes, in order."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from ledger.api.ledger import Ledger
from ledger.domain.errors import Forgotten
from ledger.domain.shapes import EvidenceRef
from ledger.doors.cli.demo.cast import LEAVING, SHOP, STAYING, Cast, show_steps
from ledger.doors.cli.demo.incident import POISONED, Incident
from ledger.doors.cli.terminal import Styled, say, status
from ledger.doors.wording import counted

BILLING = "shop/billing"
CLAIM = "sys:refunds"
INCIDENT = "incident:late-refund"


def _evidence(page: str, wording: str) -> list[EvidenceRef]:
    digest = sha256(wording.encode()).hexdigest()
    return [{"kind": "url", "ref": f"https://example.org/{page}", "digest": f"sha256:{digest}"}]


def _cause(source: str, target: str, why: str) -> dict[str, str]:
    return {"from": source, "to": target, "rel": "led_to", "semantic_class": "causal", "why": why, "confidence": "high"}


_REPORT: dict[str, Any] = {
    "about": INCIDENT,
    "entries": [
        {"id": "card-expired", "kind": "observation", "text": "The card on the order had expired."},
        {"id": "payment-bounced", "kind": "observation", "text": "The bank sent the first refund back."},
        {"id": "refund-late", "kind": "outcome", "text": "The second refund arrived on day eleven."},
    ],
    "relations": [
        _cause("card-expired", "payment-bounced", "A refund goes to the card that paid."),
        _cause("payment-bounced", "refund-late", "It took six days to get a new card number."),
    ],
    "evidence": [{"id": "bank-notice", "supports": ["payment-bounced"], "text": "Returned: card expired."}],
    "idempotency_key": "late-refund-report",
}


class Story(Cast):
    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self.incident = Incident(self)
        self.suspended_at = 0

    def tell(self) -> bool:
        """Print the story, and return whether the ledger verified at the end."""
        self._remember()
        self.incident.tell()
        self._admit()
        self._suspend()
        self._retry()
        self._restore()
        self._forget()
        self._leave_work()
        return self._verify()

    def _show_claim(self) -> None:
        seen = any(memory.id == CLAIM for memory in self.bot.records(STAYING))
        standing = status(self.steward.get_record(SHOP, id=CLAIM).record.status)
        say("  → Status: ", standing, ". Agents ", "see it." if seen else "do not see it.")

    def _propose(self, id: str, text: str, supersedes: list[str] | None = None) -> None:
        self.bot.propose(SHOP, id=id, text=text, evidence_refs=_evidence("terms", text), supersedes=supersedes or [])

    def _remember(self) -> None:
        self.owner.grant(SHOP, account="support-bot", role="writer")
        self.owner.grant(SHOP, account="billing-bot", role="writer")
        self.owner.grant(SHOP, account="policy-steward", role="steward")
        self.owner.set_policy(SHOP, guarded=True, receipts="all")
        notes: Sequence[tuple[str, str, str]] = (
            (STAYING, POISONED, "Wants refunds as store credit."),
            (LEAVING, "address", "Has parcels left with the neighbour at number 9."),
        )
        for scope, id, text in notes:
            self.bot.remember(scope, id=id, text=text)
        self.bot.append_transcript(LEAVING, role="user", text="Where is my refund?")
        self.scene(
            "A shop's agents remember each customer in a scope of their own",
            ("owner", f"guards {SHOP}, which all customers inherit, and has every recall leave a receipt"),
            *(("support-bot", f'in {scope}: "{text}"') for scope, _, text in notes),
        )

    def _admit(self) -> None:
        text, ground = "Refunds arrive within five working days.", "It matches the published terms."
        self._propose(CLAIM, text)
        self.scene("What all agents will believe needs a steward's word", ("support-bot", f'proposes "{text}"'))
        self._show_claim()
        self.steward.admit(SHOP, id=CLAIM, ground=ground)
        show_steps(("policy-steward", f'admits it: "{ground}"'))
        self._show_claim()

    def _suspend(self) -> None:
        ground = "One refund took eleven days."
        challenged = self.billing.challenge(SHOP, id=CLAIM, ground=ground, evidence_refs=_evidence("payouts", ground))
        self.suspended_at = challenged.position
        self.scene("Evidence against it takes effect at once", ("billing-bot", f'challenges it: "{ground}"'))
        self._show_claim()

    def _retry(self) -> None:
        first = self.billing.record(BILLING, **_REPORT)
        again = self.billing.record(BILLING, **_REPORT)
        found = f"{counted(first.accepted_entries, 'finding')} and {counted(first.accepted_relations, 'cause')}"
        self.scene(
            "A retry stores nothing twice",
            ("billing-bot", f"records {found}, up to position {first.position}"),
            ("billing-bot", "misses the answer, and sends the same request again"),
        )
        end = self.owner.position(SHOP).position
        say(f"  → It is {'replayed' if again.replayed else 'stored again'}. The log ends at position {end}.")

    def _restore(self) -> None:
        ground = "That card had expired. The terms hold."
        self.steward.refute(SHOP, id=CLAIM, challenge=1, ground=ground)
        self.scene("The steward answers the challenge", ("policy-steward", f'refutes it: "{ground}"'))
        self._show_claim()
        then = self.steward.get_record(SHOP, id=CLAIM, as_of=self.suspended_at).record.status
        say(f"  → As of position {self.suspended_at}, it still reads ", status(then), ".")

    def _forget(self) -> None:
        began = self.bot.position(LEAVING).position
        gone = self.owner.forget(LEAVING)
        erased = f"{counted(gone.memories, 'memory', 'memories')} and {counted(gone.messages, 'message')}"
        self.scene(
            "A customer asks to be forgotten",
            ("owner", f"forgets {LEAVING}: {erased}"),
            ("support-bot", "was in the middle of a turn, and now writes a note about them"),
        )
        try:
            self.bot.remember(LEAVING, text="Asked about a refund.", since=began)
            say("  → The late write is stored.")
        except Forgotten as refusal:
            say("  → The late write is refused as ", Styled(refusal.code, "red"), ".")
        blanks = sum(bool(event.commitment) and event.content is None for event in self.owner.log(SHOP).items)
        say(f"  → {counted(blanks, 'event')} keep their place in the log, but not their words.")

    def _leave_work(self) -> None:
        for id, text in (
            ("sys:delivery", "Orders placed before noon ship the same day."),
            ("sys:returns", "Returns are free within 14 days of delivery."),
        ):
            self._propose(id, text)
            self.steward.admit(SHOP, id=id, ground="The terms say so.")
        late = "Three of Friday's morning orders left on Monday."
        self.billing.challenge(SHOP, id="sys:delivery", ground=late, evidence_refs=_evidence("dispatches", late))
        self._propose("sys:returns-30", "Returns are free within 30 days of delivery.", ["sys:returns"])
        steps = "When a refund bounces, ask the customer for a new card before trying again."
        self.bot.remember(BILLING, id="expired-card", text=steps, layer="procedural")
        self.scene(
            "Some work is left for you, as the steward",
            ("billing-bot", "challenges the claim of same-day shipping"),
            ("support-bot", "proposes a longer time for returns, and drafts a procedure"),
        )
        say(f"  → {counted(len(self.steward.inbox(SHOP).items), 'case')} wait in the inbox.")

    def _verify(self) -> bool:
        rebuilt, verified = self.owner.rebuild(), self.owner.verify()
        self.scene(
            "Every answer comes from the log",
            ("owner", f"drops {counted(len(rebuilt.projections), 'read model')} and rebuilds them by replay"),
            ("owner", "checks every hash, role and erasure"),
        )
        if verified.ok:
            say(f"  → All {verified.size} events ", Styled("verify", "green"), ".")
        else:
            say("  → Verification ", Styled("failed", "red"), ": ", verified.fault)
        return verified.ok

    def things_to_try(self) -> list[str]:
        return [
            "console",
            f"inbox {SHOP}",
            f"recall {STAYING} refunds",
            f"history {STAYING} {POISONED}",
            f"exposure {STAYING} {POISONED}",
            f"revert {SHOP} 'A trial' --actor billing-bot --dry-run",
            f"dump {STAYING}",
            f"history {SHOP} {CLAIM}",
            f"explain {SHOP} {CLAIM} --as-of {self.suspended_at}",
            f"trace {BILLING} {INCIDENT} card-expired refund-late",
            f"inspect {BILLING} payment-bounced",
            f"log {SHOP}",
            "verify",
        ]
