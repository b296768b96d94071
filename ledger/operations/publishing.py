"""Listing what is staged, and publishing or discarding it."""

from collections import defaultdict
from typing import Annotated

from pydantic import Field

from ledger.domain.decision import Decision, present
from ledger.domain.errors import Conflict, Invalid
from ledger.domain.events import Event
from ledger.domain.events.erasures import StagingDiscarded
from ledger.domain.fields import MAX_ITEMS, Count, Flag, Name
from ledger.domain.memory import revision_state
from ledger.domain.roles import Role
from ledger.domain.times import stamp_of
from ledger.engine.call import Call
from ledger.engine.keyed import FencedWrite
from ledger.engine.operation import Model, Result, Write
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
from ledger.operations.sources import sources_kept
from projections import erasures, memories, staging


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
