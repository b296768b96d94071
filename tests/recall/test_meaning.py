import json
import subprocess
import sys
import time

import numpy as np
import pytest

from ledger import Ledger
from ledger.domain.errors import Conflict, Invalid
from ledger.operations.recall import meaning, models

TOPICS = [{"dog", "puppy", "pet"}, {"tea", "coffee", "drink"}, {"car", "bus"}]


def by_topic(texts):
    return [[len(topic & set(text.lower().split())) for topic in TOPICS] for text in texts]


def stored(ledger):
    with ledger.engine.database.reading() as sql:
        return sql.value("SELECT count(*) FROM search_blocks WHERE kept = 1")


def test_embedding_fills_in_existing_memories_and_finds_them_by_meaning(ledger, found):
    ledger.remember("a", id="dog", text="Has a puppy")
    ledger.remember("a", id="tea", text="Likes tea")
    assert found("a", "pet") == []
    reports = []
    assert ledger.embed("topics", function=by_topic, progress=lambda *report: reports.append(report)).embedded == 2
    assert (found("a", "pet"), found("a", "weather"), reports[-1]) == (["dog"], [], (2, 2))
    assert ledger.recall("a", query="pet").model == "topics"
    assert ledger.embed("topics", function=by_topic).embedded == 0


def test_a_new_revision_is_found_by_its_meaning_and_the_old_one_only_in_the_past(ledger, found):
    ledger.embed("topics", function=by_topic)
    embedded = ledger.remember("a", id="m", text="Has a puppy").position
    assert found("a", "pet") == ["m"]
    never_embedded = ledger.remember("a", id="m", text="Takes the bus").position
    ledger.remember("a", id="m", text="Likes tea")
    assert (found("a", "pet"), found("a", "drink")) == ([], ["m"])
    assert found("a", "pet", as_of=embedded) == found("a", "car", as_of=never_embedded) == ["m"]
    assert stored(ledger) == 2
    ledger.delete_record("a", id="m")
    assert stored(ledger) == 0


def test_a_function_that_fails_leaves_recall_by_words(ledger, caplog):
    def flaky(texts):
        if texts != ["width"]:
            raise ConnectionError(texts)
        return by_topic(texts)

    ledger.embed("topics", function=flaky)
    ledger.remember("a", id="m", text="puppy")
    result = ledger.recall("a", query="puppy")
    assert (len(result.items), result.model) == (1, None)
    assert ("topics, which raised ConnectionError" in caplog.text, "puppy" in caplog.text) == (True, False)


def test_a_memory_with_no_vector_yet_is_found_by_its_words(ledger, found, monkeypatch):
    monkeypatch.setattr(meaning, "_MOST_EMBEDDED_BY_RECALL", 1)
    ledger.embed("topics", function=by_topic)
    for id in ("puppy", "tea", "bus"):
        ledger.remember("a", id=id, text=id)
    assert (found("a", "puppy"), stored(ledger)) == (["puppy"], 1)


def test_hidden_and_filtered_memories_never_crowd_out_a_match_by_meaning(ledger, found):
    ledger.apply({"op": "remember", "scope": scope, "text": f"dog {n}"} for n, scope in enumerate("ab" * 40))
    ledger.remember("a", text="dog", layer="procedural")
    ledger.remember("a", id="weak", text="puppy in a bus", layer="episodic")
    ledger.embed("topics", function=by_topic)
    assert found("a", "pet", layer="episodic", limit=1) == ["weak"]
    assert len(found("a", "pet", limit=100)) == 41


def test_vectors_outlive_a_rebuild_and_are_erased_with_their_memory(ledger):
    for scope in ("a", "b", "c/d"):
        ledger.remember(scope, id="m", text="puppy")
    ledger.embed("topics", function=by_topic)
    ledger.rebuild()
    assert stored(ledger) == 3
    ledger.delete_record("a", id="m")
    ledger.forget("c")
    assert stored(ledger) == 1


def test_the_function_runs_outside_the_lock_and_what_was_erased_meanwhile_keeps_no_vector(ledger):
    def forgetting(texts):
        if "puppy" in texts:
            ledger.forget("a")
        return by_topic(texts)

    ledger.remember("a", text="puppy")
    assert (ledger.embed("topics", function=forgetting).embedded, stored(ledger)) == (0, 0)


