"""Run labels, receipts and exposure."""

import pytest

from tests.contract.helpers import account, admitted, head, invalid_path, items, note, recalled, revert, statuses


def leaves_a_receipt(ledger, query, scope="shop/a", **fields):
    before = head(ledger)
    assert recalled(ledger, query, scope, **fields)
    return head(ledger) > before


def test_a_run_label_has_one_to_512_characters(ledger):
    assert {invalid_path(note, ledger, "m", run=bad) for bad in ("", "x" * 513, 7)} == {"run"}
    written = note(ledger, "m", run="x" * 512).position
    assert items(ledger.log, "shop", run="x" * 512)[-1].position == written


def test_the_log_finds_what_one_run_was_shown_and_wrote(ledger):
    note(ledger, "a")
    mine = [ledger.recall("shop", query="note", run="mine").position, note(ledger, "b", run="mine").position]
    note(ledger, "c", run="other")
    mine.append(ledger.retire("shop", id="a", run="mine").position)
    assert [each.position for each in items(ledger.log, "shop", run="mine") if not each.type.endswith(".named")] == mine


def test_a_handle_labels_all_its_calls_and_its_turns(ledger):
    labelled = ledger.run("chat-7")
    note(labelled, "a")
    with labelled.turn("shop") as turn:
        turn.remember(id="b", text="x")
    note(ledger, "c")
    assert recalled(labelled, "note") == ["a", "c"]
    assert ledger.exposure("shop", id="c").runs == ["chat-7"]
    revert(labelled, "chat-7")
    assert statuses(ledger, "a", "b", "c") == ["reverted", "reverted", "published"]


def test_a_receipt_is_written_for_a_run_or_for_what_is_shared(ledger):
    note(ledger, "own", scope="shop/a", text="walnut")
    note(ledger, "inherited", text="harbor")
    admitted(ledger, scope="shop/a")
    assert [leaves_a_receipt(ledger, query) for query in ("walnut", "harbor", "parcels")] == [False, True, True]
    assert leaves_a_receipt(ledger, "walnut", run="r")
    assert not leaves_a_receipt(ledger, "harbor", receipt=False)
    assert not leaves_a_receipt(ledger, "harbor", run="r", as_of=head(ledger))
    assert not leaves_a_receipt(account(ledger, "auditor", "reader", "shop", read_only=True), "harbor", run="r")


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("all", [True, True, True]), ("shared", [False, True, True]), ("none", [False, False, True])],
)
def test_under_a_policy_a_call_can_add_a_receipt_but_not_drop_one(ledger, policy, expected):
    ledger.set_policy("shop", receipts=policy)
    note(ledger, "own", scope="shop/a", text="walnut")
    note(ledger, "inherited", text="harbor")
    calls = [("walnut", False), ("harbor", False), ("walnut", True)]
    assert [leaves_a_receipt(ledger, query, receipt=receipt) for query, receipt in calls] == expected


def test_exposure_names_every_account_and_run_over_all_pages(ledger):
    note(ledger, "m", text="walnut")
    note(ledger, "echo", "m", text="harbor")
    for name, run, query in [
        ("zoe", "r2", "walnut"),
        ("ann", "r1", "walnut"),
        ("ann", None, "walnut"),
        ("bob", "r3", "harbor"),
    ]:
        recalled(account(ledger, name, "reader", f"shop/{name}"), query, f"shop/{name}", run=run)
    page = ledger.exposure("shop", id="m", limit=1)
    assert (page.accounts, page.runs) == (["ann", "zoe"], ["r1", "r2"])
    assert [(each.actor, each.scope, each.id, each.revision, each.run) for each in page.items] == [
        ("zoe", "shop/zoe", "m", 1, "r2")
    ]
    wider = ledger.exposure("shop", id="m", descendants=True)
    assert (wider.accounts, [each.id for each in wider.items]) == (["ann", "bob", "zoe"], ["m", "m", "m", "echo"])


def test_exposure_is_complete_only_if_every_recall_had_to_leave_a_receipt(ledger):
    note(ledger, "early")
    ledger.set_policy("shop", receipts="all")
    note(ledger, "covered")
    assert [ledger.exposure("shop", id=id).complete for id in ("early", "covered")] == [False, True]
    ledger.set_policy("shop")
    ledger.set_policy("shop", receipts="all")
    assert not ledger.exposure("shop", id="covered").complete


def test_a_recall_from_above_does_not_escape_a_scopes_receipts(ledger):
    ledger.set_policy("shop/a", receipts="all")
    note(ledger, "m", scope="shop/a")
    assert recalled(ledger, "note", subtree=True, receipt=False) == ["m"]
    seen = ledger.exposure("shop/a", id="m")
    assert seen.items or not seen.complete


def test_a_role_further_down_gives_a_read_only_recall_no_receipt(ledger):
    admitted(ledger)
    auditor = account(ledger, "auditor", "reader", "shop", read_only=True)
    ledger.grant("shop/a", account="auditor", role="writer")
    assert not leaves_a_receipt(auditor, "parcels", "shop")


@pytest.mark.direct
def test_a_receipt_for_reading_an_inherited_memory_passes_verify(ledger):
    admitted(ledger)
    read = account(ledger, "heir", "reader", "shop/a").get_record("shop", id="sys:a", receipt=True)
    assert ([each.position for each in ledger.exposure("shop", id="sys:a").items], ledger.verify().ok) == (
        [read.position],
        True,
    )


def test_a_lower_scopes_policy_drops_no_receipt_of_a_recall_from_above(ledger):
    admitted(ledger)
    note(ledger, "m", scope="shop/a", text="parcels")
    ledger.set_policy("shop/a", receipts="none")
    assert leaves_a_receipt(ledger, "parcels", "shop", subtree=True)


def test_exposure_lists_no_reader_outside_the_callers_scopes(ledger):
    note(ledger, "fact", scope="shop/a", text="walnut")
    note(ledger, "digest", "shop/a#fact", text="harbor")
    recalled(account(ledger, "canary", "reader", "shop/canary"), "harbor", "shop/canary", run="canary")
    seen = account(ledger, "steward", "steward", "shop/a").exposure("shop/a", id="fact", descendants=True)
    assert (seen.items, "canary" in seen.model_dump_json()) == ([], False)
