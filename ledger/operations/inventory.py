"""Reading memories by id, and listing them."""

from typing import Annotated, Literal, cast

from pydantic import Field

from ledger.domain.fields import ANY_CASE, ClaimStatus, Flag, Layer, MemoryStatus, Name
from ledger.domain.filters import WHERE_HELP, Where, matcher
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Write
from ledger.operations.listings import MemoryListing
from ledger.operations.receipts import ReceiptedRead, receipt_for
from ledger.operations.views import MemoryPage, RecordResult, views
from projections.memories import STATUS_AT, VISIBLE_AT
from projections.visibility import Filter

LAYER_FILTER_HELP = "Only this layer."


class ReadById(HistoricalRead):
    upward = True

    id: Name = Field(description="The memory's id.")
    receipt: Flag = Field(default=False, description="Log that it was shown, as a recall would.")

    def follow_up(self, call: Call, result: RecordResult) -> Write | None:
        return receipt_for(call, cast(ReceiptedRead, self.op), [result.record], True) if self.receipt else None


class GetRecord(ReadById):
    """Read one memory of this exact scope, whatever its status."""

    reads_subtree = False
    example = {"scope": "acme/alice", "id": "diet"}

    def read(self, call: Call) -> RecordResult:
        return RecordResult(position=call.position, record=views(call, [call.find(self.id)])[0])


class RecordPage(MemoryListing):
    """List what a scope can see: its visible memories, then its ancestors'."""

    reads_subtree = False
    example = {"scope": "acme/alice"}

    layer: Layer | None = Field(default=None, description=LAYER_FILTER_HELP)

    def read(self, call: Call) -> MemoryPage:
        visible = Filter(VISIBLE_AT, [call.now]).equal("layer", self.layer)
        return self.upward_page(call, visible, visible)


class InventoryPage(MemoryListing):
    """List what a scope owns, in every status."""

    example = {"scope": "acme", "subtree": True}

    layer: Layer | None = Field(default=None, description=LAYER_FILTER_HELP)
    status: Annotated[Literal[MemoryStatus, ClaimStatus], ANY_CASE] | None = Field(
        default=None, description="Only this status."
    )
    where: Where | None = Field(default=None, description=WHERE_HELP)
    subtree: Flag = Field(default=False, description="Include the scopes below.")

    def read(self, call: Call) -> MemoryPage:
        wanted = Filter(test=matcher(self.where) if self.where else None).equal("layer", self.layer)
        if self.status:
            wanted = wanted.also(f"{STATUS_AT} = ?", call.now, self.status)
        return self.downward_page(call, wanted, subtree=self.subtree)


class InventoryMethods:
    get_record = method(GetRecord)
    record_page = method(RecordPage)
    inventory_page = method(InventoryPage)
