"""Staging memories and corrections, and resolving what is staged."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from ledger.domain.decision import Decision, present
from ledger.domain.errors import Conflict, Invalid
from ledger.domain.events import Event
from ledger.domain.events.erasures import StagingDiscarded
from ledger.domain.events.memories import MemoryStaged
from ledger.domain.fields import MAX_ITEMS, Count, Flag, MemoryId, Metadata, Name, Salience, Text
from ledger.domain.memory import CORRECTION_AUTHORITY, CORRECTION_ORIGIN, revision_state
from ledger.domain.memory_fields import MemoryFields, content_of
from ledger.domain.roles import Role
from ledger.domain.shapes import Items
from ledger.domain.times import stamp_of
from ledger.engine.call import Call
from ledger.engine.keyed import FencedWrite, KeyedResult, KeyedWrite
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Model, Result, Write
from ledger.engine.paging import Listing, Page
from ledger.log import reading
from ledger.operations.cascade import cascade
from ledger.operations.revisions import (
    Current,
    add_revision,
    current_revisions,
    require_right_to_replace,
    reserved_for_stewards,
)
from ledger.operations.sources import check_sources, resolve_sources, sources_kept
from ledger.operations.views import MemoryView
from projections import erasures, memories, names, staging

if TYPE_CHECKING:
    # Callers give dicts, which validation turns into `MemoryFields`.
    Records = Sequence[Any]
else:
    Records = Annotated[Items[MemoryFields], Field(min_length=1)]

MAX_STAGED_SOURCES = 50_000

_BATCH_HELP = "A name under which to publish or discard it apart from other staging."


def _stage(call: Call, decision: Decision, fields: dict[str, Any], batch: str | None, **facts: Any) -> None:
    content = {"batch": batch, "memory": content_of(fields, fields["id"] or call.services.new_id())}
    decision.add(MemoryStaged, {"layer": fields["layer"], "bucket": fields["bucket"], **present(**facts)}, content)


class Staged(KeyedResult):
    ids: list[str]


class Stage(KeyedWrite):
    """Set memories aside, durable but unseen, until `publish` or `discard`."""

    at_root = False
    bulky = True
    changes_memories = True
    default_since = 0
    example = {"scope": "acme/alice", "batch": "turn-1", "records": [{"text": "Alice asked about trains"}]}

    records: Records = Field(description="Each has the fields of `remember`.")
    batch: Name | None = Field(default=None, description=_BATCH_HELP)

    def check(self) -> None:
        if sum(len(record.derived_from or ()) for record in self.records) > MAX_STAGED_SOURCES:
            raise Invalid(f"should name at most {MAX_STAGED_SOURCES:,} sources in all; stage them in parts", "records")
        for index, record in enumerate(self.records):
            if record.derived_from:
                check_sources(self.scope, record.id, record.derived_from, f"records[{index}].derived_from")

    def written_ids(self) -> Sequence[str]:
        return [record.id for record in self.records if record.id]

    def subjects(self, call: Call) -> Sequence[tuple[str, str]] | None:
        has_sources = any(record.derived_from for record in self.records)
        return None if has_sources else [(call.scope, id) for id in self.written_ids()]

    def decide(self, call: Call) -> Decision:
        held = call.ahead.memories(call.sql, call.scope, self.written_ids())
        decision = call.decision()
        for index, record in enumerate(self.records):
            row, field = held.get(record.id), f"records[{index}].derived_from"
            require_right_to_replace(call, row, record.layer)
            sources = record.derived_from and resolve_sources(call, row, record.derived_from, field)
            _stage(call, decision, vars(record), self.batch, sources=sources)
        return decision

    def answer(self, call: Call, decision: Decision) -> Staged:
        ids = [event["content"]["memory"]["id"] for event in decision.events[-len(self.records) :]]
        return Staged(position=decision.position, ids=ids)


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

    def written_ids(self) -> Sequence[str]:
        return [self.id]

    def decide(self, call: Call) -> Decision:
        fixed = {"metadata": self.fields, "origin": CORRECTION_ORIGIN, "layer": "semantic", "bucket": "user"}
        decision = call.decision()
        _stage(call, decision, self.__dict__ | fixed, self.batch, correction=True)
        return decision

    def answer(self, call: Call, decision: Decision) -> Corrected:
        event = decision.first(MemoryStaged)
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

    def waiting(self, call: Call, author: str | None = None) -> list[int]:
        return staging.waiting(call.sql, call.scope, None if self.all else self.batch or staging.NO_BATCH, author)


class Published(Result):
    published: int
    skipped: int = Field(description="Copies that stay staged, since their authors no longer have the role for them.")


class Publish(_Resolve, FencedWrite):
    """Apply what is staged here and below, in staging order."""

    example = {"scope": "acme/alice", "batch": "turn-1"}

    staged_at: Annotated[list[Count], Field(max_length=MAX_ITEMS, fail_fast=True)] | None = Field(
        default=None,
        description="Positions that `stage` returned. If what they staged has been discarded, nothing is published.",
    )

    def decide(self, call: Call) -> Decision:
        if discard := self.staged_at and erasures.first_discard_of(call.sql, call.scope, self.staged_at):
            raise Conflict(f"some of what was staged was discarded at position {discard}", "staged_at")
        copies = reading.events_at(call.sql, self.waiting(call))
        targets = [(copy["scope"], copy["content"]["memory"]["id"]) for copy in copies.values()]
        self.check_id_fence(call, targets)
        ids = defaultdict(list)
        for scope, id in targets:
            ids[scope].append(id)
        held = current_revisions(
            call, [row for scope in ids for row in memories.by_ids(call.sql, scope, ids[scope]).values()]
        )
        sources = sources_kept(call, copies.values())
        decision = call.decision(stores=False)
        revised: dict[tuple[str, str], Event] = {}
        for target, (position, copy) in zip(targets, copies.items(), strict=True):
            current = Current(revision_state(last), last) if (last := revised.get(target)) else held.get(target)
            if _author_may_stage(call, copy, current):
                call.require_unguarded(copy["scope"])
                copy["facts"].pop("sources", None)
                require_right_to_replace(call, current and current.row, copy["facts"]["layer"])
                facts = copy["facts"] | present(staged=position, author=copy["actor"], sources=sources.get(position))
                revised[target] = add_revision(call, decision, copy["scope"], current, facts, copy["content"]["memory"])
        published = len(decision.events) - decision.names
        decision.outcome = {"published": published, "skipped": len(copies) - published}
        if held or sources:
            cascade(call, decision)
        return decision

    def answer(self, call: Call, decision: Decision) -> Published:
        return Published(position=decision.position, **decision.outcome)


def _author_may_stage(call: Call, copy: Event, current: Current | None) -> bool:
    facts = copy["facts"]
    reserved = "correction" in facts or reserved_for_stewards(current and current.row, facts["layer"])
    role: Role = "steward" if reserved or call.policy(copy["scope"]).guarded else "writer"
    return call.granted(copy["actor"], role, copy["scope"], write=True)


class Discarded(Result):
    discarded: int


class Discard(_Resolve):
    """Erase what is staged here and below, and free its idempotency keys. A writer drops only its own copies."""

    example = {"scope": "acme/alice", "batch": "turn-1"}

    def decide(self, call: Call) -> Decision:
        streams = self.waiting(call, None if call.holds("steward", write=True) else call.actor)
        decision = call.decision(stores=False)
        if streams:
            decision.add(StagingDiscarded, {"streams": streams, "keys": _freed_keys(call, streams)})
        decision.outcome["discarded"] = len(streams)
        return decision

    def answer(self, call: Call, decision: Decision) -> Discarded:
        return Discarded(position=decision.position, **decision.outcome)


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

    def read(self, call: Call) -> BatchPage:
        found = staging.batches(call.sql, call.scope, self.resume("", ""), self.limit + 1)
        rows, cursor = self.cut(found, lambda row: row[:2])
        times = reading.times_at(call.sql, [oldest for *_, oldest in rows])
        items = [
            Batch(scope=path, batch=name or None, count=count, oldest=stamp_of(times[oldest]))
            for path, name, count, oldest in rows
        ]
        return BatchPage(position=call.position, items=items, next_cursor=cursor)


class ProfileFields(Result):
    fields: dict[str, Any]


class Profile(HistoricalRead):
    """Merge the fields of this exact scope's corrections, in publishing order."""

    example = {"scope": "acme/alice"}

    def read(self, call: Call) -> ProfileFields:
        where = f"scope = ? AND {memories.IS_CORRECTION} AND {memories.VISIBLE_AT} ORDER BY written"
        written = [row.written for row in memories.select(call.sql, where, [call.scope, call.now], call.as_of)]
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
