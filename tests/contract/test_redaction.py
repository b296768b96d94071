from tests.contract.helpers import (
    admitted,
    code,
    dispute,
    get,
    items,
    logged_text,
    note,
    propose,
    revert,
    statuses,
    texts,
)


def redact(ledger, position, scope="shop"):
    return ledger.redact(scope, position=position, ground="a pasted password")


def test_a_redacted_message_leaves_the_transcript_and_its_past(ledger):
    said = [
        ledger.append_transcript("shop", role="user", text=text, idempotency_key=text).position
        for text in ("a", "canary", "b")
    ]
    assert redact(ledger, said[1]).complete
    for as_of in (None, said[2]):
        assert [each.text for each in items(ledger.transcript, "shop", as_of=as_of)] == ["a", "b"]
    assert "canary" not in logged_text(ledger)
    assert code(ledger.append_transcript, "shop", role="user", text="canary", idempotency_key="canary") == "forgotten"


def test_a_redacted_review_loses_its_words_and_keeps_its_effect(ledger):
    admitted(ledger)
    evidence = [{"kind": "url", "ref": "https://example.org/canary", "digest": "d"}]
    redact(ledger, dispute(ledger, ground="canary", evidence_refs=evidence).position)
    review = ledger.reviews("shop", id="sys:a").items[-1]
    assert (review.role, review.ground, review.evidence_refs, statuses(ledger, "sys:a")) == (
        "challenge",
        None,
        [],
        ["suspended"],
    )
    assert "canary" not in logged_text(ledger)


def test_a_redacted_revision_takes_its_staging_its_copies_and_its_amendments(ledger):
    ledger.stage("shop", records=[{"id": "m", "text": "canary"}])
    first = ledger.publish("shop").position
    amended = ledger.amend("shop", id="m", salience=1).position
    note(ledger, "m", text="x", run="bad")
    revert(ledger, "bad")
    ledger.reinstate("shop", id="m", revision=1, ground="x")
    assert code(redact, ledger, first) == "conflict"
    note(ledger, "m", text="clean")
    redact(ledger, first)
    assert ("canary" in logged_text(ledger), get(ledger, "shop", "m").revision) == (False, 6)
    assert texts(ledger, as_of=first) == texts(ledger, as_of=amended) == {}


def test_a_redacted_revision_is_never_returned_to(ledger):
    note(ledger, "m", text="first")
    secret = note(ledger, "m", text="canary").position
    note(ledger, "m", text="third", run="bad")
    redact(ledger, secret)
    assert code(ledger.reinstate, "shop", id="m", revision=2, ground="x") == "not_found"
    revert(ledger, "bad")
    assert texts(ledger) == {"m": "first"}


def test_redacting_an_earlier_revision_fells_nothing(ledger):
    first = note(ledger, "a", metadata={"password": "canary"}).position
    note(ledger, "child", "a")
    note(ledger, "a")
    redact(ledger, first)
    assert (statuses(ledger, "a", "child"), "canary" in logged_text(ledger)) == (["published"] * 2, False)


def test_nothing_that_the_present_needs_is_redacted_and_nothing_of_another_scope(ledger):
    needed = [
        note(ledger, "m").position,
        propose(ledger).position,
        ledger.grant("shop", account="bot", role="reader").position,
    ]
    assert {code(redact, ledger, position) for position in needed} == {"conflict"}
    below = ledger.append_transcript("shop/a", role="user", text="x").position
    assert {code(redact, ledger, below), code(redact, ledger, below, "shop/b")} == {"not_found"}
