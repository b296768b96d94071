"""Which writes a revert selects, and what its answer says."""

import pytest

from tests.contract.helpers import account, code, head, ids, note, propose, revert, statuses, texts


def reverted(ledger):
    return ids(ledger.inventory_page, "/", subtree=True, status="reverted")


def planned(ledger, *runs, **fields):
    return [change.id for change in revert(ledger, *runs, dry_run=True, **fields).changes]


def test_a_revert_needs_a_steward_and_an_actor_a_run_or_a_start(ledger):
    writer = account(ledger, "writer", "writer", "shop")
    auditor = account(ledger, "auditor", "steward", "shop", read_only=True)
    assert {code(revert, ledger), code(revert, ledger, through=1), code(revert, ledger, "r", run="r")} == {"invalid"}
    assert {code(revert, writer, "r", dry_run=True), code(revert, auditor, "r")} == {"forbidden"}
    assert planned(auditor, "r") == []


def test_every_part_of_a_selection_must_hold_here_or_below(ledger):
    one, two = (account(ledger, name, "writer", "/") for name in ("one", "two"))
    first = note(one, "a", run="r").position
    second = note(two, "b", run="r", scope="shop/x").position
    note(one, "c", run="s")
    note(one, "beside", run="r", scope="shop-b")
    assert (planned(ledger, "r"), planned(ledger, actor="one"), planned(ledger, "r", actor="one")) == (
        ["a", "b"],
        ["a", "c"],
        ["a"],
    )
    assert (planned(ledger, after=first), planned(ledger, after=first, through=second)) == (["c", "b"], ["b"])
    assert (revert(ledger, "r").accounts, reverted(ledger)) == (["one", "two"], ["a", "b"])


@pytest.mark.direct
def test_a_window_can_be_given_as_times(timed, clock):
    for id in "abc":
        clock.advance(minutes=10)
        note(timed, id)
    assert planned(timed, after=clock.after(minutes=-15), through=clock.after(minutes=-5)) == ["b"]


def test_a_window_takes_whole_operations(ledger):
    start = ledger.stage("shop", records=[{"id": id, "text": "x"} for id in "abc"]).position
    end = ledger.publish("shop").position
    for inside in range(start + 1, end):
        assert planned(ledger, after=inside) in ([], ["a", "b", "c"])
        assert planned(ledger, after=start, through=inside) in ([], ["a", "b", "c"])


def test_a_published_copy_is_selected_by_its_staging_in_either_window(ledger):
    bot, clerk = (account(ledger, name, "writer", "shop") for name in ("bot", "clerk"))
    staged = bot.stage("shop", records=[{"id": "m", "text": "x"}], run="staging").position
    clerk.publish("shop", run="publishing")
    assert planned(ledger, actor="clerk") == planned(ledger, "publishing") == []
    assert planned(ledger, "staging", through=staged) == planned(ledger, actor="bot", after=staged) == ["m"]
    assert revert(ledger, "staging").accounts == ["bot"]


def test_a_reverts_own_events_are_never_selected(ledger):
    steward = account(ledger, "steward", "steward", "shop")
    note(ledger, "m", text="good")
    note(ledger, "m", text="bad", run="bad")
    propose(ledger, run="bad")
    before = head(ledger)
    revert(steward, "bad")
    for selection in ({"actor": "steward"}, {"after": before}):
        done = revert(ledger, **selection)
        assert (done.changes, done.left, texts(ledger)) == ([], [], {"m": "good"})


def test_a_dry_run_gives_the_same_answer_and_its_position_selects_the_same_writes(ledger):
    note(ledger, "m", text="good")
    note(ledger, "m", text="bad", run="bad")
    note(ledger, "echo", "m")
    ledger.stage("shop", records=[{"text": "x"}], run="bad")
    before = head(ledger)
    plan = revert(ledger, "bad", dry_run=True).model_dump()
    assert plan["position"] == head(ledger) == before
    note(ledger, "late", run="bad")
    done = revert(ledger, "bad", through=plan["position"]).model_dump()
    assert all(done[name] == plan[name] for name in ("changes", "left", "counts", "accounts"))
    assert [(each["id"], each["before"], each["after"]) for each in done["changes"]] == [
        ("echo", {"status": "published", "text": "note echo"}, {"status": "stale", "text": "note echo"}),
        ("m", {"status": "published", "text": "bad"}, {"status": "published", "text": "good"}),
    ]
    assert statuses(ledger, "late") == ["published"]


def test_what_needs_a_stewards_eye_is_left_and_listed(ledger):
    note(ledger, "m", run="bad")
    note(ledger, "m", text="built on top")
    propose(ledger, "sys:proposed", run="bad")
    ledger.admit("shop", id="sys:proposed", ground="x")
    propose(ledger, "sys:judged")
    ledger.admit("shop", id="sys:judged", ground="x", run="bad")
    done = revert(ledger, "bad")
    assert [(each.id, each.why) for each in done.left] == [
        ("m", "rewritten"),
        ("sys:judged", "verdict"),
        ("sys:proposed", "admitted"),
    ]
    assert (done.changes, len(texts(ledger))) == ([], 3)


def test_changes_outside_the_callers_scopes_are_only_counted(ledger):
    steward = account(ledger, "steward", "steward", "shop/a")
    note(ledger, "fact", scope="shop/a", run="bad")
    note(ledger, "digest", "shop/a#fact")
    note(ledger, "canary", "shop#digest", scope="shop/b")
    done = revert(steward, "bad", scope="shop/a")
    assert ([each.id for each in done.changes], done.model_dump()["counts"]["changed"]) == (["fact"], 3)
    assert "canary" not in done.model_dump_json()


def test_only_the_first_thousand_changes_are_listed(ledger):
    ledger.stage("shop", records=[{"id": f"{n:04}", "text": "x"} for n in range(1001, -1, -1)], run="bad")
    ledger.publish("shop")
    done = revert(ledger, "bad")
    assert (len(done.changes), done.changes[-1].id, done.model_dump()["counts"]["changed"]) == (1000, "0999", 1002)
