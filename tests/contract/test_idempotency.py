import pytest

from tests.contract.helpers import EVIDENCE, account, admitted, code, dispute, entry, get, head, propose, record

CLAIM = {"id": "sys:a", "ground": "because"}
KEYED = {
    "remember": ({"text": "x"}, {"text": "y"}),
    "amend": ({"id": "m", "text": "x"}, {"salience": 0.5}),
    "stage": ({"records": [{"text": "x"}, {"text": "y"}]}, {"batch": "b"}),
    "correction": ({"id": "c", "text": "x", "fields": {"k": 1}}, {"fields": {"k": True}}),
    "append_transcript": ({"role": "user", "text": "x"}, {"role": "tool"}),
    "record": ({"about": "a", "entries": [{"id": "e", "kind": "k", "text": "x"}]}, {"about": "b"}),
    "propose": ({"text": "x", "evidence_refs": EVIDENCE}, {"id": "sys:b"}),
    "admit": (CLAIM, {"supersedes": []}),
    "reject": (CLAIM, {"ground": "other"}),
    "challenge": (CLAIM, {"evidence_refs": EVIDENCE}),
    "refute": (CLAIM | {"challenge": 1}, {"challenge": 2}),
    "withdraw": (CLAIM | {"challenge": 1}, {"ground": "other"}),
    "retract": (CLAIM, {"ground": "other"}),
    "promote": (CLAIM | {"stance": "s"}, {"stance": "t"}),
}


@pytest.mark.parametrize("op", KEYED)
def test_a_key_replays_its_first_result_refuses_other_content_and_dies_with_its_data(ledger, op):
    admitted(ledger)
    dispute(ledger, evidence_refs=None)
    ledger.remember("shop", id="m", text="first")
    write, (fields, change) = getattr(ledger, op), KEYED[op]
    first = write("shop", idempotency_key="k", **fields)
    ledger.apply([{"op": "reject", "scope": "shop", **CLAIM}, {"op": "publish", "scope": "shop"}], keep_going=True)
    before = head(ledger)
    assert not first.replayed
    assert write("shop", idempotency_key="k", **fields).model_dump() == first.model_dump() | {"replayed": True}
    assert code(write, "shop", idempotency_key="k", **fields | change) == "conflict"
    assert head(ledger) == before
    since = ledger.forget("shop").position
    assert {code(write, "shop", idempotency_key="k", since=since, **each) for each in (fields, fields | change)} == {
        "forgotten"
    }


def test_content_is_the_validated_operation(ledger):
    ledger.remember("shop", text="x", metadata={"a": 1, "b": 2}, idempotency_key="k")
    respelt = {"metadata": {"b": 2, "a": 1}, "layer": "SEMANTIC", "salience": 0.5, "origin": None}
    respelt |= {"since": 1, "run": "retry"}
    assert ledger.remember("shop", text="x", idempotency_key="k", **respelt).replayed
    record(ledger, entries=[entry("a")])
    assert record(ledger, entries=[entry("a", rank=None) | {"metadata": {}}], relations=[], evidence=None).replayed
    assert code(ledger.append_transcript, "shop", role="user", text="x", idempotency_key="k") == "conflict"


def test_keys_belong_to_the_scope_and_for_claims_to_the_account_too(ledger):
    one, two = (account(ledger, name, "writer", "shop") for name in ("one", "two"))
    writes = [(one, "shop"), (two, "shop"), (one, "shop/a")]
    assert [who.remember(scope, text="x", idempotency_key="k").replayed for who, scope in writes] == [
        False,
        True,
        False,
    ]
    assert [propose(who, None, idempotency_key="k").replayed for who in (one, two, one)] == [False, False, True]


def test_a_refused_call_does_not_use_up_its_key(ledger):
    assert code(ledger.remember, "shop", id="a", text="x", expected_revision=1, idempotency_key="k") == "conflict"
    assert not ledger.remember("shop", id="a", text="y", idempotency_key="k").replayed


def test_a_retry_does_not_undo_a_later_write(ledger):
    ledger.remember("shop", id="a", text="first", idempotency_key="k")
    ledger.remember("shop", id="a", text="second")
    assert ledger.remember("shop", id="a", text="first", idempotency_key="k").revision == 1
    assert get(ledger, "shop", "a").text == "second"


def test_a_discard_frees_keys_unless_a_record_was_deleted_first(ledger):
    whole = {"records": [{"id": "a", "text": "x"}], "idempotency_key": "whole"}
    cut = {"records": [{"id": "b", "text": "x"}, {"id": "c", "text": "x"}], "idempotency_key": "cut"}
    ledger.stage("shop", **whole)
    ledger.stage("shop", **cut)
    ledger.delete_record("shop", id="b")
    assert ledger.discard("shop").discarded == 2
    assert [ledger.stage("shop", **whole).replayed for _ in range(2)] == [False, True]
    assert code(ledger.stage, "shop", **cut) == "forgotten"


def test_erasing_any_part_of_a_write_ends_its_key(ledger):
    request = {"entries": [entry("a"), entry("b")]}
    record(ledger, **request)
    ledger.stage("shop", records=[{"id": "s", "text": "x"}], idempotency_key="staged")
    ledger.publish("shop")
    ledger.delete_record("shop", id="a")
    ledger.delete_record("shop", id="s")
    assert code(record, ledger, **request) == "forgotten"
    assert code(ledger.stage, "shop", records=[{"id": "s", "text": "x"}], idempotency_key="staged") == "forgotten"
