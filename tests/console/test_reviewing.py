"""Reviewing: what each verdict does, and what a refusal shows."""

import re

import pytest

from tests.console.support import EVIDENCE, Client, admitted, form_for, offered, propose, status, words


def ids(response):
    return re.findall(r'<article [^>]*aria-label="([^"]*)"', response.text)


def in_focus(response):
    return re.search(r'aria-label="([^"]*)" data-resume', response.text)[1]


def draft(ledger, text="Refund up to 50", **fields):
    ledger.remember("acme", id="refund", text=text, layer="procedural", **fields)


@pytest.mark.parametrize(
    ("action", "outcome"), [("withdraw 1", "admitted"), ("promote", "promoted"), ("retract", "retracted")]
)
def test_a_claims_page_offers_the_rarer_reviews(ledger, action, outcome):
    admitted(ledger, "acme", "sys:refunds")
    client = Client(ledger)
    ledger.as_account("steward").challenge("acme", id="sys:refunds", ground="A hunch")
    page = client.page("memory", id="sys:refunds")
    assert "Ground is required." in words(client.press(page, action, stance="refund-policy"))
    done = client.press(page, action, stance="refund-policy", ground="On reflection")
    assert f"sys:refunds. It is now {outcome}" in words(done)
    assert "It is now" not in words(client.get(done.url))
    assert ledger.reviews("acme", id="sys:refunds").items[-1].ground == "On reflection"


def test_only_the_ticked_claims_are_retired_and_a_kept_one_is_not_ticked_again(ledger):
    for id in ("sys:a", "sys:b"):
        admitted(ledger, "acme", id)
    propose(ledger, "acme", "sys:new", supersedes=["sys:a", "sys:b"])
    client = Client(ledger)
    client.press(client.page("inbox"), "admit", ground="Newer\r\nand better", supersedes="sys:b")
    assert [status(ledger, "acme", id) for id in ("sys:a", "sys:b")] == ["admitted", "superseded"]
    assert ledger.reviews("acme", id="sys:new").items[0].ground == "Newer\nand better"
    assert "supersedes" not in form_for(client.page("memory", id="sys:new"), "admit")["fields"]


def test_a_rival_proposal_says_that_its_target_has_been_replaced(ledger):
    admitted(ledger, "acme", "sys:old")
    for id, days in (("sys:winner", "seven"), ("sys:rival", "nine")):
        propose(ledger, "acme", id, f"Refunds take {days} days", supersedes=["sys:old"])
    client = Client(ledger)
    inbox = client.press(client.page("inbox"), "admit", ground="Fine")
    assert "has already been replaced by sys:winner. Refunds take seven days" in words(inbox)
    assert "supersedes" not in form_for(inbox, "admit")["fields"]
    client.press(inbox, "admit", ground="Better still", supersedes="sys:winner")
    assert status(ledger, "acme", "sys:winner") == "superseded"


def test_a_procedure_revised_since_the_page_was_drawn_is_not_approved(ledger):
    draft(ledger)
    client = Client(ledger)
    inbox = client.page("inbox")
    draft(ledger, "Refund up to 5000")
    answer = client.press(inbox, "approve_procedure", action_tool="pay")
    assert (answer.status_code, status(ledger, "acme", "refund")) == (409, "draft")
    assert "<del>50</del><ins>5000</ins>" in answer.text


def test_a_stale_approval_shows_the_bindings_approved_meanwhile_and_keeps_them(ledger):
    draft(ledger)
    client = Client(ledger)
    inbox = client.page("inbox")
    ledger.approve_procedure("acme", id="refund", action_tool="pay", precondition={"most": 50}, ground="Checked")
    refused = client.press(inbox, "approve_procedure", ground="Mine")
    assert 'Tool pay Precondition { "most": 50 }' in words(refused)
    client.press(refused, "approve_procedure")
    record = ledger.get_record("acme", id="refund").record
    assert (record.action_tool, record.precondition) == ("pay", {"most": 50})


def test_a_draft_shows_a_change_to_its_metadata(ledger):
    draft(ledger, metadata={"limit": 50})
    ledger.approve_procedure("acme", id="refund")
    draft(ledger, metadata={"limit": 50000})
    assert "<del>50</del><ins>50000</ins>" in Client(ledger).page("inbox").text


