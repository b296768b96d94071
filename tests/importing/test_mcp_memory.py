import json

import pytest

GRAPH = [
    {"from": "Ann", "to": "Acme", "relationType": "works_at"},
    {"type": "entity", "name": "Ann", "entityType": "person", "observations": ["Likes tea", ""]},
    {"name": "Ann", "entityType": "customer", "observations": ["Likes tea", "Has a dog"]},
    {"type": "entity", "name": "Acme", "entityType": "", "relations": [], "observations": []},
    {"type": "relation", "from": "Acme", "to": "Lisbon", "relationType": "based_in"},
]


@pytest.fixture
def source(saved):
    return saved("\n".join(map(json.dumps, GRAPH)))


def test_repeated_names_merge_and_a_dangling_relation_is_kept(ledger, source, held):
    assert ledger.import_memories("mcp-memory", source, scope="acme").failures == []
    texts = sorted(each.text for each in held(ledger).values())
    assert texts == ["Acme", "Ann (person)", "Ann: Has a dog", "Ann: Likes tea", "Lisbon"]
    path = ledger.trace("acme", about="mcp-memory", from_="Ann", to="Lisbon").path
    assert [link.rel for link in path] == ["works_at", "based_in"]


def test_an_erased_entity_or_observation_stays_erased(ledger, source, held):
    ledger.import_memories("mcp-memory", source, scope="acme")
    for id in ("Acme", ledger.recall("acme", query="dog").items[0].id):
        ledger.delete_record("acme", id=id)
    before = held(ledger)
    done = ledger.import_memories("mcp-memory", source, scope="acme")
    assert (done.imported, done.failed, held(ledger)) == (0, 0, before)


def test_an_entity_does_not_replace_a_memory_of_the_same_id(local, source):
    local.remember("acme", id="Acme", text="Mine")
    assert local.import_memories("mcp-memory", source, scope="acme").failures[0].line == 4
    assert local.get_record("acme", id="Acme").record.text == "Mine"


def test_each_bad_line_is_reported_once(local, saved):
    lines = ["oops", '{"type": "entity"}', '{"type": "relation", "from": "A"}', '{"name": "A", "observations": "x"}']
    done = local.import_memories("mcp-memory", saved("\n".join(lines)), scope="acme")
    assert (done.imported, [each.line for each in done.failures]) == (1, [1, 2, 3, 4])
