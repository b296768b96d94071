import pytest

from ledger.domain.filters import matcher

METADATA = {
    "size": 4,
    "count": "12",
    "paid": True,
    "note": None,
    "tags": ["red", "round"],
    "box": {"width": 3, "depth": 9},
    "box.width": 7,
    "parts": [{"name": "lid"}],
    "sent": "2025-01-01T23:00:00-05:00",
}


@pytest.mark.parametrize(
    "where",
    [
        {},
        {"size": 4.0, "paid": True, "note": None},
        {"tags": "red"},
        {"tags": ["red", "round"]},
        {"parts": {"name": "lid"}},
        {"box": {"depth": 9, "width": 3}},
        {"box.depth": 9, "box.width": 7},
        {"box": {"depth": {"$gt": 8}}},
        {"size": {"$gte": 4, "$lt": 5}},
        {"count": {"$gt": 9}},
        {"sent": {"$gt": "2025-01-02T01:00:00Z"}},
        {"tags": {"$in": ["blue", "round"], "$ne": "blue", "$gt": "ro"}},
        {"note": {"$exists": True}, "colour": {"$exists": False, "$ne": "red"}},
    ],
)
def test_a_filter_matches(where):
    assert matcher(where)(METADATA)


@pytest.mark.parametrize(
    "where",
    [
        {"size": "4"},
        {"paid": 1},
        {"paid": {"$gt": 0}},
        {"colour": None},
        {"colour": {"$lt": 1}},
        {"tags": ["red"]},
        {"tags": {"$ne": "red"}},
        {"tags": {"$in": []}},
        {"box": {"depth": 9}},
        {"box.width": 3},
        {"size.inner": 4},
        {"size": 4, "count": {"$lte": "9"}},
    ],
)
def test_a_filter_does_not_match(where):
    assert not matcher(where)(METADATA)


def test_a_partial_filter_matches_the_keys_that_it_names():
    assert matcher({"box": {"depth": 9}, "colour": None}, partial=True)(METADATA)
    assert not matcher({"box": {"depth": 8}}, partial=True)(METADATA)


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"size": {"$over": 1}}, "over"),
        ({"box": {"depth": [{"$near": 1}]}}, "near"),
        ({"size": {"$gt": 1, "unit": "cm"}}, "unit"),
        ({"$or": []}, "where a key belongs"),
        ({"size": {"$in": 4}}, "a list"),
        ({"size": {"$exists": 1}}, "true or false"),
        ({"size": {"$gt": None}}, "a number or a string"),
    ],
)
def test_a_malformed_filter_is_refused(where, cause):
    with pytest.raises(ValueError, match=cause):
        matcher(where)
