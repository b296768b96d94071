"""Receipts: the log's note of which memories a recall returned."""

from typing import Literal

from ledger.domain.events.memories import ReceiptIssued
from ledger.engine.call import WriteCall
from ledger.engine.operation import Result, Write
from projections.erasures import first_forget_after


class IssueReceipt(Write):
    """Owed by a read, and so in no catalogue."""

    needs = "reader"

    operation: Literal["recall", "context"]
    seen_at: int
    items: list[list[int]]

    def run(self, call: WriteCall) -> Result:
        # A mere read must not bring back the name of a scope that was forgotten.
        if not call.memo(("ever forgotten", call.scope), lambda sql: first_forget_after(sql, call.scope, 0)):
            call.name_scope()
        call.record(ReceiptIssued, operation=self.operation, seen_at=self.seen_at, items=self.items)
        return Result(position=call.save()[-1]["position"])