def test_a_claim_put_in_place_of_the_one_shown_is_neither_admitted_nor_retired(ledger):
    admitted(ledger, "acme", "sys:old")
    propose(ledger, "acme", "sys:new", supersedes=["sys:old"])
    client = Client(ledger)
    inbox = client.page("inbox")
    for id, supersedes in (("sys:old", "sys:old"), ("sys:new", [])):
        ledger.delete_record("acme", id=id)
        propose(ledger, "acme", id, "Something else")
        assert client.press(inbox, "admit", ground="Fine", supersedes=supersedes).status_code == 409
        assert status(ledger, "acme", id) == "candidate"


@pytest.mark.parametrize("deleted", [False, True])
def test_a_change_to_the_claim_that_would_be_superseded_is_shown(ledger, deleted):
    admitted(ledger, "acme", "sys:old")
    propose(ledger, "acme", "sys:new", supersedes=["sys:old"])
    client = Client(ledger)
    inbox = client.page("inbox")
    ledger.challenge("acme", id="sys:old", ground="A late doubt")
    if deleted:
        ledger.delete_record("acme", id="sys:old")
    page = words(client.press(inbox, "admit", ground="Fine"))
    assert "What has happened to sys:old" in page
    assert ("It has been deleted" if deleted else "A late doubt") in page
    assert status(ledger, "acme", "sys:new") == "candidate"


@pytest.mark.parametrize("page", ["inbox", "memory"])
@pytest.mark.parametrize(
    "meanwhile",
    [
        {"op": "retract", "id": "sys:a", "ground": "Withdrawn"},
        {"op": "delete_record", "id": "sys:a"},
        {"op": "forget"},
        {"op": "revoke", "account": "steward"},
        {"op": "grant", "account": "steward", "role": "steward", "read_only": True},
    ],
    ids=lambda request: request["op"],
)
def test_what_was_typed_is_kept_whatever_refuses_it(small_ledger, page, meanwhile):
    propose(small_ledger, "acme", "sys:a")
    client = Client(small_ledger)
    drawn = client.page(page, id="sys:a")
    small_ledger.apply([meanwhile | {"scope": "acme"}])
    refused = client.press(drawn, "admit", ground="Words that took a while")
    assert refused.status_code >= 400 and "Words that took a while" in words(refused)


def test_a_challenge_over_the_quota_keeps_its_words(small_ledger):
    client = Client(small_ledger, "bot", "reader")
    for number in range(26):
        admitted(small_ledger, "acme", f"sys:{number}")
    for number in range(25):
        small_ledger.as_account("bot").challenge("acme", id=f"sys:{number}", ground="No", evidence_refs=EVIDENCE)
    refused = client.press(client.page("memory", id="sys:25"), "challenge", ground="My case", ref="r", digest="d")
    assert (refused.status_code, form_for(refused, "challenge")["fields"]["ground"]) == (429, ["My case"])


def test_an_inheritor_sees_and_withdraws_its_own_challenge_and_no_other(ledger):
    admitted(ledger, "acme", "sys:a")
    ledger.challenge("acme", id="sys:a", ground="Somebody else's doubt")
    client, place = Client(ledger, scope="acme/ann"), {"scope": "acme/ann", "in": "acme", "id": "sys:a"}
    refused = client.press(client.page("memory", **place), "challenge", ground="My own doubt", ref="r")
    assert "Digest cannot be blank." in words(refused)
    page = client.press(refused, "challenge", digest="d")
    assert "Somebody else" not in page.text + refused.text
    client.press(page, "withdraw 2", ground="Misread")
    assert status(ledger, "acme", "sys:a") == "admitted"


def test_ones_own_challenge_can_be_withdrawn_among_any_number(small_ledger):
    admitted(small_ledger, "acme", "sys:a")
    client = Client(small_ledger)
    small_ledger.apply([{"op": "challenge", "scope": "acme", "id": "sys:a", "ground": "No"}] * 21)
    small_ledger.as_account("steward").challenge("acme", id="sys:a", ground="Mine")
    assert "withdraw 22" in offered(client.page("memory", id="sys:a"))


