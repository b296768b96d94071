import math

import pytest

from ledger.domain.errors import Invalid
from projections.search import word_scores


def remember(ledger, scope="a", **texts):
    for id, text in texts.items():
        ledger.remember(scope, id=id, text=text)


def test_a_memory_that_stands_alone_gets_its_bm25_score(ledger):
    for number, text in enumerate(["tea tea biscuit", "coffee", "green tea"]):
        ledger.remember("a", text=text, occurred_at=f"2025-01-01T0{number}:00:00Z")
    rarity = math.log(1 + (3 - 2 + 0.5) / (2 + 0.5))
    expected = [rarity * count * 1.7 / (count + 0.7 * (0.7 + 0.3 * length / 2)) for count, length in ((2, 3), (1, 2))]
    assert [item.score for item in ledger.recall("a", query="tea").items] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("query", ["", "  ", "the of", '"', "*", "\x00", "x:y", "layer semantic", "NEAR(", "in 2023"])
def test_a_query_that_matches_nothing_returns_nothing(ledger, found, query):
    remember(ledger, one="the best of tea")
    assert found("a", query) == found("empty", query) == []


def test_an_exact_identifier_outranks_several_words(ledger, found):
    remember(ledger, exact="Closed POL-358 " + "filler " * 50, near="POL-359 login error status ticket, 358 times")
    assert found("a", "status of the login error ticket pol-358") == ["exact", "near"]


@pytest.mark.parametrize("query", ["v3.8.1", "3.8.1"])
@pytest.mark.parametrize(("right", "wrong"), [("Version 3.8.1", "v3.8.2"), ("v3.8.1", "3.8.2")])
def test_a_version_is_the_same_with_or_without_its_v(ledger, found, query, right, wrong):
    remember(ledger, right=f"{right} broke the login page", wrong=f"{wrong} broke")
    assert found("a", query) == ["right", "wrong"]


def test_salience_then_recency_settle_equal_matches(ledger, found):
    ledger.remember("a", id="salient", text="tea one", salience=0.9)
    remember(ledger, old="tea two", new="tea six")
    assert found("a", "tea") == ["salient", "new", "old"]
    assert found("a", "tea", limit=2) == ["salient", "new"]


def test_a_reply_is_found_through_its_neighbour_in_the_same_dimension(record, found):
    record("a", {"ask": "Name of your puppy?", "reply": "Coco.", "then": "Sweet.", "far": "Bye."})
    record("a", {"elsewhere": "Hello."}, dimension="next day")
    assert found("a", "puppy") == ["ask", "reply", "then"]


def test_a_plain_reply_is_found_through_its_question_and_other_neighbours_only_rise(ledger, found):
    remember(ledger, before="Nice day.", ask="Name of your puppy?", reply="Coco.", then="Sweet.")
    assert found("a", "puppy") == ["ask", "reply"]
    remember(ledger, "b", boat="Bought a boat", beside="It is blue", one="One", two="Two", far="Sky is blue")
    assert [id for id in found("b", "blue boat") if id != "boat"] == ["beside", "far"]


def test_a_runs_memories_are_neighbours_whatever_is_written_between_them(ledger, found):
    ledger.remember("a", id="ask", text="Name of your puppy?", run="one")
    ledger.remember("a", id="other", text="Hello.", run="two")
    ledger.remember("a", id="reply", text="Coco.", run="one")
    assert found("a", "puppy") == ["ask", "reply"]


def test_a_backfilled_fact_ranks_below_a_later_one_though_it_is_a_little_shorter(ledger, found):
    ledger.remember("a", id="new", text="Bo works at the city library", occurred_at="2025-01-01T00:00:00Z")
    ledger.remember("a", id="old", text="Bo works at a bakery", occurred_at="2015-01-01T00:00:00Z")
    assert found("a", "where does Bo work?") == ["new", "old"]


def test_an_entry_ranks_below_each_that_supersedes_it_even_in_a_cycle(ledger, found):
    texts = {"first": "desk desk", "second": "The desk is now upstairs", "third": "Moved again"}
    entries = [{"id": id, "kind": "fact", "text": text} for id, text in texts.items()]

    def supersede(*pairs, **fields):
        links = [{"from": new, "to": old, "rel": "supersedes", "semantic_class": "structural"} for new, old in pairs]
        ledger.record("a", about="office", idempotency_key=str(pairs), relations=links, **fields)

    supersede(("second", "first"), ("third", "second"), entries=entries)
    assert found("a", "desk") == ["third", "second", "first"]
    supersede(("first", "third"))
    assert sorted(found("a", "desk")) == sorted(texts)


def test_repeats_take_one_place_unless_their_scope_or_time_differs(ledger):
    for text in ("Likes tea", "likes  TEA!", " Likes\ntea. ", "Tea likes"):
        ledger.remember("a/b", text=text)
    ledger.remember("a", text="Likes tea")
    for time in ("2025-01-01T12:00:00Z", "2025-01-01T13:00:00+01:00", "2025-01-02T12:00:00Z"):
        ledger.remember("a/b", text="Likes tea", occurred_at=time)
    assert sorted(item.repeats for item in ledger.recall("a/b", query="tea", limit=5).items) == [0, 0, 0, 1, 2]
    assert sum(item.repeats for item in ledger.recall("a/b", query="tea", after="2025-01-02T00:00:00Z").items) == 2


