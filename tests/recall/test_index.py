"""However the index came to be laid out, it answers as one built in a single pass does."""

import random
from pathlib import Path

import pytest

from ledger import Ledger
from projections.base import Rows
from projections.runner import Runner
from projections.search import index, loading, postings
from projections.search.analyser import terms
from projections.search.cache import Cache

WORDS = [f"word{letter}" for letter in "abcdefghijkl"]
SCOPES = ["a", "a/b", "a/b/c", "d"]
EVIDENCE = [{"kind": "url", "ref": "r", "digest": "d"}]


def churn(seed, steps):
    """Operations of every sort that touches the index. Many are refused, which changes nothing."""
    dice = random.Random(seed)
    for step in range(steps):
        text, number = " ".join(dice.choices(WORDS, k=dice.randint(1, 6))), dice.randrange(25)
        id, claim = {"id": f"m{number}"}, {"id": f"sys:{number % 4}"}
        place = {"dimension": "talk", "scope_id": "day", "sequence": number % 9}
        request = {
            "about": "chat",
            "idempotency_key": str(step),
            "dimensions": [{"id": "day", "kind": "talk"}],
            "entries": [id | {"kind": "turn", "text": text, "coordinates": [place]}],
            "evidence": [{"id": f"e{step % 3}", "supports": [id["id"]], "text": dice.choice(WORDS)}],
        }
        choices = [
            (20, {"op": "remember", "text": text, **id}),
            (8, {"op": "record", **request}),
            (3, {"op": "remember", "text": text, "layer": "procedural", **id}),
            (5, {"op": "approve_procedure", **id}),
            (4, {"op": "delete_record", **id}),
            (4, {"op": "propose", "text": text, "evidence_refs": EVIDENCE, "as": "zoe", **claim}),
            (4, {"op": "admit", "ground": "g", **claim}),
            (1, {"op": "challenge", "ground": "g", "evidence_refs": EVIDENCE, **claim}),
            (1, {"op": "grant", "account": "zoe", "role": "writer", "scope": "/"}),
            (0.3, {"op": "forget_account", "account": "zoe", "scope": "/"}),
            (0.2, {"op": "forget"}),
        ]
        weights, operations = zip(*choices, strict=True)
        yield {"scope": dice.choice(SCOPES)} | dice.choices(operations, weights)[0]


def answers(ledger, **fields):
    recalls = [
        ledger.recall(scope, query=query, limit=1000, receipt=False, **fields)
        for scope in SCOPES
        for query in ("worda", "wordb wordc wordd")
    ]
    return [[(item.scope, item.id, item.score) for item in recall.items] for recall in recalls]


def cards(ledger):
    search = index.Search()
    with ledger.engine.database.reading() as sql:
        rows = Rows(sql, {table.name: table.name for table in search.tables})
        return sorted(search.canonical_rows(search.tables[0], rows)), sorted(sql.rows("SELECT * FROM search_claims"))


@pytest.fixture
def small_runs(monkeypatch):
    monkeypatch.setattr(index, "_FULL_RUN_BYTES", 400)
    monkeypatch.setattr(index, "_CARDS_BETWEEN_JOINS", 3)
    monkeypatch.setattr(postings, "_FEWEST_TO_SORT", 1)
    monkeypatch.setattr(postings, "_SCANS_BEFORE_SORTING", 3)


@pytest.mark.parametrize("seed", [1, 2])
def test_churn_leaves_the_index_as_a_replay_builds_it(ledger, small_runs, monkeypatch, seed):
    operations = list(churn(seed, 400))
    for start in range(0, len(operations), 100):
        ledger.apply(operations[start : start + 100], keep_going=True)
        live = answers(ledger)
        assert live == answers(ledger, as_of=ledger.recall("a", query="").position)
        for scope in SCOPES:
            every = ledger.recall(scope, query=" ".join(WORDS), limit=1000, receipt=False).items
            assert sorted(item.stream for item in every) == sorted(item.stream for item in ledger.records(scope))
    stored = cards(ledger)
    monkeypatch.setattr("ledger.log.reading.batch_end", lambda sql, after, through, *_: min(after + 7, through))
    ledger.rebuild("search")
    assert (cards(ledger), answers(ledger)) == (stored, live)
    monkeypatch.undo()
    ledger.rebuild("search")
    assert (cards(ledger), answers(ledger)) == (stored, live)
    assert any(live)


def test_both_databases_give_the_same_scores(sqlite_db, postgres_db):
    results = []
    for db in (sqlite_db, postgres_db):
        with Ledger.open(db) as ledger:
            ledger.apply(churn(3, 150), keep_going=True)
            results.append(answers(ledger))
    assert results[0] == results[1]
    assert all(results[0])


@pytest.mark.parametrize("erase", [{"op": "forget"}, {"op": "delete_record", "id": "m"}])
def test_erasing_takes_even_a_words_hash_out_of_the_files(sqlite_db, erase):
    def stored():
        return any(terms("xylophone") in path.read_bytes() for path in Path(sqlite_db).parent.iterdir())

    with Ledger.open(sqlite_db) as ledger:
        ledger.remember("a", id="m", text="xylophone")
        for number in range(100):
            ledger.remember("a", text=f"filler {number}")
        assert stored()
        assert ledger.apply([erase | {"scope": "a"}])[0].complete
        assert not stored()


def test_the_cache_drops_what_was_least_lately_used():
    cache = Cache(budget=25_000)
    cache.put(("a", 1, "A", 10_000))
    cache.put(("b", 1, "B", 10_000))
    assert (cache.get("a", 1), cache.get("a", 2)) == ("A", None)
    cache.put(("c", 1, "C", 10_000))
    assert [cache.get(key, 1) for key in "abc"] == ["A", None, "C"]


def test_an_index_larger_than_the_cache_is_still_read_only_once(ledger, found, monkeypatch):
    ledger.apply([{"op": "remember", "scope": "a", "id": f"m{n}", "text": f"word{n} " * 40} for n in range(100)])
    ledger.remember("a/b", id="own", text="word1")
    ledger.engine.services.shared["search"] = Cache(budget=1)
    assert sorted(found("a/b", "word1")) == ["m1", "own"]
    monkeypatch.setattr(loading, "Corpus", None)
    assert found("a/b", "word2") == ["m2"]


def test_evidence_erased_by_position_alone_leaves_the_index(ledger, record, found):
    last = record("a", {"m": "outage"}, evidence=[{"id": "e", "supports": ["m"], "text": "kernel"}]).position
    erasure = {
        "type": "memory.deleted",
        "scope": ledger.engine.pseudonyms.scope("a"),
        "stream": last + 1,
        "position": last + 1,
    }
    for positions, expected in (([1], ["m"]), ([last], [])):
        with ledger.engine.database.writing() as sql:
            Runner([index.Search()]).fold(sql, [erasure | {"facts": {"streams": [], "positions": positions}}])
        assert found("a", "kernel") == expected
