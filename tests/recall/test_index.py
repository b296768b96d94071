"""However the index came to be laid out, it answers as one built in a single pass does."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.maintenance.search_index import rebuild_search, search_fault
from ledger.operations.recall import indexing as storing
from projections.search import indexing, loading, sources, storage
from projections.search.cache import Cache

WORDS = "apple bread cheese dates eggs fish grapes honey ice jam kale lemon".split()  # noqa: SIM905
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
            (2, {"op": "remember", "text": text, "supersedes": [f"m{dice.randrange(25)}"], **id}),
            (3, {"op": "remember", "text": text, "derived_from": [{"id": f"m{dice.randrange(25)}"}], **id}),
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
        for query in ("apple", "bread cheeses grape")
    ]
    return [[(item.scope, item.id, item.score, item.repeats) for item in recall.items] for recall in recalls]


def count(ledger, table, where="TRUE"):
    with ledger.engine.database.reading() as sql:
        return sql.value(f"SELECT count(*) FROM {table} WHERE {where}")


def fault(ledger):
    with ledger.engine.database.reading() as sql:
        return search_fault(sql)


def load(ledger, size, scope="a", prefix="m"):
    ledger.apply(
        [{"op": "remember", "scope": scope, "id": f"{prefix}{n}", "text": f"{prefix} note{n}"} for n in range(size)]
    )


@pytest.fixture
def small_segments(monkeypatch):
    monkeypatch.setattr(storage, "FEWEST_STORED", 4)
    monkeypatch.setattr(sources, "_BATCH_CHARACTERS", 200)
    monkeypatch.setattr(sources, "_SHORT_BYTES", 20)
    monkeypatch.setattr(loading, "_SMALL_SEGMENT", 2)


@pytest.mark.parametrize("seed", [1, 2])
def test_after_churn_a_live_index_answers_as_a_stored_one_and_a_rebuilt_one(db, ledger, small_segments, seed):
    operations = list(churn(seed, 400))
    past = {}
    for start in range(0, len(operations), 5):
        ledger.apply(operations[start : start + 5], keep_going=True)
        ledger.recall(SCOPES[start % 4], query="apple", subtree=start % 3 == 0, receipt=False)
        if start % 50 == 45:
            past[ledger.recall("a", query="").position] = live = answers(ledger)
            with Ledger.open(db) as fresh:
                assert answers(fresh) == live == answers(fresh, as_of=max(past))
            for scope in SCOPES:
                every = ledger.recall(scope, query=" ".join(WORDS), limit=1000, receipt=False).items
                assert sum(1 + item.repeats for item in every) == len(list(ledger.records(scope)))
            assert fault(ledger) is None
    rebuild_search(ledger.engine.database)
    with Ledger.open(db) as fresh:
        assert (answers(fresh), fault(fresh)) == (live, None)
    assert any(live)
    assert count(ledger, "search_segments")


def test_both_databases_give_the_same_scores(sqlite_db, postgres_db):
    results = []
    for db in (sqlite_db, postgres_db):
        with Ledger.open(db) as ledger:
            ledger.apply(churn(3, 150), keep_going=True)
            results.append(answers(ledger))
    assert results[0] == results[1]
    assert all(results[0])


def test_a_write_indexes_nothing_and_a_recall_stores_a_long_tail_once(db, ledger, found, monkeypatch):
    load(ledger, 255)
    assert (found("a", "note7")[0], count(ledger, "search_segments")) == ("m7", 0)
    ledger.remember("a", text="one more")
    assert count(ledger, "search_segments") == 0
    assert (found("a", "note7")[0], count(ledger, "search_segments")) == ("m7", 1)
    monkeypatch.setattr(sources, "_read", None)
    with Ledger.open(db) as other:
        assert other.recall("a", query="note7").items[0].id == "m7"


def test_a_very_large_load_is_indexed_as_it_goes_from_the_texts_at_hand(ledger, monkeypatch):
    monkeypatch.setattr(storing, "_MOST_UNINDEXED_CHARACTERS", 60_000)
    with monkeypatch.context() as patch:
        patch.setattr(sources, "_read", None)
        place = {"dimension": "talk", "scope_id": "day", "occurred_at": "2025-01-01T09:00:00+02:00"}
        entries = [{"id": f"e{n}", "kind": "turn", "text": f"Bo: {n}?", "coordinates": [place]} for n in range(300)]
        dimensions = [{"id": "day", "kind": "talk"}]
        ledger.record("b", about="chat", idempotency_key="k", run="r", dimensions=dimensions, entries=entries)
        ledger.stage("a", records=[{"text": f"note {n}"} for n in range(300)])
        ledger.publish("a")
    assert (count(ledger, "search_segments"), fault(ledger)) == (2, None)


def test_a_load_with_gaps_is_indexed_on_closing(db):
    with Ledger.open(db) as ledger:
        load(ledger, 200)
        ledger.remember("a", text="between")
        load(ledger, 200, prefix="later")
    with Ledger.open(db) as ledger:
        assert (count(ledger, "search_segments"), fault(ledger)) == (1, None)


def test_a_recall_does_not_wait_for_a_writer_to_store_its_segment(db, ledger, found):
    load(ledger, 300)
    with Ledger.open(db) as other, other.engine.database.writing():
        assert found("a", "note7")[0] == "m7"
    assert count(ledger, "search_segments") == 0


@pytest.mark.parametrize("rival", [{"op": "delete_record", "id": "m1"}, {"op": "recall", "query": "note"}])
def test_a_segment_is_not_stored_if_it_was_erased_or_stored_meanwhile(db, ledger, found, monkeypatch, rival):
    load(ledger, 300)
    made = indexing.Unstored.of

    def overtaken(*arguments):
        monkeypatch.undo()
        with Ledger.open(db) as other:
            other.apply([rival | {"scope": "a"}])
        return made(*arguments)

    monkeypatch.setattr(indexing.Unstored, "of", overtaken)
    assert found("a", "note7")[0] == "m7"
    assert (count(ledger, "search_segments"), fault(ledger)) == (int(rival["op"] == "recall"), None)


@pytest.mark.parametrize("erase", [{"op": "forget"}, {"op": "delete_record", "id": "m"}])
def test_erasing_takes_a_word_out_of_the_index_files(sqlite_db, erase):
    def stored():
        # Only the index has the word in lower case.
        return any(b"xylophone" in path.read_bytes() for path in Path(sqlite_db).parent.iterdir())

    with Ledger.open(sqlite_db) as ledger:
        ledger.remember("a", id="m", text="XYLOPHONE")
        for scope in ("a", "b", "c"):
            load(ledger, 300, scope)
            ledger.recall(scope, query="note")
        assert stored()
        assert ledger.apply([erase | {"scope": "a"}])[0].complete
        assert not stored()


def test_threads_that_write_recall_and_erase_leave_a_sound_index(ledger, small_segments):
    def work(worker):
        for turn in range(6):
            prefix = f"w{worker}t{turn}n"
            load(ledger, 40, prefix=prefix)
            assert ledger.recall("a", query=f"{prefix} note3").items[0].id == f"{prefix}3"
            ledger.delete_record("a", id=f"{prefix}3")
            assert f"{prefix}3" not in [item.id for item in ledger.recall("a", query=f"{prefix} note3").items]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert fault(ledger) is None


def test_erased_blocks_are_used_again(db, ledger):
    load(ledger, 300)
    for number in range(4):
        with Ledger.open(db) as other:
            assert other.recall("a", query=f"note{number}").items[0].id == f"m{number}"
        assert (count(ledger, "search_segments"), count(ledger, "search_blocks", "block > 1")) == (1, 0)
        ledger.delete_record("a", id=f"m{number}")


def test_hidden_memories_leave_the_stored_index_and_the_cached_one(db, ledger, found):
    load(ledger, 300)
    found("a", "note")
    ledger.apply(
        {"op": "remember", "scope": "a", "id": f"m{n}", "text": "draft", "layer": "procedural"} for n in range(290)
    )
    found("a", "note")
    assert (
        len(
            ledger.engine.database.caches["search"]
            .get(loading.Area(ledger.engine.pseudonyms.scope("a")))
            .pieces[0]
            .segment
        )
        == 10
    )
    load(ledger, 300, prefix="later")
    with Ledger.open(db) as other:
        assert len(other.recall("a", query="note", limit=1000).items) == 310
    assert (count(ledger, "search_segments"), fault(ledger)) == (1, None)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("UPDATE search_segments SET first = first + 1, last = last + 1", "differs"),
        ("UPDATE search_segments SET scope = '/'", "differs"),
        ("DELETE FROM search_segments", "belongs to nothing"),
        ("DELETE FROM search_blocks", "missing"),
        ("INSERT INTO search_free_blocks VALUES (1, 4096)", "twice"),
        ("INSERT INTO search_vectors VALUES (9999, 7)", "outlived"),
    ],
)
def test_damage_is_found_and_a_rebuild_mends_it(sqlite_db, damage, cause):
    with Ledger.open(sqlite_db) as ledger:
        load(ledger, 300)
        ledger.recall("a", query="note")
        ledger.remember("a", text="one more")
        with ledger.engine.database.writing() as sql:
            sql.execute(damage)
        assert cause in fault(ledger)
        rebuild_search(ledger.engine.database)
        assert (fault(ledger), count(ledger, "search_segments")) == (None, 1)


def test_a_damaged_segment_does_not_fail_a_recall(sqlite_db):
    with Ledger.open(sqlite_db) as ledger:
        load(ledger, 300)
        ledger.recall("a", query="note")
        with ledger.engine.database.writing() as sql:
            sql.execute("UPDATE search_blocks SET body = zeroblob(length(body))")
    with Ledger.open(sqlite_db) as ledger:
        assert "differs" in fault(ledger)
        assert ledger.recall("a", query="note7").items[0].id == "m7"


def test_the_cache_drops_what_was_least_recently_put():
    cache = Cache(budget=25_000)
    for key in "abac":
        cache.put((key, key.upper(), 10_000))
    assert [cache.get(key) for key in "abc"] == ["A", None, "C"]


def test_scopes_that_inherit_one_index_share_its_place_in_the_cache(ledger, found, monkeypatch):
    words = [" ".join(f"word{number}x{place}" for place in range(200)) for number in range(100)]
    ledger.apply({"op": "remember", "scope": "a", "text": text} for text in words)
    scopes = [f"a/{number}" for number in range(20)]
    ledger.engine.database.caches["search"] = Cache(budget=5 * 2**20)
    for scope in scopes:
        assert found(scope, "word7x7")
    monkeypatch.setattr(loading, "Corpus", None)
    assert all(found(scope, "word7x7") for scope in scopes)


def test_an_index_larger_than_the_cache_is_still_read_only_once(ledger, found, monkeypatch):
    load(ledger, 100)
    ledger.remember("a/b", id="own", text="note1")
    ledger.engine.database.caches["search"] = Cache(budget=1)
    assert sorted(found("a/b", "note1")[:2]) == ["m1", "own"]
    monkeypatch.setattr(loading, "Corpus", None)
    assert found("a/b", "note2")[0] == "m2"
