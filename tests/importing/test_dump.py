import json

import pytest

from ledger import Conflict, Invalid, Ledger
from ledger.maintenance import dumping

ANN, ANNA = "acme/ann", "shop/eu/anna"
EVIDENCE = [{"kind": "url", "ref": "https://example.org", "digest": "d"}]
PLACE = {"dimension": "night", "scope_id": "d", "sequence": 1}


def fill(ledger):
    ledger.grant(ANN, account="ann", role="writer")
    ann = ledger.as_account("ann")
    ann.remember(ANN, id="tea", text="Likes tea")
    ann.remember(ANN, id="summary", text="Hot drinks", derived_from=[{"id": "tea"}])
    ann.amend(ANN, id="tea", metadata={"n": [1]}, salience=0.9, occurred_at="2020-01-01T09:00:00+01:00")
    ann.remember(ANN, id="old", text="Lives in Leeds")
    ann.retire(ANN, id="old")
    ann.remember(ANN, id="steps", text="Call first", layer="procedural")
    ledger.approve_procedure(ANN, id="steps")
    ledger.correction(ANN, id="home", text="Lives in Porto", fields={"city": "Porto"})
    ledger.publish(ANN)
    ann.stage(ANN, records=[{"id": "later", "text": "Staged", "derived_from": [{"id": "summary"}]}], batch="b")
    ann.append_transcript(f"{ANN}/chat", role="user", text="Hello")
    ann.propose("acme", id="sys:up", text="Offered to all", evidence_refs=EVIDENCE)
    ann.record(
        ANN,
        about="trip",
        dimensions=[{"id": "d", "kind": "night"}],
        entries=[{"id": id, "kind": "note", "text": id, "coordinates": [PLACE]} for id in "abc"],
        relations=[{"from": a, "to": b, "rel": "then", "semantic_class": "structural"} for a, b in ("ab", "bc")],
        evidence=[{"id": "ticket", "text": "A ticket", "supports": ["a", "c"]}],
        provenance={"source_kind": "human", "source_agent": "ann", "observed_at": "2026-01-01T00:00:00Z"},
        idempotency_key="k",
    )
    ann.retire(ANN, id="c")
    ledger.remember("acme/bob", text="Bob's own")


@pytest.fixture
def dumped(new_sqlite_db, tmp_path, monkeypatch):
    monkeypatch.setattr(dumping, "_ITEMS_ON_A_PAGE", 3)
    with Ledger.open(new_sqlite_db()) as origin:
        fill(origin)
        origin.write_dump(ANN, tmp_path / "ann.jsonl")
    return tmp_path / "ann.jsonl"


def test_a_person_moves_to_another_scope_and_ledger(ledger, dumped, held):
    plan = ledger.import_memories("dump", dumped, scope=ANNA, dry_run=True)
    done = ledger.import_memories("dump", dumped, scope=ANNA)
    assert (done.failures, plan.imported) == ([], done.imported)
    moved = {id: each for (_, id), each in held(ledger, "/").items()}
    assert {id: each.status for id, each in moved.items()} == {
        **dict.fromkeys(("a", "b", "home", "summary", "tea"), "published"),
        "steps": "draft",
    }
    tea = moved["tea"]
    assert (tea.metadata, tea.salience, tea.occurred_at) == ({"n": [1]}, 0.9, "2020-01-01T09:00:00+01:00")
    assert moved["summary"].derived_from == [{"scope": ANNA, "id": "tea", "revision": 1}]
    assert ledger.profile(ANNA).fields == {"city": "Porto"}
    assert [each.text for each in ledger.transcript(f"{ANNA}/chat").items] == ["Hello"]
    entry = ledger.inspect(ANNA, id="a").model_dump()
    assert (entry["provenance"]["source_agent"], entry["evidence"][0]["supports"]) == ("ann", ["a"])
    assert [(each["from"], each["to"]) for each in entry["relations"]] == [("a", "b")]
    end = ledger.position("/").position
    again = ledger.import_memories("dump", dumped, scope=ANNA)
    assert (again.imported, again.failed, ledger.position("/").position) == (0, 0, end)
    ledger.publish(ANNA, batch="b")
    assert ledger.get_record(ANNA, id="later").record.derived_from[0]["id"] == "summary"


def test_a_dump_brings_back_no_forgotten_person_and_writes_over_nothing(local, dumped, held):
    local.forget(ANN)
    assert (local.import_memories("dump", dumped, scope=ANN).imported, held(local)) == (0, {})
    for id in ("home", "a"):
        local.remember(ANNA, id=id, text="Mine")
    assert local.import_memories("dump", dumped, scope=ANNA).failed >= 2
    assert [local.get_record(ANNA, id=id).record.text for id in ("home", "a")] == ["Mine", "Mine"]


def test_a_damaged_dump_is_reported(local, dumped, saved):
    header, *lines, _ = dumped.read_text().splitlines()
    broken = json.dumps(json.loads(lines[1]) | {"content": {}})
    done = local.import_memories("dump", saved("\n".join([header, "oops", broken, lines[2]])), scope=ANNA)
    assert (done.imported, [each.line for each in done.failures]) == (1, [2, 3, 4])
    with pytest.raises(Invalid, match="does not begin"):
        local.import_memories("dump", saved("\n".join(lines)), scope=ANNA)


def test_a_dump_replaces_only_an_earlier_dump(local, dumped, saved):
    assert local.write_dump(ANN, dumped) == 0
    with pytest.raises(Conflict):
        local.write_dump(ANN, saved("Notes"))
