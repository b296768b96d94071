from datetime import UTC, datetime, timedelta

import pytest

from ledger import Ledger
from ledger.domain.errors import Forbidden

EVIDENCE = [{"kind": "url", "ref": "r", "digest": "d"}]


def receipts(ledger):
    return [event.model_dump() for event in ledger.log("/", types=["receipt.issued"]).items]


def test_a_scope_finds_its_own_and_its_ancestors_memories_alone(ledger, found):
    for scope in ("acme", "acme/ann", "acme/ann/chat", "acme/bob", "acme-corp"):
        ledger.remember(scope, id=scope, text="tea")
    assert found("acme/ann", "tea") == ["acme/ann", "acme"]


def test_a_subtree_adds_what_lies_below_and_follows_its_changes(ledger, found):
    for scope in ("acme", "acme/ann", "acme/ann/chat", "acme/ann/mail", "acme/anna"):
        ledger.remember(scope, id=scope, text="tea")
    assert sorted(found("acme/ann", "tea", subtree=True)) == ["acme", "acme/ann", "acme/ann/chat", "acme/ann/mail"]
    ledger.forget("acme/ann/chat")
    ledger.remember("acme/ann/mail", id="acme/ann/mail", text="coffee")
    assert sorted(found("acme/ann", "tea", subtree=True)) == ["acme", "acme/ann"]


def test_a_result_says_whether_the_scope_holds_anything(ledger):
    ledger.remember("acme", text="tea")
    ledger.remember("acme/ann/chat", text="steps", layer="procedural")
    empty = [ledger.recall(scope, query="tea").scope_is_empty for scope in ("acme", "acme/ann", "acme/anne")]
    assert (empty, ledger.context("acme/anne").scope_is_empty) == ([False, False, True], True)


def test_a_memory_leaves_recall_when_it_expires_with_no_write_between(db):
    now = datetime(2025, 1, 1, tzinfo=UTC)
    with Ledger.open(db, clock=lambda: now) as ledger:
        ledger.remember("a", id="lasting", text="gate code")
        alone = ledger.recall("a", query="code").items
        written = ledger.remember("a", id="brief", text="door code", expires_at="2025-01-02T00:00:00Z").position
        assert len(ledger.recall("a", query="code").items) == 2
        now += timedelta(days=1)
        assert ledger.recall("a", query="code").items == alone
        assert len(ledger.recall("a", query="code", as_of=written).items) == 2


def test_a_stale_or_superseded_memory_leaves_recall_at_once(ledger, found):
    ledger.remember("a", id="source", text="tea at four")
    ledger.remember("a/b", id="derived", text="tea is daily", derived_from=[{"id": "source", "scope": "a"}])
    assert len(found("a/b", "tea")) == 2
    ledger.remember("a", id="successor", text="coffee at four", supersedes=["source"])
    assert found("a/b", "tea") == []


def test_a_forget_above_empties_a_scope_that_another_handle_has_searched(db, ledger, found):
    ledger.remember("a/b/c", id="m", text="tea")
    assert found("a/b/c", "tea") == ["m"]
    with Ledger.open(db) as other:
        other.forget("a")
        other.remember("a/b/c", id="new", text="tea time")
    assert [(item.id, item.score) for item in ledger.recall("a/b/c", query="tea").items] == [("new", 0.287682)]


def test_what_a_scope_cannot_see_moves_no_score(ledger):
    ledger.remember("acme/ann", text="merger talks")
    before = ledger.recall("acme/ann", query="merger").items
    ledger.remember("acme/bob", text="merger")
    ledger.remember("acme/ann", text="merger steps", layer="procedural")
    ledger.stage("acme/ann", records=[{"text": "merger"}])
    ledger.propose("acme", text="merger is off", evidence_refs=EVIDENCE)
    assert ledger.recall("acme/ann", query="merger").items == before != []


def test_another_handles_review_takes_effect_on_the_next_recall(db, ledger, admit, found):
    admit("/", "sys:a", "refunds take five days")
    ledger.remember("acme", id="steps", text="refund steps", layer="procedural")
    with Ledger.open(db) as other:
        assert found("acme", "refund") == ["sys:a"]
        other.challenge("/", id="sys:a", ground="ten", evidence_refs=EVIDENCE)
        assert found("acme", "refund") == []
        other.approve_procedure("acme", id="steps")
        assert found("acme", "refund") == ["steps"]
        other.reject_procedure("acme", id="steps")
        other.refute("/", id="sys:a", challenge=1, ground="no")
        assert found("acme", "refund", limit=1) == ["sys:a"]


def test_as_of_finds_the_text_and_status_of_that_time_less_what_was_erased(ledger, admit, found):
    admit("a", "sys:a", "tea is free")
    ledger.remember("a", id="gone", text="tea")
    then = ledger.remember("a", id="m", text="likes tea").position
    ledger.remember("a", id="m", text="likes coffee")
    ledger.remember("a", id="later", text="tea")
    ledger.retract("a", id="sys:a", ground="no more")
    ledger.delete_record("a", id="gone")
    assert [item.text for item in ledger.recall("a", query="tea", as_of=then).items] == ["likes tea", "tea is free"]
    assert found("a", "coffee", as_of=then) == found("a", "tea", as_of=0) == []


def test_an_outsider_is_refused_and_an_heir_sees_no_author(ledger):
    ledger.remember("acme", text="tea")
    ledger.grant("acme/ann", account="ann", role="reader")
    ann = ledger.as_account("ann")
    assert [item.author for item in ann.recall("acme/ann", query="tea").items] == [None]
    for scope, fields in (("acme", {}), ("acme/ann", {"as_of": 1})):
        with pytest.raises(Forbidden):
            ann.recall(scope, query="tea", **fields)


def test_a_receipt_lists_what_was_returned_and_never_the_query(ledger, admit):
    seen = admit("a", "sys:a", "refunds take five days")
    result = ledger.recall("a", query="refunds zebra")
    (receipt,) = receipts(ledger)
    assert (result.receipted, result.position) == (True, receipt["position"])
    assert receipt["facts"] == {"operation": "recall", "seen_at": seen, "items": [[result.items[0].stream, 1]]}
    assert receipt["commitment"] is None


def test_a_receipt_is_written_only_when_due_and_allowed(ledger, admit):
    ledger.remember("a", text="tea")
    position = admit("a", "sys:a", "refunds")
    ledger.grant("a", account="auditor", role="steward", read_only=True)
    ledger.recall("a", query="tea")
    ledger.recall("a", query="refunds", receipt=False)
    ledger.recall("a", query="refunds", max_chars=0)
    ledger.recall("a", query="refunds", receipt=True, as_of=position)
    assert not ledger.as_account("auditor").recall("a", query="refunds", receipt=True).receipted
    assert receipts(ledger) == []
    ledger.context("a", query="tea", receipt=True)
    assert [receipt["facts"]["operation"] for receipt in receipts(ledger)] == ["context"]


def test_a_receipt_does_not_bring_back_a_forgotten_name(ledger, admit):
    admit("acme", "sys:a", "refunds")
    ledger.remember("acme/zelda", text="tea")
    ledger.forget("acme/zelda")
    assert ledger.recall("acme/zelda", query="refunds").receipted
    with ledger.engine.database.reading() as sql:
        assert not any(b"zelda" in body for body in sql.column("SELECT body FROM content"))