def test_a_deleted_entry_lends_nothing(ledger, record, found):
    record("a", {"ask": "Name of your puppy?", "reply": "Coco."})
    ledger.delete_record("a", id="ask")
    assert found("a", "puppy") == []


def test_a_heading_counts_for_more_than_a_mention(ledger, found):
    remember(ledger, hers="Ann: Bob likes tea", his="Bob: Ann likes tea")
    assert found("a", "ann tea") == ["hers", "his"]


def test_a_date_in_the_query_favours_entries_of_that_time(record, found):
    for id, time in (("may", "2023-05-08"), ("told later", "2023-05-11"), ("june", "2023-06-20")):
        record("a", {id: "went hiking"}, dimension=f"d{id}", time=f"{time}T12:00:00Z")
    assert found("a", "hiking") == ["june", "told later", "may"]
    assert found("a", "hiking on 8 May 2023") == ["may", "told later", "june"]
    assert found("a", "what happened in June?") == ["june"]


def test_times_at_the_ends_of_the_calendar_are_ranked_too(record, found):
    record("a", {"first": "hiking"}, dimension="one", time="0001-01-01T00:00:00+23:00")
    record("a", {"last": "hiking"}, dimension="two", time="9999-12-31T23:59:60-23:00")
    assert found("a", "hiking in June, or on 0000-13-45") == ["last", "first"]


def test_an_entry_is_found_by_its_evidence_until_that_is_replaced(record, found):
    record("a", {"outage": "Checkout failed"}, evidence=[{"id": "e", "supports": ["outage"], "text": "kernel panic"}])
    record("a", {"direct": "A kernel update"}, dimension="other")
    assert found("a", "kernel") == ["direct", "outage"]
    record("a", {}, evidence=[{"id": "e", "supports": ["outage"], "text": "disk full"}])
    assert (found("a", "kernel"), found("a", "disk")) == (["direct"], ["outage"])


def test_evidence_shared_by_many_entries_lends_a_bounded_number_of_words(record, found, monkeypatch):
    monkeypatch.setattr(word_scores, "_MOST_SUPPORTED", 0)
    spans, lent = word_scores.spans, []
    monkeypatch.setattr(word_scores, "spans", lambda *given: lent.append(spans(*given)) or lent[-1])
    entries, shared = {f"e{n}": f"entry {n}" for n in range(30)}, " ".join(f"w{n}x" for n in range(100))
    evidence = [
        {"id": "all", "supports": list(entries), "text": shared},
        {"id": "one", "supports": ["e7"], "text": "rare"},
    ]
    record("a", entries, evidence=evidence)
    result = found("a", f"{shared} rare", limit=100)
    assert (result[0], len(result), len(lent[0][0]) <= 4 * 31) == ("e7", 30, True)


def test_filters_apply_before_the_limit(ledger, record, found):
    ledger.apply({"op": "remember", "scope": "a", "text": "tea tea", "metadata": {"n": True}} for _ in range(30))
    ledger.remember("a", id="past", text="tea at noon today", layer="episodic")
    ledger.remember("a", id="tagged", text="tea at noon today", metadata={"n": 1, "o": {"x": None, "y": [2]}})
    record("a", {"entry": "tea at noon today"}, about="office")
    assert found("a", "tea", limit=1, layer="EPISODIC") == ["past"]
    assert found("a", "tea", limit=1, about="office") == ["entry"]
    assert found("a", "tea", where={"n": 1.0, "o": {"y": [2], "x": None}}) == ["tagged"]
    assert found("a", "tea", where={"n": 1, "absent": 1}) == found("a", "tea", where={"n": "1"}) == []


def test_a_filter_compares_and_follows_a_revision(ledger, found):
    for size in (1, 5):
        ledger.remember("a", id=f"m{size}", text=f"box {size}", metadata={"box": {"size": size}})
    assert found("a", "box", where={"box.size": {"$gt": 2}}) == ["m5"]
    ledger.amend("a", id="m5", metadata={})
    assert found("a", "box", where={"box.size": {"$gt": 2}}) == []
    assert found("a", "box", where={"box": {"$exists": False}}) == ["m5"]
    with pytest.raises(Invalid, match=r"where.*over"):
        found("a", "box", where={"size": {"$over": 1}})


def test_a_budget_skips_what_does_not_fit_and_cuts_nothing(ledger):
    remember(ledger, long="tea " * 30, short="tea time")
    result = ledger.recall("a", query="tea", max_chars=8)
    assert ([item.text for item in result.items], result.dropped) == (["tea time"], 1)


def test_the_longest_text_and_query_are_searched_whole(ledger, found):
    text = " ".join(f"w{number}" for number in range(15_000))[:99_990] + " needle"
    remember(ledger, long=text, other="hay")
    assert found("a", "needle") == found("a", text) == ["long"]
