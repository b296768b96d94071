"""Record requests: entries, with their dimensions, relations and evidence, in one atomic write."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import Field

from ledger.domain.decision import Decision
from ledger.domain.errors import Invalid
from ledger.domain.fields import MAX_ITEMS, NULL_IS_ABSENT, Name, Text
from ledger.domain.shapes import Dimension, Entry, Evidence, Items, Provenance, Relation
from ledger.engine.call import Call
from ledger.engine.keyed import KEY_HELP, KeyedResult, KeyedWrite
from ledger.engine.methods import method
from ledger.operations.records.recording import Recording, mentioned_ids, relation_subjects


class Recorded(KeyedResult):
    about: str
    accepted_entries: int
    accepted_relations: int
    accepted_evidence: int


def _refuse_repeats(keys: Iterable[object], path: str, what: str = "id") -> None:
    seen = set()
    for index, key in enumerate(keys):
        if key in seen:
            raise Invalid(f"repeats an earlier item's {what}", path.format(index))
        seen.add(key)


class Record(KeyedWrite):
    """Store entries about one subject, with their dimensions, relations, evidence and provenance."""

    at_root = False
    bulky = True
    changes_memories = True
    example = {
        "scope": "acme",
        "about": "incident:7",
        "entries": [{"id": "disk", "kind": "observation", "text": "The disk filled up"}],
        "idempotency_key": "incident:7:1",
    }

    about: Name = Field(description="The subject that all of it is filed under.")
    idempotency_key: Text = Field(description=KEY_HELP)
    dimensions: Items[Dimension] = Field(default_factory=list, description="The axes that coordinates refer to.")
    entries: Items[Entry] = Field(default_factory=list, description="Memories. Recording an id again replaces it.")
    relations: Items[Relation] = Field(
        default_factory=list, description="Directed links between things under the about."
    )
    evidence: Items[Evidence] = Field(default_factory=list, description="What backs the entries.")
    provenance: Annotated[Provenance, NULL_IS_ABSENT] | None = Field(
        default=None, description="Who observed it, and when."
    )

    def check(self) -> None:
        items = len(self.entries) + len(self.relations) + len(self.evidence)
        if not items:
            raise Invalid("a request needs at least one entry, relation or evidence item", "entries")
        if (total := items + len(self.dimensions)) > MAX_ITEMS:
            raise Invalid(f"a request holds at most {MAX_ITEMS:,} items in all, and this one has {total:,}", "entries")
        lists: dict[str, str] = {}
        for field in ("dimensions", "entries", "evidence"):
            for index, item in enumerate(getattr(self, field)):
                if earlier := lists.get(item["id"]):
                    raise Invalid(f"{item['id']!r} is already an id in {earlier}", f"{field}[{index}].id")
                lists[item["id"]] = field
        for index, entry in enumerate(self.entries):
            if len(entry["coordinates"]) > 1:
                dimensions = (coordinate["scope_id"] for coordinate in entry["coordinates"])
                _refuse_repeats(dimensions, f"entries[{index}].coordinates[{{}}].scope_id", "dimension")
        _refuse_repeats(
            ((each["from"], each["to"], each["rel"]) for each in self.relations), "relations[{}]", "from, to and rel"
        )
        for index, relation in enumerate(self.relations):
            for field, value in (("why", relation["why"]), ("confidence", relation["confidence"])):
                if relation["semantic_class"] != "structural" and not (value or "").strip():
                    raise Invalid("is required unless the relation is structural", f"relations[{index}].{field}")

    def written_ids(self) -> Sequence[str]:
        return [entry["id"] for entry in self.entries]

    def subjects(self, call: Call) -> Sequence[tuple[str, str]]:
        return [(call.scope, id) for id in (self.about, *mentioned_ids(self))] + relation_subjects(call, self)

    def decide(self, call: Call) -> Decision:
        return Recording(call, self).decide()

    def answer(self, call: Call, decision: Decision) -> Recorded:
        return Recorded(
            position=decision.position,
            about=self.about,
            accepted_entries=len(self.entries),
            accepted_relations=len(self.relations),
            accepted_evidence=len(self.evidence),
        )


class RecordMethods:
    record = method(Record)
