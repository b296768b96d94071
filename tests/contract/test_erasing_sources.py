"""What an erasure does to the descendants of what it erases."""

import pytest

from tests.contract.helpers import (
    account,
    code,
    get,
    head,
    ids,
    logged_text,
    note,
    revert,
    source_ids,
    sources,
    statuses,
    texts,
)


def test_a_memory_with_a_descendant_is_not_deleted_unawares(ledger):
    note(ledger, "a")
    note(ledger, "b")
    note(ledger, "child", "a")
    ledger.stage("shop", records=[{"text": "x", "derived_from": sources("b")}])
    before = head(ledger)
    assert ({code(ledger.delete_record, "shop", id=id) for id in "ab"}, head(ledger)) == ({"conflict"}, before)
    assert [ledger.delete_record("shop", id=id).derived for id in ("child", "a")] == [0, 0]


@pytest.mark.parametrize(
    ("derived", "left"), [("erase", []), ("withhold", ["stale", "stale"]), ("keep", ["published", "published"])]
)
def test_derived_says_what_becomes_of_the_descendants(ledger, derived, left):
    note(ledger, "canary")
    note(ledger, "b", "canary")
    note(ledger, "c", "b")
    assert ledger.delete_record("shop", id="canary", derived=derived).derived == 2
    assert [each.status for each in ledger.inventory_page("shop").items] == left
    assert "canary" not in logged_text(ledger) + ledger.inventory_page("shop").model_dump_json()
    note(ledger, "canary")
    assert [each.status for each in ledger.inventory_page("shop").items] == [*left, "published"]


def test_erase_takes_exactly_the_revisions_that_were_built_on_the_source(ledger):
    note(ledger, "a")
    note(ledger, "returns", text="clean")
    note(ledger, "of-clean", "returns")
    tainted = note(ledger, "returns", "a", text="canary one").position
    note(ledger, "of-tainted", "returns", text="canary two")
    note(ledger, "other")
    ledger.amend("shop", id="returns", derived_from=sources("other"))
    note(ledger, "moved-on", "a", text="canary three")
    note(ledger, "moved-on", text="rewritten")
    ledger.stage("shop", records=[{"text": "canary four", "derived_from": sources("a")}, {"id": "staged", "text": "x"}])
    ledger.delete_record("shop", id="a", derived="erase")
    ledger.publish("shop")
    assert texts(ledger) == {
        "returns": "clean",
        "of-clean": "note of-clean",
        "other": "note other",
        "moved-on": "rewritten",
        "staged": "x",
    }
    assert [get(ledger, "shop", id).revision for id in ("returns", "moved-on")] == [4, 2]
    assert "canary" not in logged_text(ledger)
    assert code(ledger.get_record, "shop", id="returns", as_of=tainted) == "not_found"


def test_an_erasure_does_not_return_a_memory_to_a_void_revision(ledger):
    note(ledger, "a")
    note(ledger, "m", text="good")
    note(ledger, "m", text="poison", run="bad")
    note(ledger, "m", "a")
    revert(ledger, "bad")
    ledger.delete_record("shop", id="a", derived="erase")
    assert texts(ledger) == {"m": "good"}


def test_a_withheld_source_has_fallen_for_past_revisions_too(ledger):
    note(ledger, "a")
    note(ledger, "m", "a")
    note(ledger, "m", text="no source", run="later")
    ledger.delete_record("shop", id="a", derived="withhold")
    assert statuses(ledger, "m") == ["published"]
    revert(ledger, "later")
    assert (statuses(ledger, "m"), source_ids(ledger, "m")) == (["stale"], [])
    assert ledger.reinstate("shop", id="m", ground="true anyway").status == "published"


def test_keep_does_not_release_what_was_built_on_a_fallen_source(ledger):
    note(ledger, "a", text="first")
    note(ledger, "of-first", "a")
    note(ledger, "a", text="second")
    note(ledger, "of-second", "a")
    ledger.delete_record("shop", id="a", derived="keep")
    assert statuses(ledger, "of-first", "of-second") == ["stale", "published"]


@pytest.mark.parametrize(("derived", "own"), [("erase", []), ("keep", ["own"])])
def test_descendants_that_the_caller_could_not_delete_are_withheld(ledger, derived, own):
    bot = account(ledger, "bot", "writer", "shop/a")
    note(bot, "a", scope="shop/a")
    note(bot, "own", "a", scope="shop/a")
    note(ledger, "theirs", "a", scope="shop/a")
    note(ledger, "above", "shop/a#a")
    assert bot.delete_record("shop/a", id="a", derived=derived).derived == 3
    assert ids(ledger.inventory_page, "shop", subtree=True, status="stale") == ["above", "theirs"]
    assert ids(ledger.inventory_page, "shop", subtree=True, status="published") == own


def test_a_forget_erases_descendants_wherever_they_are(ledger):
    admin = account(ledger, "admin", "admin", "shop/a")
    note(ledger, "fact", scope="shop/a")
    note(ledger, "digest", "shop/a#fact", text="canary digest")
    note(ledger, "echo", "shop#digest", scope="shop/b", text="canary echo")
    assert [admin.forget("shop/a", dry_run=dry_run).derived for dry_run in (True, False)] == [2, 2]
    assert (ids(ledger.inventory_page, "shop", subtree=True), "canary" in logged_text(ledger)) == ([], False)


def test_a_forget_also_erases_what_an_earlier_delete_withheld(ledger):
    note(ledger, "fact", scope="shop/a")
    note(ledger, "digest", "shop/a#fact", text="canary")
    ledger.delete_record("shop/a", id="fact", derived="withhold")
    ledger.forget("shop/a")
    assert (ids(ledger.inventory_page, "shop"), "canary" in logged_text(ledger)) == ([], False)


def test_the_key_of_an_erased_descendant_brings_nothing_back(ledger):
    note(ledger, "a")
    note(ledger, "m", "a", idempotency_key="k")
    ledger.delete_record("shop", id="a", derived="erase")
    note(ledger, "a")
    assert code(note, ledger, "m", "a", idempotency_key="k") == "forgotten"
