"""Staging memories and corrections, and resolving what is staged."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from ledger.domain.errors import Conflict, Invalid
from ledger.domain.events import Event
from ledger.domain.events.erasures import StagingDiscarded
from ledger.domain.events.memories import MemoryStaged
from ledger.domain.fields import MAX_ITEMS, Count, Flag, MemoryId, Metadata, Name, Salience, Text
from ledger.domain.memory import CORRECTION_AUTHORITY, CORRECTION_ORIGIN, Memory, guard_correction
from ledger.domain.roles import Role
from ledger.domain.shapes import Items, MemoryFields
from ledger.engine.call import Call, WriteCall
from ledger.engine.keyed import FencedWrite, KeyedResult, KeyedWrite
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Model, Result, Write
from ledger.engine.paging import Listing, Page
from ledger.log import reading
from ledger.operations.memories import memory_content, place_of
from ledger.operations.views import MemoryView
from projections import erasures, memories, names, staging

_BATCH_HELP = "A name under which to publish or discard it apart from other staging."


def _stage(call: WriteCall, fields: Mapping[str, Any], batch: str | None, correction: bool | None = None) -> None:
    content = {"batch": batch, "memory": memory_content(call, fields)}
    call.record(MemoryStaged, layer=fields["layer"], bucket=fields["bucket"], correction=correction, content=content)


class Staged(KeyedResult):
    ids: list[str]


class Stage(KeyedWrite):
    """Set memories aside, durable but unseen, until `publish` or `discard`."""

    at_root = False
    bulky = True
    default_since = 0
    example = {"scope": "acme/alice", "batch": "turn-1", "records": [{"text": "Alice asked about trains"}]}

    records: Annotated[Items[MemoryFields], Field(min_length=1)] = Field(
        description="Each has the fields of `remember`."
    )
    batch: Name | None = Field(default=None, description=_BATCH_HELP)

    def decide(self, call: WriteCall) -> dict[str, Any]:
        ids = [record["id"] for record in self.records if record["id"]]
        if ids and not call.holds("steward", write=True):
            for row in memories.by_ids(call.sql, call.scope, ids).values():
                if row.sort == "correction":
                    guard_correction(row.id, steward=False)
        call.name_scope()
        for record in self.records:
            _stage(call, record, self.batch)
        return {}

    def answer(self, call: WriteCall, events: list[Event], outcome: dict[str, Any]) -> Staged:
        ids = [event["content"]["memory"]["id"] for event in events[-len(self.records) :]]
        return Staged(position=events[-1]["position"], ids=ids)


class Corrected(KeyedResult):
    record: MemoryView


class Correction(KeyedWrite):
    """Stage a person's own correction of their profile. Once it is published, only a steward can replace it."""

    needs = "steward"
    at_root = False
    example = {"scope": "acme/alice", "id": "home", "text": "I live in Oslo", "fields": {"city": "Oslo"}}

    id: MemoryId = Field(description="The memory's id.")
    text: Text = Field(description="What the person said.")
    fields: Metadata = Field(description="The profile's fields, with their new values.")
    salience: Salience = Field(default=0.9, description="How much it matters, from 0 to 1.")
    batch: Name | None = Field(default=None, description=_BATCH_HELP)

    def decide(self, call: WriteCall) -> dict[str, Any]:
        fixed = {"metadata": self.fields, "origin": CORRECTION_ORIGIN, "layer": "semantic", "bucket": "user"}
        call.name_scope()
        _stage(call, self.__dict__ | fixed, self.batch, correction=True)
        return {}

    def answer(self, call: WriteCall, events: list[Event], outcome: dict[str, Any]) -> Corrected:
        event = events[-1]
        record = MemoryView(
            **event["content"]["memory"],
            scope=call.path,
            revision=None,
            status="staged",
            layer=event["facts"]["layer"],
            bucket=event["facts"]["bucket"],
            edited_by=CORRECTION_AUTHORITY,
            author=names.account_names(call.sql, [event["actor"]])[event["actor"]],
        )
        return Corrected(position=event["position"], record=record)


