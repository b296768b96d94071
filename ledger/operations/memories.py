"""Writing a memory, and reading memories back."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from ledger.domain.events import Event
from ledger.domain.events.memories import MemoryContent
from ledger.domain.fields import AnyText, Bucket, Count, Flag, Layer, MemoryId, Metadata, Name, Salience, Text
from ledger.domain.memory import Memory
from ledger.engine.call import Call, WriteCall
from ledger.engine.keyed import KeyedResult, KeyedWrite
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead
from ledger.log import reading
from ledger.operations.listings import MemoryListing
from ledger.operations.views import MemoryPage, RecordResult, views
from projections.memories import IS_VISIBLE, MemoryRow
from projections.visibility import Filter

LAYER_FILTER_HELP = "Only this layer."


def memory_content(call: Call, fields: Mapping[str, Any]) -> MemoryContent:
    return {
        "id": fields["id"] or call.services.new_id(),
        "text": fields["text"],
        "salience": fields["salience"],
        "origin": fields["origin"],
        "metadata": fields["metadata"],
    }


def place_of(call: Call, row: MemoryRow | None) -> Any:
    """The fields that only `record` changes, which any other write carries over."""
    if row is None or row.about is None:
        return {}
    content = reading.content_at(call.sql, [row.written])[row.written]
    return {name: content[name] for name in ("about", "kind", "coordinates")}


class Remembered(KeyedResult):
    id: str
    revision: int


class Remember(KeyedWrite):
    """Store a memory, or the next revision of one. It is published at once."""

    at_root = False
    example = {"scope": "acme/alice", "id": "diet", "text": "Alice is vegetarian"}

    text: Text = Field(description="What to remember; it comes back exactly as given.")
    id: MemoryId | None = Field(
        default=None, description="Generated if absent. Writing an id again makes its next revision."
    )
    bucket: Bucket = Field(default="learned", description="`user` if a person asked to keep it.")
    layer: Layer = Field(
        default="semantic", description="A `procedural` memory is a draft until a steward approves it."
    )
    salience: Salience = Field(default=0.5, description="How much it matters, from 0 to 1.")
    origin: AnyText | None = Field(default=None, description="A label for what produced it.")
    metadata: Metadata = Field(default_factory=dict, description="A JSON object of at most 64 KiB.")
    expected_revision: Count | None = Field(
        default=None, description="Write only if it is at this revision; 0 if it must be new."
    )

    def content(self, call: Call) -> MemoryContent:
        return memory_content(call, self.__dict__)

    def decide(self, call: WriteCall) -> dict[str, Any]:
        row = call.memory(self.id) if self.id else None
        content = self.content(call)
        content.update(place_of(call, row))
        call.name_scope()
        memory = call.load_memory(row) if row else call.start(Memory)
        steward = row is not None and call.holds("steward", write=True)
        memory.write(content, steward=steward, expected=self.expected_revision, layer=self.layer, bucket=self.bucket)
        return {}

    def answer(self, call: WriteCall, events: list[Event], outcome: dict[str, Any]) -> Remembered:
        event = events[-1]
        return Remembered(position=event["position"], id=event["content"]["id"], revision=event["facts"]["revision"])


class GetRecord(HistoricalRead):
    """Read one memory of this exact scope, whatever its status."""

    upward = True
    reads_subtree = False
    example = {"scope": "acme/alice", "id": "diet"}

    id: Name = Field(description="The memory's id.")

    def run(self, call: Call) -> RecordResult:
        return RecordResult(position=call.position, record=views(call, [call.find(self.id)])[0])


class RecordPage(MemoryListing):
    """List what a scope can see: its visible memories, then its ancestors'."""

    reads_subtree = False
    example = {"scope": "acme/alice"}

    layer: Layer | None = Field(default=None, description=LAYER_FILTER_HELP)

    def run(self, call: Call) -> MemoryPage:
        visible = Filter(IS_VISIBLE).equal("layer", self.layer)
        return self.upward_page(call, visible, visible)


class InventoryPage(MemoryListing):
    """List what a scope owns, in every status."""

    example = {"scope": "acme", "subtree": True}

    layer: Layer | None = Field(default=None, description=LAYER_FILTER_HELP)
    subtree: Flag = Field(default=False, description="Include the scopes below.")

    def run(self, call: Call) -> MemoryPage:
        return self.downward_page(call, Filter().equal("layer", self.layer), subtree=self.subtree)


class MemoryMethods:
    remember = method(Remember)
    get_record = method(GetRecord)
    record_page = method(RecordPage)
    inventory_page = method(InventoryPage)