def test_a_change_of_model_replaces_every_vector(ledger, found):
    ledger.remember("a", id="m", text="puppy")
    ledger.embed("topics", function=by_topic)
    assert found("a", "pet") == ["m"]
    ledger.embed("reversed", function=lambda texts: [vector[::-1] for vector in by_topic(texts)])
    assert (found("a", "pet"), found("a", "bus"), stored(ledger)) == (["m"], [], 1)
    ledger.stop_embedding()
    assert (found("a", "pet"), stored(ledger)) == ([], 0)


def test_a_process_without_the_function_says_so_and_recalls_by_words(db, ledger, caplog):
    ledger.remember("a", id="m", text="puppy")
    ledger.embed("topics", function=by_topic)
    with Ledger.open(db) as other:
        result = other.recall("a", query="puppy")
        assert (len(result.items), result.model) == (1, None)
        assert "goes without topics" in caplog.text
        with pytest.raises(Conflict, match="topics"):
            other.embed()


@pytest.mark.parametrize("answer", [None, [], [[]], [[float("nan")]], [["a"]], [[1], [2]]])
def test_a_function_that_gives_no_vectors_is_refused_and_changes_nothing(sqlite_db, answer):
    with Ledger.open(sqlite_db) as ledger:
        ledger.remember("a", text="puppy")
        ledger.embed("topics", function=by_topic)
        with pytest.raises(Invalid, match="a vector of finite numbers"):
            ledger.embed("broken", function=lambda texts: answer)
        assert stored(ledger) == 1


def test_the_background_embeds_what_any_handle_writes(db, ledger):
    ledger.embed("topics", function=by_topic)
    with ledger.embedding_in_background(), Ledger.open(db) as other:
        for count in (1, 2):
            other.remember("a", text=f"puppy {count}")
            deadline = time.monotonic() + 30
            while stored(ledger) < count:
                assert time.monotonic() < deadline
                time.sleep(0.02)


def test_a_reranker_reorders_close_matches_and_adds_none(ledger, found, monkeypatch):
    def load(source):
        return lambda query, texts: np.array([9.0 if "green" in text or "bus" in text else -9.0 for text in texts])

    monkeypatch.setattr(models, "load_reranker", load)
    monkeypatch.setattr(meaning, "load_reranker", load)
    for id, text in {"bus": "the bus", "green": "green tea", "black": "black tea"}.items():
        ledger.remember(f"a/{id}", id=id, text=text)
    assert ledger.embed("topics", function=by_topic, reranker="judge").reranker == "judge"
    assert found("a", "tea", subtree=True) == ["green", "black"]
    assert ledger.embed("other", function=by_topic).reranker == "judge"
    assert ledger.embed("other", function=by_topic, reranker=False).reranker is None
    assert found("a", "tea", subtree=True) == ["black", "green"]


def test_a_speakers_name_is_left_out_of_the_querys_meaning(ledger):
    asked = []
    ledger.apply({"op": "remember", "scope": "a", "text": f"Bo: remark {n}"} for n in range(10))
    ledger.embed("topics", function=lambda texts: asked.extend(texts) or by_topic(texts))
    ledger.recall("a", query="What is Bo's pet called?")
    assert asked[-1] == "What is pet called?"


def test_a_folder_with_no_model_is_named(sqlite_db, tmp_path):
    with Ledger.open(sqlite_db) as ledger:
        for folder in (tmp_path, tmp_path / "absent"):
            with pytest.raises(Invalid, match=folder.name):
                ledger.embed(folder)


def test_the_command_turns_on_the_default_model_for_every_process(sqlite_db):
    pytest.importorskip("onnxruntime")
    with Ledger.open(sqlite_db) as ledger:
        ledger.remember("a", id="car", text="She drives a red Toyota")
        command = [sys.executable, "-m", "ledger", "--db", sqlite_db, "--json", "embed"]
        answer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        assert (answer["model"], answer["embedded"]) == ("all-MiniLM-L6-v2", 1)
        ledger.remember("a", id="nuts", text="Ann is allergic to peanuts")
        ledger.remember("a", id="longer than the model reads", text="Rain fell on the hills. " * 4_000)
        for query, expected in (("automobile", ["car"]), ("food intolerance", ["nuts"]), ("quantum gravity", [])):
            assert [item.id for item in ledger.recall("a", query=query).items] == expected
        with pytest.raises(Invalid, match="no cross-encoder"):
            ledger.embed(reranker="Xenova/all-MiniLM-L6-v2")
        ledger.remember("a", id="rice", text="ฉันชอบกินข้าวผัด")
        assert ledger.recall("a", query="股票价格下跌").items == []
