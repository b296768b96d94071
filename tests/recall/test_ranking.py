import math

import pytest

from projections.search import ranking


def remember(ledger, scope="a", **texts):
    for id, text in texts.items():
        ledger.remember(scope, id=id, text=text)


def test_a_memory_that_stands_alone_gets_its_bm25_score(ledger):
    remember(ledger, one="tea tea biscuit", two="coffee", three="green tea")
    rarity = math.log(1 + (3 - 2 + 0.5) / (2 + 0.5))
    expected = [rarity * count * 2.2 / (count + 1.2 * (0.6 + 0.4 * length / 2)) for count, length in ((2, 3), (1, 2))]
    assert [item.score for item in ledger.recall("a", query="tea").items] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("query", ["", "  ", "the of", '"', "*", "\x00", "x:y", "layer semantic", "NEAR(", "in 2023"])
def test_a_query_that_matches_nothing_returns_nothing(ledger, found, query):
    remember(ledger, one="the best of tea")
    assert found("a", query) == found("empty", query) == []


def test_an_exact_identifier_outranks_any_number_of_words(ledger, found):
    remember(ledger, exact="Closed POL-358 " + "filler " * 50, near="POL-359 login error status ticket, 358 times")
    assert found("a", "status of the login error ticket pol-358") == ["exact", "near"]


@pytest.mark.parametrize("query", ["v3.8.1", "3.8.1"])
@pytest.mark.parametrize(("right", "wrong"), [("Version 3.8.1", "v3.8.2"), ("v3.8.1", "3.8.2")])
def test_a_version_is_the_same_with_or_without_its_v(ledger, found, query, right, wrong):
    remember(ledger, right=f"{right} broke the login page", wrong=f"{wrong} broke")
    assert found("a", query) == ["right", "wrong"]


def test_salience_then_recency_settle_equal_matches(ledger, found):
    ledger.remember("a", id="salient", text="tea", salience=0.9)
    remember(ledger, old="tea", new="tea")
    assert found("a", "tea") == ["salient", "new", "old"]
    assert found("a", "tea", limit=2) == ["salient", "new"]


def test_a_reply_is_found_through_its_neighbour_in_the_same_dimension(record, found):
    record("a", {"ask": "Name of your puppy?", "reply": "Coco.", "then": "Sweet.", "far": "Bye."})
    record("a", {"elsewhere": "Hello."}, dimension="next day")
    assert found("a", "puppy") == ["ask", "reply", "then"]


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
    monkeypatch.setattr(ranking, "_MOST_BACKED", 0)
    backed, lent = ranking._backed, []
    monkeypatch.setattr(ranking, "_backed", lambda *given: lent.append(backed(*given)) or lent[-1])
    entries, shared = {f"e{n}": "entry" for n in range(30)}, " ".join(f"w{n}x" for n in range(100))
    evidence = [
        {"id": "all", "supports": list(entries), "text": shared},
        {"id": "one", "supports": ["e7"], "text": "rare"},
    ]
    record("a", entries, evidence=evidence)
    result = found("a", f"{shared} rare", limit=100)
    assert (result[0], len(result), len(lent[0]) <= 4 * 31) == ("e7", 30, True)


def test_filters_apply_before_the_limit(ledger, record, found):
    ledger.apply({"op": "remember", "scope": "a", "text": "tea tea", "metadata": {"n": True}} for _ in range(30))
    ledger.remember("a", id="past", text="tea at noon today", layer="episodic")
    ledger.remember("a", id="tagged", text="tea at noon today", metadata={"n": 1, "o": {"x": None, "y": [2]}})
    record("a", {"entry": "tea at noon today"}, about="office")
    assert found("a", "tea", limit=1, layer="EPISODIC") == ["past"]
    assert found("a", "tea", limit=1, about="office") == ["entry"]
    assert found("a", "tea", where={"n": 1.0, "o": {"y": [2], "x": None}}) == ["tagged"]
    assert found("a", "tea", where={"n": 1, "absent": 1}) == found("a", "tea", where={"n": "1"}) == []


def test_a_budget_skips_what_does_not_fit_and_cuts_nothing(ledger):
    remember(ledger, long="tea " * 30, short="tea time")
    result = ledger.recall("a", query="tea", max_chars=8)
    assert ([item.text for item in result.items], result.dropped) == (["tea time"], 1)


def test_the_longest_text_and_query_are_searched_whole(ledger, found):
    text = " ".join(f"w{number}" for number in range(15_000))[:99_990] + " needle"
    remember(ledger, long=text, other="hay")
    assert found("a", "needle") == found("a", text) == ["long"]
