"""Receipts: the log's note of which memories a read returned."""

from collections.abc import Sequence
from typing import Literal

from ledger.domain.decision import Decision
from ledger.domain.events.memories import ReceiptIssued
from ledger.engine.call import Call
from ledger.engine.operation import Write
from ledger.operations.views import MemoryView
from projections.erasures import first_forget_after

ReceiptedRead = Literal["recall", "context", "get_record", "inspect"]

RECEIPT_HELP = "Log what was returned. By default, when there is a run, or it holds something shared or reviewed."


class IssueReceipt(Write):
    """Log what a read returned. Only a read asks for this write, so the catalogue does not list it."""

    op = "receipt"
    needs = "reader"
    upward = True

    operation: ReceiptedRead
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


def receipt_for(
    call: Call, operation: ReceiptedRead, items: Sequence[MemoryView], wanted: bool | None, run: str | None = None
) -> Write | None:
    """Return the receipt to log for a read, if the policy, or the caller's `wanted` and `run`, call for one."""
    call.label_run(run)
    may_write = call.holds("reader", write=True) or (not call.holds("reader") and call.inherits("reader", write=True))
    if call.as_of is not None or call.services.database.is_replica or not may_write:
        return None
    if not wanted:
        lower_scopes = {
            call.services.pseudonyms.scope(item.scope) for item in items if len(item.scope) > len(call.path)
        }
        shared = any(item.bucket == "system" or item.layer == "procedural" or item.scope != call.path for item in items)
        by_default = shared or call.run is not None
        needed = {None: by_default and wanted is None, "none": False, "shared": by_default, "all": True}
        # A lower scope's policy can add a receipt to a read from above, and can never drop one.
        if not any(needed[call.policy(scope).receipts] for scope in {call.scope, *lower_scopes}):
            return None
    shown = [[item.stream or 0, item.revision or 0] for item in items]
    return IssueReceipt(scope=call.path, run=run, operation=operation, seen_at=call.head, items=shown)
