import json
import math
from datetime import date

import pytest

from ledger import Invalid, Ledger
from ledger.operations.catalogue import OPERATIONS, Catalogue
from tests.contract.helpers import code, get, head, ids, invalid_path, items


@pytest.mark.direct
@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=list(OPERATIONS))
def test_every_operation_is_a_documented_method_with_a_valid_example(operation):
    assert operation.parse(json.loads(json.dumps(operation.example))).scope
    assert getattr(Ledger, operation.op).__doc__
    assert "position" in operation.result_type().model_fields


def test_a_misspelt_field_is_named_before_the_one_it_leaves_missing(ledger):
    assert invalid_path(ledger.remember, "shop", txet="x") == "txet"
    assert invalid_path(ledger.remember, "shop") == "text"
    assert (
        invalid_path(ledger.stage, "shop", records=[{"text": "x"}, {"text": "y", "colour": 1}]) == "records[1].colour"
    )


def test_null_equals_absent_at_any_depth(ledger):
    ledger.remember("shop", id="a", text="x", layer=None, salience=None, metadata=None)
    ledger.stage("shop", records=[{"id": "b", "text": "x", "layer": None, "salience": None, "metadata": None}])
    ledger.publish("shop")
    assert {(m.layer, m.salience, str(m.metadata)) for m in items(ledger.record_page, "shop")} == {
        ("semantic", 0.5, "{}")
    }


def test_fixed_words_are_read_in_any_case(ledger):
    ledger.remember("shop", id="a", text="x", layer="Episodic", bucket="USER")
    ledger.grant("shop", account="bot", role="Reader")
    assert ids(ledger.record_page, "shop", layer="EPISODIC") == ["a"]
    assert (get(ledger, "shop", "a").bucket, ledger.grants("shop").items[0].role) == ("user", "reader")


def nested(depth):
    return {"k": nested(depth - 1)} if depth else 1


def test_a_field_that_breaks_its_rule_is_named_and_nothing_is_written(ledger):
    before = head(ledger)
    bad = {
        "text": ["", " \n", "x" * 100_001, "\ud800", 5, b"x"],
        "id": ["", "  ", "a\nb", "a\x85b", "x" * 513, "sys:a", "\udfff"],
        "salience": [-0.1, 1.1, math.nan, "0.5", True],
        "layer": ["dream"],
        "bucket": ["system"],
        "origin": ["\ud800"],
        "expected_revision": [-1, 1.0, True, 2**63],
        "idempotency_key": [" "],
        "metadata": [
            [],
            {"edited_by": "x"},
            {"n": 10**30},
            {"n": math.inf},
            {"t": (1, 2)},
            {"d": date(2026, 1, 1)},
            {"s": "\ud800"},
            {"s": "x" * 65_536},
            nested(17),
        ],
    }
    for field, values in bad.items():
        for value in values:
            assert invalid_path(ledger.remember, "shop", **{"text": "x", field: value}) == field
    assert head(ledger) == before


def test_values_at_their_limits_come_back_exactly(ledger):
    text = " \x00\r\n\u2028" + "\U0001f600" * 99_995
    metadata = {"big": 2**63 - 1, "float": 0.1, "null": None, "deep": nested(15), "\x00": [True, ""]}
    id = "".join(chr(0x1F300 + n) for n in range(512))
    scope = "/".join("".join(chr(0x20000 + level * 128 + n) for n in range(128)) for level in range(16))
    ledger.remember(scope, id=id, text=text, metadata=metadata, salience=1, origin="a\x00b")
    (memory,) = items(ledger.inventory_page, "/", subtree=True)
    assert (memory.scope, memory.id, memory.text, memory.metadata) == (scope, id, text, metadata)
    assert (memory.salience, memory.origin) == (1.0, "a\x00b")


def test_an_operation_over_sixteen_mebibytes_is_refused(ledger):
    assert code(ledger.stage, "shop", records=[{"text": "x" * 100_000}] * 170) == "invalid"
    assert invalid_path(ledger.stage, "shop", records=[{"text": "x"}] * 10_001) == "records"
    assert invalid_path(ledger.stage, "shop", records=[]) == "records"


