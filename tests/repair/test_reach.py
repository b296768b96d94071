"""How far a redaction, a hold and a revert's ground reach."""

import pytest

from ledger import Conflict, Invalid, Ledger
from ledger.domain.roles import Caller
from tests.contract.helpers import EVIDENCE, account, logged_text


def test_redacting_an_amendment_takes_the_revision_whose_text_it_kept(ledger):
    ledger.remember("shop", id="m", text="The password is canary")
    amended = ledger.amend("shop", id="m", salience=0.9)
    ledger.amend("shop", id="m", text="The password is in the vault")
    ledger.redact("shop", position=amended.position, ground="A password")
    assert "canary" not in logged_text(ledger)
    assert ledger.verify().ok


def test_a_reverts_ground_stays_in_its_scope_and_is_redacted_whole(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    for scope in ("shop", "shop/ann"):
        bot.propose(scope, id="sys:a", text="Refund everything", evidence_refs=EVIDENCE)
    ledger.revert("shop", actor="bot", ground="It leaked canary")
    assert "canary" not in ledger.dump("shop/ann").model_dump_json()
    (made,) = ledger.log("shop", types=["revert.made"]).items
    ledger.redact("shop", position=made.position, ground="A secret")
    assert "canary" not in logged_text(ledger)
    assert ledger.verify().ok


@pytest.mark.parametrize("held", ["/", "shop", "shop/ann"])
def test_a_hold_keeps_the_name_of_an_author(ledger, held):
    account(ledger, "bot", "writer", "shop").remember("shop/ann", text="Disputed")
    ledger.set_policy(held, hold=True)
    with pytest.raises(Conflict, match="legal hold"):
        ledger.forget_account("/", account="bot")
    ledger.set_policy(held)
    ledger.set_policy("shop/bob", hold=True)
    assert ledger.forget_account("/", account="bot").grants == 1


def test_a_read_only_grant_leaves_no_receipt_whatever_its_account_holds_below(ledger):
    ledger.remember("shop", text="Parcels are slow")
    ledger.grant("shop", account="bot", role="reader", read_only=True)
    account(ledger, "bot", "writer", "shop/ann").recall("shop", query="parcels", receipt=True)
    assert not ledger.log("shop", types=["receipt.issued"]).items


def test_forget_takes_every_claim_from_the_scope_that_was_never_admitted(ledger):
    ledger.grant("shop", account="bot", role="writer")
    ann = Ledger(ledger.backend, Caller("bot", within="shop/ann"))
    for id in ("waiting", "rejected", "retracted"):
        ann.propose("shop", id=f"sys:{id}", text=f"canary, {id}", evidence_refs=EVIDENCE)
    ann.propose("shop", id="sys:admitted", text="Parcels are slow", evidence_refs=EVIDENCE)
    ledger.reject("shop", id="sys:rejected", ground="No")
    ann.retract("shop", id="sys:retracted", ground="A slip")
    ledger.admit("shop", id="sys:admitted", ground="Yes")
    assert ledger.forget("shop/ann", dry_run=True).claims == 3
    forgot = ledger.forget("shop/ann", expected_counts={"claims": 3})
    assert [claim.id for claim in forgot.staying_claims] == ["sys:admitted"]
    assert [claim.id for claim in ledger.claims("shop").items] == ["sys:admitted"]
    assert "canary" not in logged_text(ledger)
    assert ledger.verify().ok


def test_one_stage_names_a_bounded_number_of_sources(ledger):
    record = {"text": "A summary", "derived_from": [{"id": f"m{number}"} for number in range(100)]}
    with pytest.raises(Invalid, match="at most 50,000 sources"):
        ledger.stage("shop", records=[record] * 501)


def test_a_writer_cannot_have_anothers_staging_swept_by_writing_its_id_expired(ledger):
    account(ledger, "ann", "writer", "shop").stage("shop", records=[{"id": "m", "text": "Ann's work"}])
    rogue = account(ledger, "rogue", "writer", "shop")
    for id in ("m", "own"):
        rogue.remember("shop", id=id, text="Long gone", expires_at="2001-01-01T00:00:00Z")
    assert ledger.sweep("shop").memories == 1
    ledger.publish("shop")
    assert ledger.get_record("shop", id="m").record.text == "Ann's work"
    assert ledger.verify().ok


def test_a_stewards_void_retirement_does_not_cut_short_the_wait_after_a_writers(ledger):
    ledger.set_policy("shop", keep_days={"retired": 0})
    ledger.remember("shop", id="m", text="Open until six")
    ledger.retire("shop", id="m", run="slip")
    account(ledger, "bot", "writer", "shop").retire("shop", id="m")
    assert ledger.sweep("shop", dry_run=True).memories == 1
    ledger.revert("shop", runs=["slip"], ground="A slip")
    assert (ledger.get_record("shop", id="m").record.status, ledger.sweep("shop").memories) == ("retired", 0)