@pytest.mark.parametrize("typed", ['{"order": 123456789012345678901234567890}', '{"a": 1, "a": 2}', "{most: 50}"])
def test_a_precondition_that_cannot_be_stored_as_typed_is_refused_and_kept_for_mending(small_ledger, typed):
    draft(small_ledger)
    client = Client(small_ledger)
    refused = client.press(client.page("inbox"), "approve_procedure", action_tool="pay", precondition=typed)
    assert (refused.status_code, form_for(refused, "approve_procedure")["fields"]["precondition"]) == (422, [typed])
    client.press(refused, "approve_procedure", precondition='{"most": 50}', ground="Within policy")
    timeline = words(client.page("memory", id="refund")).partition("Timeline")[2]
    assert 'Within policy Tool pay Precondition { "most": 50 }' in timeline


def test_the_inbox_pages_both_ways_and_never_says_that_nothing_waits_while_cases_do(ledger):
    for number in range(42):
        propose(ledger, "acme", f"sys:{number}")
    client = Client(ledger)
    first = client.page("inbox")
    assert in_focus(client.press(first, "reject", nth=19, ground="The last on its page")) == "sys:20"
    second = client.follow(client.page("inbox"), "Next")
    last = client.follow(second, "Next")
    assert (ids(last), "41 to 41 of 41" in words(last)) == (["sys:41"], True)
    assert ids(client.follow(last, "Previous")) == ids(second)
    assert ids(client.follow(second, "Previous"))[0] == "sys:0"
    emptied = client.press(last, "reject", ground="The last of all")
    assert (in_focus(emptied), "You rejected sys:41" in words(emptied)) == ("sys:40", True)


def test_many_cases_get_one_ground_and_those_that_need_more_are_left(ledger):
    admitted(ledger, "acme", "sys:old")
    for id, supersedes in (("sys:plain", None), ("sys:changed", None), ("sys:replacing", ["sys:old"])):
        propose(ledger, "acme", id, supersedes=supersedes)
    draft(ledger)
    ledger.approve_procedure("acme", id="refund", action_tool="pay")
    draft(ledger, "Refund up to 60")
    client = Client(ledger)
    inbox = client.page("inbox")
    ledger.challenge("acme", id="sys:changed", ground="A late doubt")
    ticks = re.findall(r'name="cases" value="([^"]*)"', inbox.text)
    answer = client.press(inbox, "accept_many", cases=ticks, ground="All checked")
    assert "You accepted 2 cases" in words(answer)
    assert ids(answer) == ["sys:changed", "sys:replacing"]
    assert (status(ledger, "acme", "sys:old"), ledger.get_record("acme", id="refund").record.action_tool) == (
        "admitted",
        "pay",
    )


def test_a_proposal_comes_with_the_admitted_claims_most_like_it(ledger):
    admitted(ledger, "/", "sys:alike", "Refunds take five days")
    admitted(ledger, "acme", "sys:unlike", "Parcels ship by noon")
    admitted(ledger, "globex", "sys:theirs", "Refunds take six days")
    ledger.remember("acme", text="Refunds take ages")
    propose(ledger, "acme/eu", "sys:new", "Refunds take nine days")
    page = words(Client(ledger).page("inbox"))
    assert "most like it Refunds take five days" in page and not re.search("Parcels|six|take ages", page)


def test_a_claim_whose_evidence_has_gone_waits_until_it_is_admitted_again(ledger):
    ledger.remember("acme", id="note", text="Five days")
    propose(ledger, "acme", "sys:a", evidence_refs=[{"kind": "memory", "ref": "note", "digest": "d"}])
    ledger.admit("acme", id="sys:a", ground="Fine")
    ledger.retire("acme", id="note")
    client = Client(ledger)
    inbox = client.page("inbox", status="unsupported")
    assert "has been erased or hidden" in words(inbox)
    assert "Nothing is waiting" in words(client.press(inbox, "admit", ground="It still holds"))


def test_nothing_is_offered_that_the_policy_would_refuse(small_ledger):
    steward, writer = Client(small_ledger), Client(small_ledger, "bot", "writer")
    propose(small_ledger.as_account("steward"), "acme", "sys:own")
    small_ledger.as_account("bot").remember("acme", id="note", text="Mine")
    small_ledger.set_policy("acme", four_eyes=True, guarded=True, hold=True)
    assert offered(steward.page("memory", id="sys:own")) == {"reject", "challenge", "retract"}
    assert offered(writer.page("memory", id="note")) | offered(writer.page("browse")) == set()
