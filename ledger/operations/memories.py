"""Writing a memory."""

from collections.abc import Sequence
from functools import reduce
from typing import Annotated, Any

from pydantic import Field

from ledger.domain.decision import Decision
from ledger.domain.errors import Conflict, Forbidden, Invalid
from ledger.domain.events import Event
from ledger.domain.events.memories import ITEM_MADE_FROM, MemoryContent, MemorySuperseded, MemoryWritten
from ledger.domain.fields import Count, MemoryId, Names
from ledger.domain.memory import changed_state, revision_state
from ledger.domain.memory_fields import CONTENT_FIELDS, MemoryChanges, MemoryFields, content_of
from ledger.domain.status import ABOVE_EXPIRY, written_status
from ledger.engine.call import Call
from ledger.engine.keyed import KeyedResult, KeyedWrite
from ledger.engine.methods import method
from ledger.engine.operation import Operation
from ledger.operations.cascade import cascade
from ledger.operations.revisions import add_revision, current_revision, expect_revision, require_right_to_replace
from ledger.operations.sources import check_sources, named_by, resolve_sources, sources_kept

MAX_SUPERSEDED = 100


class Remembered(KeyedResult):
    id: str
    revision: int
    status: str = Field(description="`draft` for a procedure, which is hidden until a steward approves it.")


def remembered(decision: Decision) -> Remembered:
    event = decision.first(MemoryWritten)
    facts = event["facts"]
    status = decision.outcome.get("status") or written_status(facts["layer"])
    return Remembered(position=decision.position, id=event["content"]["id"], revision=facts["revision"], status=status)


def note_status(call: Call, decision: Decision, written: Event) -> None:
    """Keeps the revision's status for the answer, for when the layer alone does not give it."""
    later = [event for event in decision.events if event["stream"] == written["stream"] and event is not written]
    decision.outcome["status"] = reduce(changed_state, later, revision_state(written)).status_at(call.now)


class _RevisionWrite(KeyedWrite):
    at_root = False
    changes_memories = True

    expected_revision: Count | None = Field(
        default=None, description="Write only if it is at this revision; 0 if it must be new."
    )
    supersedes: Annotated[Names, Field(min_length=1, max_length=MAX_SUPERSEDED)] | None = Field(
        default=None, description="The ids of visible memories of this scope that it replaces. They become hidden."
    )

    def check(self) -> None:
        fields = self.__dict__
        if fields["derived_from"]:
            check_sources(self.scope, fields["id"], fields["derived_from"])
        if self.supersedes and fields["layer"] == "procedural":
            raise Invalid("cannot be given for a procedure, which is hidden until it is approved", "supersedes")
        if self.supersedes and fields["id"] in self.supersedes:
            raise Invalid("a memory cannot supersede itself", f"supersedes[{self.supersedes.index(fields['id'])}]")

    def written_ids(self) -> Sequence[str]:
        id = self.__dict__["id"]
        return (id,) if id else ()

    def subjects(self, call: Call) -> Sequence[tuple[str, str]] | None:
        if self.supersedes:
            return None
        id, sources = self.__dict__["id"], self.__dict__["derived_from"]
        own = [(call.scope, id)] if id else []
        return own + named_by(call, sources) if sources else own

    def answer(self, call: Call, decision: Decision) -> Remembered:
        return remembered(decision)

    def finish(self, call: Call, decision: Decision, written: Event) -> Decision:
        if self.supersedes:
            _supersede(call, decision, written, self.supersedes)
        if self.supersedes or written["version"] > 1:
            cascade(call, decision)
        if "expires_at" in written["content"] or written is not decision.events[-1] or "state" in written["facts"]:
            note_status(call, decision, written)
        return decision


def _supersede(call: Call, decision: Decision, written: Event, ids: list[str]) -> None:
    sources = {source for source, *_ in written["facts"].get("sources", ())}
    for index, id in enumerate(ids):
        row, path = call.memory(id), f"supersedes[{index}]"
        if row is None or row.sort == "claim":
            raise call.missing("memory", id, path)
        if (row.sort == "correction" or row.layer == "procedural") and not call.holds("steward", write=True):
            raise Forbidden(f"{id!r} is a procedure or a correction, which only a steward may supersede", path)
        if not row.visible_at(call.now):
            raise Conflict(f"{id!r} is already {row.status_at(call.now)}", path)
        facts = {"by": written["stream"]} | ({"named": True} if row.stream in sources else {})
        decision.add(MemorySuperseded, facts, after=(row.stream, row.version))


# As bases, these two put a memory's own fields straight after `scope`.
class _Fields(MemoryFields, Operation):
    pass


class _Changes(MemoryChanges, Operation):
    pass


class Remember(_RevisionWrite, _Fields):
    """Store a memory, or the next revision of one. It is published at once."""

    example = {"scope": "acme/alice", "id": "diet", "text": "Alice is vegetarian"}

    def content(self, call: Call) -> MemoryContent:
        return content_of(self.__dict__, self.id or call.services.new_id())

    def decide(self, call: Call) -> Decision:
        row = call.memory(self.id) if self.id else None
        if row or self.expected_revision:
            require_right_to_replace(call, row, self.layer)
            expect_revision(row, self.expected_revision)
        facts: dict[str, Any] = {"layer": self.layer, "bucket": self.bucket}
        if self.derived_from:
            facts["sources"] = resolve_sources(call, row, self.derived_from)
        decision = call.decision()
        written = add_revision(
            call, decision, call.scope, row and current_revision(call, row), facts, self.content(call)
        )
        return self.finish(call, decision, written)


class Amend(_RevisionWrite, _Changes):
    """Change some fields of a memory, as its next revision. The others keep their values."""

    example = {"scope": "acme/alice", "id": "diet", "salience": 0.9}

    id: MemoryId = Field(description="The memory's id.")

    def check(self) -> None:
        super().check()
        fields = [name for name in MemoryFields.model_fields if name != "id"]
        if not self.supersedes and all(getattr(self, name) is None for name in fields):
            raise Invalid(f"give at least one field to change: {', '.join(fields)}")

    def decide(self, call: Call) -> Decision:
        row = call.find(self.id)
        layer = self.layer or row.layer
        require_right_to_replace(call, row, layer)
        if self.supersedes and layer == "procedural":
            raise Invalid("cannot be given for a procedure, which is hidden until it is approved", "supersedes")
        if row.status in ABOVE_EXPIRY:
            raise Conflict(f"{self.id!r} is {row.status}; a steward can reinstate it, or `remember` can write it anew")
        expect_revision(row, self.expected_revision)
        current = current_revision(call, row)
        before = current.event
        changes = {name: new for name in CONTENT_FIELDS if (new := getattr(self, name)) is not None}
        content = before["content"] | changes
        facts: dict[str, Any] = {"layer": layer, "bucket": self.bucket or row.bucket}
        if row.sort == "correction":
            facts["correction"] = True
        if content["text"] == before["content"]["text"]:
            changes.pop("text", None)
            facts["kept"] = row.written
        if item := content.get("item"):
            content["item"] = {name: part for name, part in item.items() if ITEM_MADE_FROM.get(name) not in changes}
        if self.derived_from:
            facts["sources"] = resolve_sources(call, row, self.derived_from)
        elif sources := sources_kept(call, [before]).get(row.written):
            facts |= {"sources": sources} | ({"state": {"stale": True}} if row.stale else {})
        decision = call.decision()
        return self.finish(call, decision, add_revision(call, decision, call.scope, current, facts, content))


class MemoryMethods:
    remember = method(Remember)
    amend = method(Amend)
