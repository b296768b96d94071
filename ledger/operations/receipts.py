"""Receipts: the log's note of which memories a recall returned."""

from collections.abc import Sequence
from typing import Literal

from ledger.domain.decision import Decision
from ledger.domain.events.memories import ReceiptIssued
from ledger.engine.call import Call
from ledger.engine.operation import Write
from projections.erasures import first_forget_after


class IssueReceipt(Write):
    """Owed by a read, and so in no catalogue."""

    needs = "reader"

    operation: Literal["recall", "context"]
    seen_at: int
    items: list[list[int]]

    def subjects(self, call: Call) -> Sequence[tuple[str, str]]:
        return ()

    def decide(self, call: Call) -> Decision:
        # A mere read must not bring back the name of a scope that was forgotten.
        forgotten = call.memo(("ever forgotten", call.scope), lambda sql: first_forget_after(sql, call.scope, 0))
        decision = call.decision(stores=not forgotten)
        decision.add(ReceiptIssued, {"operation": self.operation, "seen_at": self.seen_at, "items": self.items})
        return decision