class _Resolve(Write):
    reads_subtree = True

    batch: Name | None = Field(default=None, description="Only this batch. Without it, only what has no batch.")
    all: Flag = Field(default=False, description="Every batch. Needs a steward.")

    def check(self) -> None:
        if self.all and self.batch is not None:
            raise Invalid("cannot be given with a batch", "all")

    def required_role(self) -> Role:
        return "steward" if self.all else "writer"

    def waiting(self, call: Call) -> list[int]:
        return staging.waiting(call.sql, call.scope, None if self.all else self.batch or staging.NO_BATCH)


class Published(Result):
    published: int


class Publish(_Resolve, FencedWrite):
    """Apply what is staged here and below, in staging order."""

    example = {"scope": "acme/alice", "batch": "turn-1"}

    staged_at: Annotated[list[Count], Field(max_length=MAX_ITEMS, fail_fast=True)] | None = Field(
        default=None,
        description="Positions that `stage` returned. If what they staged has been discarded, nothing is published.",
    )

    def run(self, call: WriteCall) -> Published:
        self.check_fence(call, self.since)
        if discard := self.staged_at and erasures.first_discard_of(call.sql, call.scope, self.staged_at):
            raise Conflict(f"some of what was staged was discarded at position {discard}", "staged_at")
        copies = reading.events_at(call.sql, self.waiting(call)).values()
        ids: dict[str, list[str]] = defaultdict(list)
        for copy in copies:
            ids[copy["scope"]].append(copy["content"]["memory"]["id"])
        rows = [row for scope in ids for row in memories.by_ids(call.sql, scope, ids[scope]).values()]
        loaded = call.load_memories(rows)
        opened = {(row.scope, row.id): (loaded[row.stream], place_of(call, row)) for row in rows}
        for copy in copies:
            scope, content = copy["scope"], copy["content"]["memory"]
            if (key := (scope, content["id"])) not in opened:
                opened[key] = (call.start(Memory, scope), {})
            memory, place = opened[key]
            steward = call.holds("steward", scope, write=True)
            memory.write(content | place, steward=steward, staged=copy["stream"], author=copy["actor"], **copy["facts"])
        call.save()
        return Published(position=call.head, published=len(copies))


class Discarded(Result):
    discarded: int


class Discard(_Resolve):
    """Erase what is staged here and below, and free its idempotency keys."""

    example = {"scope": "acme/alice", "batch": "turn-1"}

    def run(self, call: WriteCall) -> Discarded:
        if streams := self.waiting(call):
            call.record(StagingDiscarded, streams=streams, keys=_freed_keys(call, streams))
            call.save()
        return Discarded(position=call.head, discarded=len(streams))


def _freed_keys(call: Call, streams: list[int]) -> list[str]:
    """The keys of the dropped writes. One that lost a record to `delete_record` stays, so no retry brings that back."""
    dropped = reading.envelopes_at(call.sql, streams)
    keys = []
    for last, event in dropped.items():
        keyed = event.get("idempotency")
        if keyed and reading.count_content(call.sql, last - keyed["events"], last) == keyed["events"]:
            keys.append(keyed["key"])
    return keys


class Batch(Model):
    scope: str
    batch: str | None
    count: int
    oldest: str


class BatchPage(Page):
    items: list[Batch]


class Batches(Listing):
    """List the staging that waits here and below, without its content."""

    needs = "steward"
    example = {"scope": "acme"}

    def run(self, call: Call) -> BatchPage:
        found = staging.batches(call.sql, call.scope, self.resume("", ""), self.limit + 1)
        rows, cursor = self.cut(found, lambda row: row[:2])
        items = [
            Batch(scope=path, batch=name or None, count=count, oldest=oldest) for path, name, count, oldest in rows
        ]
        return BatchPage(position=call.position, items=items, next_cursor=cursor)


class ProfileFields(Result):
    fields: dict[str, Any]


class Profile(HistoricalRead):
    """Merge the fields of this exact scope's corrections, in publishing order."""

    example = {"scope": "acme/alice"}

    def run(self, call: Call) -> ProfileFields:
        where = f"scope = ? AND {memories.IS_CORRECTION} ORDER BY written"
        written = [row.written for row in memories.select(call.sql, where, [call.scope], call.as_of)]
        content = reading.content_at(call.sql, written)
        fields = {name: value for position in written for name, value in content[position]["metadata"].items()}
        return ProfileFields(position=call.position, fields=fields)


class StagingMethods:
    stage = method(Stage)
    correction = method(Correction)
    publish = method(Publish)
    discard = method(Discard)
    batches = method(Batches)
    profile = method(Profile)
