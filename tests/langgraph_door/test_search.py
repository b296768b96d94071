import pytest
from langgraph.store.base import PutOp

from ledger import Invalid
from ledger.doors.langgraph import LedgerStore

DOCS = ("docs",)
TOPICS = ("cat", "dog", "fish")


class Model:
    """A text's vector counts its topics."""

    def __init__(self):
        self.calls = []

    def __call__(self, texts):
        self.calls.append(texts)
        return [[text.count(topic) for topic in TOPICS] for text in texts]


def indexed(ledger, model=None, **settings):
    return LedgerStore(ledger, index={"dims": 3, "embed": model or Model(), **settings})


def keys(items):
    return [item.key for item in items]


def test_without_an_index_a_query_puts_its_word_matches_first(store):
    store.put(("docs", "a"), "both", {"text": "Alice loves\nspicy pizzas"})
    store.put(("docs", "b", "c"), "one", {"text": "Bob ordered a pizza", "tags": ["x"]})
    store.put(DOCS, "hidden", {"text": "spicy pizza"}, index=False)
    store.put(DOCS, "none", {"text": "Rain tomorrow"})
    store.put(("docs2",), "outside", {"text": "spicy pizza"})
    found = store.search(DOCS, query="Spicy pizza")
    assert keys(found) == ["both", "one", "none", "hidden"]
    assert found[0].score > found[1].score > 0
    assert found[2].score is found[3].score is None
    assert [store.search(DOCS, query="Spicy pizza", limit=1, offset=n)[0] for n in range(4)] == found
    assert keys(store.search(DOCS, query="spicy pizza", filter={"tags": ["x"]}, limit=1)) == ["one"]
    assert keys(store.search(("docs", "b"), query="spicy pizza")) == ["one"]
    assert store.search(("nothing",), query="pizza") == []


def test_a_word_search_follows_updates_and_deletes_and_skips_claims(store, ledger):
    ledger.propose("docs", id="sys:c", text="pizza", evidence_refs=[{"kind": "url", "ref": "r", "digest": "d"}])
    ledger.admit("docs", id="sys:c", ground="True")
    store.batch([PutOp(DOCS, key, {"text": "pizza"}) for key in "abc"])
    assert len(store.search((), query="pizza")) == 3
    store.put(DOCS, "a", {"text": "salad"})
    store.delete(DOCS, "b")
    assert [(item.key, bool(item.score)) for item in store.search((), query="pizza")] == [("c", True), ("a", False)]


def test_an_item_scores_by_its_nearest_field(ledger):
    store = indexed(ledger, fields=["title", "parts[*].text"])
    store.put(DOCS, "mixed", {"title": "cat dog", "other": "fish"})
    store.put(DOCS, "parts", {"title": "dog", "parts": [{"text": "fish"}, {"text": "cat"}]})
    store.put(DOCS, "own", {"title": "cat", "other": "dog"}, index=["other"])
    store.put(DOCS, "hidden", {"title": "cat"}, index=False)
    store.put(DOCS, "lacking", {"other": "cat"})
    found = store.search(DOCS, query="cat")
    assert keys(found) == ["parts", "mixed", "own"]
    assert [item.score for item in found] == pytest.approx([1, 0.5**0.5, 0])
    assert len(store.search(DOCS)) == 5


def test_an_update_replaces_an_items_vectors(ledger):
    store = indexed(ledger)
    store.put(DOCS, "k", {"text": "cat"})
    assert store.search(DOCS, query="cat")[0].score == pytest.approx(1)
    store.put(DOCS, "k", {"text": "dog"})
    assert store.search(DOCS, query="cat")[0].score == 0
    store.put(DOCS, "k", {"text": "cat"}, index=False)
    assert store.search(DOCS, query="cat") == []


def test_a_text_is_embedded_once_and_a_batch_in_one_call(db):
    model = Model()
    index = {"dims": 3, "embed": model, "fields": ["text"]}
    with LedgerStore.from_conn_string(db, index=index) as store:
        store.batch([PutOp(DOCS, str(n), {"text": TOPICS[n % 3]}) for n in range(1500)])
    with LedgerStore.from_conn_string(db, index=index) as store:
        pages = [store.search(DOCS, query="dog", limit=250, offset=offset) for offset in (0, 250)]
    assert sorted(int(item.key) for page in pages for item in page) == list(range(1, 1500, 3))
    assert model.calls == [list(TOPICS), ["dog"], ["dog"]]


