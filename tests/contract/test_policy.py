"""Guarded scopes, four eyes and legal holds."""

from tests.contract.helpers import (
    account,
    admitted,
    code,
    dispute,
    entry,
    head,
    ids,
    invalid_path,
    note,
    propose,
    record,
    refusal,
    revert,
    statuses,
)

DEFAULTS = {
    "guarded": False,
    "four_eyes": False,
    "receipts": "shared",
    "hold": False,
    "keep_days": {"retired": 30, "expired": 30},
}


def in_force(ledger, scope, **fields):
    return ledger.policy(scope, **fields).model_dump(include=set(DEFAULTS))


def test_the_strictest_setting_on_the_path_holds(ledger):
    assert in_force(ledger, "shop") == DEFAULTS
    ledger.set_policy("shop", guarded=True, four_eyes=True, receipts="none", keep_days={"working": 7, "retired": 90})
    ledger.set_policy("shop/a", four_eyes=False, receipts="All", keep_days={"working": 9, "transcript": 1})
    days = {"working": 7, "transcript": 1, "retired": 90, "expired": 30}
    assert in_force(ledger, "shop/a/chat") == DEFAULTS | {"four_eyes": True, "receipts": "all", "keep_days": days}
    assert (in_force(ledger, "shop")["receipts"], in_force(ledger, "shop-b")) == ("none", DEFAULTS)


def test_setting_a_policy_replaces_the_last_and_as_of_gives_the_rules_of_the_day(ledger):
    then = ledger.set_policy("shop", guarded=True).position
    ledger.set_policy("shop", four_eyes=True)
    assert in_force(ledger, "shop") == DEFAULTS | {"four_eyes": True}
    assert in_force(ledger, "shop", as_of=then) == DEFAULTS | {"guarded": True}


def test_a_policy_outlives_a_forget(ledger):
    ledger.set_policy("shop", guarded=True)
    ledger.forget("shop")
    assert in_force(ledger, "shop")["guarded"]


def test_a_setting_that_breaks_its_rule_is_named(ledger):
    assert invalid_path(ledger.set_policy, "shop", receipts="some") == "receipts"
    for bad in ({"claims": 1}, {"working": -1}, {"working": "7"}):
        assert invalid_path(ledger.set_policy, "shop", keep_days=bad).startswith("keep_days")


def test_a_guarded_scope_refuses_every_change_by_a_writer_and_points_to_propose(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    note(bot, "m")
    ledger.stage("shop", records=[{"text": "x"}])
    ledger.set_policy("shop", guarded=True)
    before = head(ledger)
    refusals = [
        refusal(note, bot, "new"),
        refusal(bot.amend, "shop", id="m", text="x"),
        refusal(bot.stage, "shop", records=[{"text": "x"}]),
        refusal(bot.publish, "shop"),
        refusal(record, bot, entries=[entry("e")]),
        refusal(bot.retire, "shop", id="m"),
        refusal(bot.delete_record, "shop", id="m"),
    ]
    assert ({(each.code, "propose" in each.message) for each in refusals}, head(ledger)) == (
        {("forbidden", True)},
        before,
    )
    assert (propose(bot).status, note(bot, "m", scope="shop/a").status) == ("candidate", "published")
    assert note(account(ledger, "steward", "steward", "shop"), "m").revision == 2


def test_a_writers_staging_does_not_pass_a_guard_that_came_later(ledger):
    account(ledger, "bot", "writer", "shop").stage("shop", records=[{"text": "x"}])
    ledger.set_policy("shop", guarded=True)
    done = ledger.publish("shop")
    assert (done.published, done.skipped) == (0, 1)


def test_under_four_eyes_nobody_passes_what_they_wrote(ledger):
    other = account(ledger, "other", "steward", "shop")
    ledger.set_policy("/", four_eyes=True)
    propose(ledger)
    ledger.stage("shop", records=[{"id": "p", "text": "x", "layer": "procedural"}])
    other.publish("shop")
    assert {
        code(ledger.admit, "shop", id="sys:a", ground="x"),
        code(ledger.approve_procedure, "shop", id="p"),
        code(ledger.decide_draft_procedure, "shop", id="p", status="approved"),
    } == {"forbidden"}
    assert ledger.reject("shop", id="sys:a", ground="x").status == "rejected"
    other.admit("shop", id="sys:a", ground="x")
    other.approve_procedure("shop", id="p")
    assert statuses(ledger, "sys:a", "p") == ["admitted", "approved"]


def test_a_hold_refuses_every_erasure_that_would_reach_it_and_names_its_scope(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    note(ledger, "source", scope="shop/free")
    note(ledger, "digest", "shop/free#source")
    note(ledger, "m", "shop#digest", scope="shop/held/chat")
    said = ledger.append_transcript("shop/held", role="user", text="x").position
    propose(bot, scope="shop/held")
    before = ledger.set_policy("shop/held", hold=True).position
    refusals = [
        refusal(ledger.forget, "shop"),
        refusal(ledger.forget, "shop/held/chat"),
        refusal(ledger.forget, "shop/free"),
        refusal(ledger.delete_record, "shop/held/chat", id="m"),
        refusal(ledger.delete_record, "shop", id="digest", derived="erase"),
        refusal(ledger.redact, "shop/held", position=said, ground="x"),
        refusal(ledger.forget_account, "/", account="bot"),
    ]
    assert ({(each.code, "shop/held" in each.message) for each in refusals}, head(ledger)) == (
        {("conflict", True)},
        before,
    )
    assert ledger.delete_record("shop", id="digest", derived="withhold").deleted


def test_a_hold_keeps_the_grounds_of_an_accounts_reviews(ledger):
    admitted(ledger)
    dispute(account(ledger, "critic", "reader", "shop"))
    ledger.set_policy("shop", hold=True)
    assert code(ledger.forget_account, "/", account="critic") == "conflict"


def test_a_hold_stops_no_write_no_revert_and_no_discard(ledger):
    ledger.set_policy("shop", hold=True)
    note(ledger, "m", run="bad")
    for batch in ("bad", "dropped"):
        ledger.stage("shop", records=[{"text": "x"}], batch=batch, run=batch)
    assert ledger.discard("shop", batch="dropped").discarded == 1
    revert(ledger, "bad")
    assert (ids(ledger.inventory_page, "shop", status="reverted"), ledger.batches("shop").items) == (["m"], [])


def test_a_hold_from_above_cannot_be_lifted_from_below_even_by_setting_it_again(ledger):
    tenant = account(ledger, "tenant", "admin", "shop/a")
    tenant.set_policy("shop/a", hold=True)
    tenant.set_policy("shop/a")
    ledger.set_policy("shop/a", hold=True)
    tenant.set_policy("shop/a", hold=True, four_eyes=True)
    assert {code(tenant.set_policy, "shop/a"), code(tenant.set_policy, "shop/a", hold=False)} == {"forbidden"}
    account(ledger, "landlord", "admin", "shop").set_policy("shop/a")
    assert not in_force(ledger, "shop/a")["hold"]
