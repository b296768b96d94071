"""The same random operations go to this store and to LangGraph's reference."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from ledger.doors.langgraph import LedgerStore
from ledger.maintenance.importing.langgraph_items import id_of, namespace_of, scope_of

LABELS = ["a", "ab", "A", "a/b", "b", " a", "a ", "\u00e9", "e\u0301", "%", "_", "a\n", "日本", "a-", "2f"]
KEYS = ["k", "K", "", " ", "sys:k", "k/1", "\u00e9", "e\u0301", "a\x00b", "x" * 600, id_of(""), "k.1"]
# No list holds another of these values, and none is 0 or 1, since there the ledger's filter differs on purpose.
ANYTHING = [None, True, 7, 1.5, "red", "", [3, 2], [], {"x": 1}, {"x": 1, "y": [2]}, "\x00"]
EVERYTHING = 10_000


def embed(texts):
    return [[random.Random(f"{axis}{text}").uniform(-1, 1) for axis in range(8)] for text in texts]


def random_value(dice):
    value = {"n": dice.choice([dice.randrange(10), dice.random() * 10]), "text": f"note {dice.random()}"}
    return value | {name: dice.choice(ANYTHING) for name in dice.sample(["tag", "edited_by", "é$"], dice.randrange(3))}


def random_filter(dice):
    field, operand = dice.choice(["tag", "edited_by", "é$", "absent"]), dice.choice(ANYTHING)
    ranges = {name: dice.randrange(10) for name in dice.sample(["$gt", "$gte", "$lt", "$lte"], dice.randint(1, 2))}
    tests = [{field: operand}, {field: {dice.choice(["$eq", "$ne"]): operand}}, {"n": ranges}, {}]
    return dice.choice(tests) | dice.choice([{}, *tests])


def facts(item):
    return item and (item.namespace, item.key, item.value)


def without_empty_namespaces(reference):
    """The reference also lists a namespace that was only ever read, or has been emptied. The SQL stores do not."""
    fresh = InMemoryStore()
    fresh.batch([PutOp(*facts(item)) for item in reference.search((), limit=EVERYTHING)])
    return fresh


@pytest.mark.parametrize(("seed", "scope", "handle"), [(1, "/", "ledger"), (2, "acme/app", "remote")])
def test_random_operations_give_the_same_answers(db, request, seed, scope, handle):
    ledger = request.getfixturevalue(handle)
    dice = random.Random(seed)
    index = {"dims": 8, "embed": embed, "fields": ["text"]}
    ours, reference = LedgerStore(ledger, index=index, scope=scope), InMemoryStore(index=index)
    namespaces = [tuple(dice.choices(LABELS, k=dice.randint(1, 3))) for _ in range(30)] + [("a",), ("a", "b"), ("a/b",)]
    written = {}
    matches = 0
    for _ in range(150):
        ops = []
        for _ in range(dice.randint(1, 4)):
            place = dice.choice([(dice.choice(namespaces), dice.choice(KEYS)), *list(written)[-1:], *list(written)[:1]])
            ops.append(dice.choice([GetOp(*place), *[PutOp(*place, random_value(dice))] * 4, PutOp(*place, None)]))
            written[place] = None
        assert list(map(facts, ours.batch(ops))) == list(map(facts, reference.batch(ops)))

        prefix, wanted = dice.choice(namespaces)[: dice.randrange(3)], random_filter(dice)
        found = ours.search(prefix, filter=wanted, limit=EVERYTHING)
        expected = reference.search(prefix, filter=wanted, limit=EVERYTHING)
        assert sorted(map(facts, found)) == sorted(map(facts, expected))
        assert [item.updated_at for item in found] == sorted((item.updated_at for item in found), reverse=True)
        matches += len(found)

        limit, offset = dice.randrange(6), dice.randrange(4)
        assert ours.search(prefix, filter=wanted, limit=limit, offset=offset) == found[offset : offset + limit]
        asked = {"query": f"note {dice.random()}", "filter": wanted, "limit": limit, "offset": offset}
        nearest, expected = ours.search(prefix, **asked), reference.search(prefix, **asked)
        assert list(map(facts, nearest)) == list(map(facts, expected))
        assert [item.score for item in nearest] == pytest.approx([item.score for item in expected], abs=1e-5)

        start, end = (tuple(dice.choice([label, "*"]) for label in dice.choice(namespaces)) for _ in range(2))
        listing = {
            "prefix": start[: dice.randrange(3)],
            "suffix": end[dice.randrange(4) :],
            "max_depth": dice.choice([None, 0, 1, 2]),
            "offset": dice.randrange(2),
            "limit": dice.choice([3, 100]),
        }
        assert ours.list_namespaces(**listing) == without_empty_namespaces(reference).list_namespaces(**listing)
    assert matches > 200


@given(
    st.lists(
        st.text(
            st.characters(exclude_characters=".\x00") | st.sampled_from(" /\u0301e2f\ud800"), min_size=1, max_size=12
        ),
        max_size=4,
    )
)
def test_any_namespace_comes_back_from_its_scope(labels):
    assert namespace_of("acme", scope_of("acme", tuple(labels))) == tuple(labels)