def test_a_result_carries_its_last_event_or_the_position_that_it_reflects(ledger):
    written = ledger.remember("shop", id="a", text="x").position
    assert ledger.log("/").items[-1].position == written
    later = ledger.remember("other", text="y").position
    assert ledger.get_record("shop", id="a").position == later
    assert ledger.get_record("shop", id="a", as_of=written).position == written
    assert ledger.publish("shop").position == later


def test_listings_sort_by_code_point_and_end_with_a_null_cursor(ledger):
    scopes = ["a", "a b", "a-b", "a/B", "a/a", "a/a-b", "a/a/z", "a0", "B", "é", "\uffff", "\U00010000"]
    for scope in scopes:
        for id in ("b", "_", "Z"):
            ledger.remember(scope, id=id, text="x")
    everything = sorted((scope, id) for scope in scopes for id in ("b", "_", "Z"))
    for limit in (1, 2, 3, 36, 1000):
        assert [(m.scope, m.id) for m in items(ledger.inventory_page, "/", subtree=True, limit=limit)] == everything
    under_a = [place for place in everything if place[0].split("/")[0] == "a"]
    assert [(m.scope, m.id) for m in items(ledger.inventory_page, "a", subtree=True, limit=2)] == under_a


def test_a_limit_or_cursor_out_of_place_is_refused(ledger):
    for id in "abc":
        ledger.remember("shop", id=id, text="x")
    cursor = ledger.inventory_page("shop", limit=1).next_cursor
    assert {invalid_path(ledger.record_page, "shop", limit=limit) for limit in (0, 1001)} == {"limit"}
    assert {invalid_path(ledger.record_page, "shop", cursor=bad) for bad in ("", "é", "!!", "e30", cursor)} == {
        "cursor"
    }
    assert invalid_path(ledger.inventory_page, "other", subtree=True, cursor=cursor) == "cursor"


@pytest.mark.direct
def test_operations_that_share_a_commit_see_each_other_and_fail_alone(ledger):
    write = {"op": "remember", "scope": "shop", "id": "a", "text": "x"}
    keyed = write | {"id": "b", "idempotency_key": "k"}
    requests = [
        write,
        write | {"expected_revision": 0},
        {"op": "remembr"},
        write,
        keyed,
        keyed,
        [],
        write | {"as": "bot"},
    ]
    outcomes = ledger.apply(requests, keep_going=True)
    assert [getattr(outcome, "code", None) or outcome.revision for outcome in outcomes] == [
        *(1, "conflict", "invalid", 2, 1, 1, "invalid", "forbidden")
    ]
    assert "remember" in outcomes[2].message
    assert outcomes[5].replayed


@pytest.mark.direct
def test_a_batch_stops_at_its_first_error(ledger):
    write = {"op": "remember", "scope": "shop", "text": "x"}
    for bad in ({"text": ""}, {"expected_revision": 3}):
        outcomes = ledger.apply([write | {"id": "a"}, write | bad, write | {"id": "never"}])
        assert [isinstance(outcome, Exception) for outcome in outcomes] == [False, True]
    assert ids(ledger.record_page, "shop") == ["a"]


@pytest.mark.direct
def test_a_grant_or_forget_takes_effect_inside_the_commit_that_it_shares(ledger):
    write = {"op": "remember", "scope": "shop", "text": "x", "as": "bot", "since": 0}
    grant = {"op": "grant", "scope": "shop", "account": "bot", "role": "writer"}
    revoke = {"op": "revoke", "scope": "shop", "account": "bot"}
    requests = [write, grant, write, revoke, write, grant, write, {"op": "forget", "scope": "shop"}, write]
    codes = [getattr(outcome, "code", None) for outcome in ledger.apply(requests, keep_going=True)]
    assert codes == ["forbidden", None, None, None, "forbidden", None, None, None, "forgotten"]


@pytest.mark.direct
def test_an_account_name_is_checked_when_the_handle_is_made(ledger):
    with pytest.raises(Invalid, match="as: cannot be blank"):
        ledger.as_account("")


def test_python_has_a_method_for_each_operation_that_the_other_doors_list():
    assert {name for name in dir(Catalogue) if not name.startswith("_")} == set(OPERATIONS)


def test_a_huge_name_is_not_refused_with_a_limit_that_does_not_apply(ledger):
    with pytest.raises(Invalid, match="far too long"):
        ledger.remember("shop", id="x" * 20_000, text="x")
