"""Tenants that share an ancestor, and perhaps an account, learn nothing of each other."""

import pytest

from ledger import Ledger
from ledger.domain.roles import Caller
from tests.contract.helpers import EVIDENCE, account, admitted, code, dispute, get, logged_text, propose, statuses


def confined(ledger, scope):
    return Ledger(ledger.backend, Caller("bot", within=scope))


def test_a_shared_claim_shows_its_private_evidence_only_to_its_proposer_and_stewards(ledger):
    ann, bob = (account(ledger, name, "writer", f"shop/{name}") for name in ("ann", "bob"))
    private = [{"kind": kind, "ref": "shop/ann#canary", "digest": "d"} for kind in ("memory", "receipt")]
    propose(ann, evidence_refs=private + EVIDENCE, admission="canary")
    ledger.admit("shop", id="sys:a", ground="x")
    assert [len(get(reader, "shop", "sys:a").evidence_refs) for reader in (ann, ledger, bob)] == [3, 3, 1]
    for answer in (
        bob.inspect("shop", id="sys:a"),
        bob.record_page("shop/bob"),
        bob.recall("shop/bob", query="parcels"),
        bob.context("shop/bob", query="parcels"),
    ):
        shown = answer.model_dump_json()
        assert ("Parcels" in shown, "canary" in shown, "shop/ann" in shown) == (True, False, False)


@pytest.mark.direct
def test_what_an_account_proposes_or_challenges_is_its_own_only_within_that_confinement(ledger):
    ledger.grant("shop", account="bot", role="writer")
    ann, bob = confined(ledger, "shop/ann"), confined(ledger, "shop/bob")
    propose(ann, "sys:hidden", idempotency_key="k")
    admitted(ledger)
    dispute(ann)
    assert statuses(ann, "sys:hidden", "sys:a") == ["candidate", "suspended"]
    assert {code(bob.get_record, "shop", id=id) for id in ("sys:hidden", "sys:a")} == {"not_found"}
    assert code(bob.retract, "shop", id="sys:hidden", ground="x") == "not_found"
    assert code(bob.withdraw, "shop", id="sys:a", challenge=1, ground="x") in ("not_found", "forbidden")
    assert not propose(bob, "sys:other", idempotency_key="k").replayed


@pytest.mark.direct
def test_forgetting_a_tenant_erases_what_was_proposed_and_argued_from_it(ledger):
    ledger.grant("shop", account="bot", role="writer")
    ann = confined(ledger, "shop/ann")
    propose(ann, "sys:ann", text="canary")
    propose(confined(ledger, "shop/bob"), "sys:bob")
    admitted(ledger)
    dispute(ann, ground="canary")
    ledger.forget("shop/ann")
    assert [(each.id, each.status) for each in ledger.claims("shop").items] == [
        ("sys:a", "suspended"),
        ("sys:bob", "candidate"),
    ]
    assert ("canary" in logged_text(ledger), ledger.verify().ok) == (False, True)
