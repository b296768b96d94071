"""A person's own copy holds all that is theirs, and names no other tenant."""

import pytest

from tests.contract.helpers import EVIDENCE, account, code, entry, items, link, proof, record

ANN, BOB = "shop/ann", "shop/bobby"


@pytest.fixture
def shop(ledger):
    ann, bob = account(ledger, "ann", "writer", ANN), account(ledger, "bobby", "writer", BOB)
    ann.remember(ANN, id="diet", text="Vegetarian")
    ann.amend(ANN, id="diet", text="Vegan", run="chat-1")
    ann.remember(ANN, id="seat", text="Window")
    ann.retire(ANN, id="seat", ground="Moved")
    ann.remember(ANN, id="gone", text="Erased since")
    ann.delete_record(ANN, id="gone")
    ann.stage(f"{ANN}/chat", records=[{"id": "draft", "text": "Waiting"}], batch="b1")
    ann.append_transcript(f"{ANN}/chat", role="user", text="Hello")
    record(
        ann, scope=ANN, entries=[entry("e1"), entry("e2")], relations=[link("e1", "e2")], evidence=[proof("v", "e1")]
    )
    ann.propose("shop", id="sys:a", text="Parcels are slow", evidence_refs=EVIDENCE)
    bob.propose("shop", id="sys:b", text="bobby's idea", evidence_refs=EVIDENCE)
    ledger.remember("shop", id="digest", text="Some are vegan", derived_from=[{"scope": ANN, "id": "diet"}])
    bob.remember(BOB, id="bobby-note", text="bobby is not", derived_from=[{"scope": "shop", "id": "digest"}])
    ledger.recall("shop", query="vegan bobby", subtree=True, run="audit-of-bobby")
    return ledger


def summary(found):
    return [(item.kind, item.id, item.content.get("text"), item.current) for item in found]


def test_it_holds_every_revision_and_all_that_came_from_the_scope(shop):
    found = items(shop.dump, ANN)
    assert summary(found) == [
        ("revision", "diet", "Vegetarian", False),
        ("revision", "diet", "Vegan", True),
        ("revision", "seat", "Window", True),
        ("review", "seat", None, True),
        ("staged", "draft", "Waiting", True),
        ("message", None, "Hello", True),
        ("request", None, None, True),
        ("dimension", "mon", None, True),
        ("revision", "e1", "The queue grew", True),
        ("revision", "e2", "The queue grew", True),
        ("relation", None, None, True),
        ("evidence", "v", "A graph shows it", True),
        ("claim", "sys:a", "Parcels are slow", True),
        ("descendant", "digest", "Some are vegan", True),
        ("descendant", None, None, True),
        ("recall", None, None, True),
    ]
    assert (found[1].author, found[1].run, found[2].status) == ("ann", "chat-1", "retired")
    assert (found[10].content["from"], found[10].content["to"], found[11].content["supports"]) == ("e1", "e2", ["e1"])
    assert {"scope": ANN, "id": "diet", "revision": 2} in found[-1].content["items"]


def test_it_names_no_other_tenant(shop):
    assert "bobby" not in "".join(item.model_dump_json() for item in items(shop.dump, ANN))


@pytest.mark.parametrize("limit", [1, 3])
def test_small_pages_give_the_same_items(shop, limit):
    assert items(shop.dump, ANN, limit=limit) == items(shop.dump, ANN)


def test_an_accounts_dump_has_what_it_staged_and_not_what_it_only_published(shop):
    steward = account(shop, "sam", "steward", "shop")
    steward.publish("shop", all=True)
    assert ("revision", "draft", "Waiting", True) in summary(items(shop.dump, "/", account="ann"))
    assert items(shop.dump, "/", account="sam") == []
    assert {item.id for item in items(shop.dump, "/", account="bobby")} == {"sys:b", "bobby-note"}


def test_it_needs_a_steward(shop):
    assert code(shop.as_account("ann").dump, ANN) == "forbidden"


def test_forget_lists_what_would_stay(shop):
    shop.admit("shop", id="sys:a", ground="True")
    shop.admit("shop", id="sys:b", ground="True")
    account(shop, "helper", "writer", ANN)
    shop.grant(BOB, account="helper", role="writer")
    plan = shop.forget(ANN, dry_run=True)
    assert ([claim.id for claim in plan.staying_claims], plan.staying_accounts, plan.derived) == (["sys:a"], ["ann"], 2)
    assert code(shop.forget, ANN, expected_counts={"memories": plan.memories + 1}) == "conflict"
    assert shop.forget(ANN, expected_counts={"memories": plan.memories}).staying_accounts == ["ann"]


def test_an_account_that_moved_leaves_each_proposal_with_the_tenant_that_it_then_served(ledger):
    bot = account(ledger, "bot", "writer", BOB)
    bot.propose("shop", id="sys:b", text="About bobby", evidence_refs=EVIDENCE)
    ledger.grant(ANN, account="bot", role="writer")
    bot.propose("shop", id="sys:both", text="About either", evidence_refs=EVIDENCE)
    ledger.revoke(BOB, account="bot")
    bot.propose("shop", id="sys:a", text="About ann", evidence_refs=EVIDENCE)
    for id in ("sys:a", "sys:b", "sys:both"):
        ledger.admit("shop", id=id, ground="True")
    for scope, own, other in ((ANN, "sys:a", "About bobby"), (BOB, "sys:b", "About ann")):
        assert [claim.id for claim in ledger.forget(scope, dry_run=True).staying_claims] == [own]
        held = ledger.dump(scope).model_dump_json()
        assert own in held and other not in held and "About either" not in held
