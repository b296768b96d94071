"""Sharing a commit changes no answer, and a fingerprint outlives a new field."""

import random
from datetime import UTC, datetime
from typing import Annotated, NotRequired

import pytest
from pydantic import Field

from ledger import Ledger, LedgerError
from ledger.domain.events.memories import MemoryContent
from ledger.domain.memory_fields import CONTENT_FIELDS, MemoryFields
from ledger.domain.shapes import Coordinate, Entry, Items
from ledger.engine.fingerprints import canonical
from ledger.operations.memories import Amend, Remember
from ledger.operations.records.record import Record
from ledger.operations.views import MemoryView
from tests.contract.helpers import EVIDENCE, entry, items, link


def random_write(dice, number):
    id, other = dice.sample("abcde", 2)
    write = dice.choice(
        [
            {"op": "remember", "id": id, "text": dice.choice("xy")},
            {"op": "remember", "id": f"new{number}", "text": "z", "derived_from": [{"id": id}]},
            {
                "op": "remember",
                "id": id,
                "text": "z",
                "derived_from": [{"id": dice.choice([other, f"new{number - 1}"])}],
            },
            {"op": "remember", "id": id, "text": "x", "idempotency_key": dice.choice("klmnop")},
            {"op": "amend", "id": id, "salience": 0.1},
            {"op": "stage", "records": [{"id": id, "text": "staged"}]},
            {
                "op": "record",
                "about": "t",
                "idempotency_key": str(number),
                "dimensions": [{"id": "mon", "kind": "day"}],
                "entries": [entry(id), entry(other)],
                "relations": [link(id, other)][: number % 2],
            },
            dice.choice(
                [
                    {"op": "publish"},
                    {"op": "retire", "id": id},
                    {"op": "delete_record", "id": id, "derived": "erase"},
                    {"op": "propose", "id": "sys:a", "text": "A claim", "evidence_refs": EVIDENCE},
                ]
            ),
        ]
    )
    return write | {"scope": "shop", "run": dice.choice([None, "r1", "r2"])}


@pytest.mark.parametrize("seed", range(3))
def test_writes_that_share_a_commit_get_the_answers_that_they_would_alone(new_db, seed):
    dice = random.Random(seed)
    writes = [random_write(dice, number) for number in range(200)]
    seen = []
    for size in (1, 7, len(writes)):
        batches = [writes[start : start + size] for start in range(0, len(writes), size)]
        with Ledger.open(new_db(), clock=lambda: datetime(2031, 1, 1, tzinfo=UTC)) as ledger:
            outcomes = [outcome for batch in batches for outcome in ledger.apply(batch, keep_going=True)]
            answers = [each.code if isinstance(each, LedgerError) else each.position for each in outcomes]
            seen.append((answers, items(ledger.inventory_page, "shop")))
    assert seen[0] == seen[1] == seen[2]
    assert {view.status for view in seen[0][1]} >= {"published", "stale"}


def write(id, text="x", **fields):
    return {"op": "remember", "scope": "shop", "id": id, "text": text, **fields}


def test_a_batch_sees_its_own_changes_to_what_it_fetched_beforehand(ledger):
    ledger.apply([write("a"), write("b"), write("c"), write("d", idempotency_key="k"), write("long", "y" * 20_000)])
    outcomes = ledger.apply(
        [
            write("child", derived_from=[{"id": "a"}]),
            write("a", "changed"),
            write("a", "changed again"),
            {"op": "amend", "scope": "shop", "id": "long", "salience": 1.0},
            write("d", idempotency_key="k"),
            write("d", "other", idempotency_key="k"),
        ],
        keep_going=True,
    )
    assert [each.revision for each in outcomes[:5]] == [1, 2, 3, 2, 1]
    assert outcomes[4].replayed and outcomes[5].code == "conflict"
    assert ledger.get_record("shop", id="child").record.status == "stale"
    assert ledger.get_record("shop", id="long").record.text == "y" * 20_000

    outcomes = ledger.apply(
        [
            {"op": "retire", "scope": "shop", "id": "b"},
            {"op": "amend", "scope": "shop", "id": "b", "salience": 1.0},
            {"op": "delete_record", "scope": "shop", "id": "d"},
            write("d", idempotency_key="k"),
        ],
        keep_going=True,
    )
    assert [outcomes[1].code, outcomes[3].code] == ["conflict", "forgotten"]


def test_a_new_optional_field_at_any_depth_changes_no_fingerprint():
    class LaterCoordinate(Coordinate):
        weight: NotRequired[Annotated[int, Field(default=1)]]

    class LaterEntry(Entry):
        coordinates: Items[LaterCoordinate]
        tags: NotRequired[Annotated[list[str], Field(default_factory=list)]]

    class LaterRecord(Record):
        entries: Items[LaterEntry]
        urgent: bool = False

    request = {"scope": "shop", "about": "t", "idempotency_key": "k", "entries": [entry("a", sequence=1)]}
    assert canonical(LaterRecord.parse(request)) == canonical(Record.parse(request))
    assert canonical(LaterRecord.parse(request | {"entries": [entry("a", sequence=1, weight=2)]})) != canonical(
        Record.parse(request)
    )


def test_each_field_of_a_memory_reaches_every_write_the_log_and_the_view():
    fields = MemoryFields.model_fields.keys()
    assert all(fields <= model.model_fields.keys() for model in (Remember, Amend, MemoryView))
    assert set(CONTENT_FIELDS) <= MemoryContent.__annotations__.keys()


def test_an_amendment_to_a_default_value_is_not_taken_for_no_change(ledger):
    ledger.remember("shop", id="a", text="x", salience=0.9, bucket="user")
    assert b"salience" in canonical(Amend.parse({"scope": "shop", "id": "a", "salience": 0.5}))
    ledger.amend("shop", id="a", salience=0.5)
    assert [(each.salience, each.bucket) for each in ledger.records("shop")] == [(0.5, "user")]
