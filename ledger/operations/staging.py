"""Staging memories and corrections, and the profile that published corrections make."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from ledger.domain.decision import Decision, present
from ledger.domain.errors import Invalid
from ledger.domain.events.memories import MemoryStaged
from ledger.domain.fields import MemoryId, Metadata, Name, Salience, Text
from ledger.domain.memory import CORRECTION_AUTHORITY, CORRECTION_ORIGIN
from ledger.domain.memory_fields import MemoryFields, content_of
from ledger.domain.shapes import Items
from ledger.engine.call import Call
from ledger.engine.keyed import KeyedResult, KeyedWrite
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Result
from ledger.log import reading
from ledger.operations.publishing import Batches, Discard, Publish
from ledger.operations.revisions import (
    require_right_to_replace,
)
from ledger.operations.sources import check_sources, resolve_sources
from ledger.operations.views import MemoryView
from projections import memories, names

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