def test_a_filter_finds_a_rare_item_however_badly_it_scores(ledger):
    store = indexed(ledger)
    store.put(DOCS, "rare", {"text": "dog", "rare": True})
    store.batch([PutOp(DOCS, str(n), {"text": "cat"}) for n in range(1200)])
    for query in ("cat", None):
        assert keys(store.search(DOCS, query=query, filter={"rare": True}, limit=1)) == ["rare"]


def test_vectors_of_another_size_are_passed_over(ledger):
    indexed(ledger).put(DOCS, "old", {"text": "cat"})
    store = indexed(ledger, lambda texts: [[1, 0] for _ in texts], dims=2)
    store.put(DOCS, "new", {"text": "cat"})
    assert keys(store.search(DOCS, query="cat")) == ["new"]


@pytest.mark.parametrize("vectors", [[[1, 2]], [], [[1, 2, float("nan")]]])
def test_a_faulty_model_stores_nothing(ledger, vectors):
    store = indexed(ledger, lambda texts: vectors)
    with pytest.raises(Invalid, match=r"index\.embed: returned"):
        store.put(DOCS, "k", {"text": "cat"})
    assert store.get(DOCS, "k") is None


def test_a_distance_other_than_cosine_is_refused(ledger):
    with pytest.raises(Invalid, match="ranks by cosine"):
        indexed(ledger, distance_type="l2")


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"day": {"$gte": "2026-03-02"}}, ["b"]),
        ({"n": {"$gt": 9}}, ["b"]),
        ({"n": {"$lt": "9.5"}}, ["a"]),
        ({"user.city": "Oslo"}, ["a"]),
        ({"user": {"age": {"$gt": 30}}}, ["a"]),
        ({"n": {"$lt": float("inf")}}, ["b", "a"]),
        ({"tags": "y"}, ["c"]),
        ({"day": {"$in": [5, "2026-03-01"]}, "user": {"$exists": False}}, ["c"]),
        ({"user": {"$ne": "bob"}}, ["c", "a"]),
    ],
)
def test_filters_reach_dates_and_nested_fields_and_skip_what_cannot_be_compared(store, wanted, expected):
    store.put(DOCS, "a", {"day": "2026-03-01", "n": 9, "user": {"city": "Oslo", "age": 40}})
    store.put(DOCS, "b", {"day": "2026-03-02", "n": "10", "user": "bob"})
    store.put(DOCS, "c", {"day": 5, "n": [None], "tags": ["x", "y"]})
    assert keys(store.search(DOCS, filter=wanted)) == expected


def test_a_bad_search_is_refused_even_when_the_store_is_empty(store):
    with pytest.raises(ValueError, match=r"Unsupported operator: \$like"):
        store.search(DOCS, filter={"n": {"$like": [1]}})
    with pytest.raises(ValueError, match="a number or a string"):
        store.search(DOCS, filter={"n": {"$gt": None}})
    for call in (lambda: store.search(DOCS, offset=-1), lambda: store.list_namespaces(offset=-1)):
        with pytest.raises(Invalid, match="offset"):
            call()


def test_inherited_claims_alternate_with_items_only_on_request(ledger):
    evidence = [{"kind": "url", "ref": "r", "digest": "d"}]
    for scope, id in (("/", "cat-root"), ("acme", "cat-acme"), ("acme", "dog"), ("other", "cat"), ("acme", "cat-new")):
        ledger.propose(scope, id=f"sys:{id}", text=f"About the {id}", evidence_refs=evidence)
        if id != "cat-new":
            ledger.admit(scope, id=f"sys:{id}", ground="True")
    ledger.grant("acme/alice", account="bot", role="writer")
    for index in (None, {"dims": 3, "embed": Model()}):
        store = LedgerStore(ledger.as_account("bot"), index=index, include_claims=True)
        store.put(("acme", "alice"), "mine", {"text": "My cat"})
        first, *claims = store.search(("acme", "alice"), query="cat")
        assert (first.key, {(claim.namespace, claim.key) for claim in claims}) == (
            "mine",
            {((), "sys:cat-root"), (("acme",), "sys:cat-acme")},
        )
    assert keys(store.search(("acme", "alice"), offset=1, limit=2)) == ["sys:dog", "sys:cat-acme"]
    assert keys(store.search(("acme", "alice"), filter={"text": "About the dog"})) == ["sys:dog"]
    assert keys(LedgerStore(ledger).search(("acme", "alice"), query="cat")) == ["mine"]
