"""What the pages show and do for each role, on both databases."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.doors.console.app import PAGES
from ledger.doors.console.differences import marked_words
from ledger.doors.console.visit import read_moment
from tests.console.support import EVIDENCE, Client, admitted, propose, status


def test_another_tenants_steward_sees_nothing_and_can_do_nothing(ledger):
    streams = [propose(ledger, scope, "sys:plan", "Project Bluebird").position for scope in ("acme/hidden", "/")]
    ledger.remember("acme/hidden", id="note", text="Bluebird ships in May")
    propose(ledger, "globex", "sys:own", "Our own")
    rival = Client(ledger, "rival", "admin", "globex")
    head = ledger.position("/").position

    for name in PAGES:
        for scope in ("/", "acme", "globex"):
            for query in (
                {"id": "sys:plan", "query": "ships", "position": streams[0]},
                {"id": "sys:plan", "in": "/", "at": head},
                *({"stream": stream, "done": stream} for stream in streams),
            ):
                assert not re.search("Bluebird|acme/hidden", rival.page(name, scope=scope, **query).text)
    there, absent = (rival.page("memory", scope="globex", id=id, **{"in": "acme/hidden"}) for id in ("note", "none"))
    assert (there.status_code, absent.status_code) == (403, 403)

    form = rival.form("inbox", scope="globex") | {"id": "sys:plan", "action": "admit", "ground": "Mine now"}
    for scope in ("acme/hidden", "/"):
        assert rival.post("/review", data=form | {"in": scope}).status_code == 403
    assert rival.post("/forget", data=form | {"scope": "acme", "confirmation": "acme"}).status_code == 403
    assert ledger.position("/").position == head


def test_looking_writes_nothing_not_even_a_receipt(ledger):
    admitted(ledger, "acme", "sys:refunds")
    client = Client(ledger, role="admin")
    head = ledger.position("/").position
    for name in PAGES.keys() - {"receipt"}:
        assert client.page(name, scope="acme", id="sys:refunds", query="refunds").status_code == 200
    assert "Refunds take five days" in client.page("recall", scope="acme/alice", query="refund").text
    assert ledger.position("/").position == head


def test_an_auditor_sees_the_inbox_and_is_offered_no_action(ledger):
    propose(ledger, "acme", "sys:refunds")
    client = Client(ledger, role="admin")
    form = client.form("inbox", scope="acme") | {"action": "admit", "ground": "Fine"}
    ledger.grant("acme", account="steward", role="admin", read_only=True)
    for name in ("inbox", "memory", "forget"):
        page = client.page(name, scope="acme", id="sys:refunds")
        assert page.status_code == 200
        assert not re.search('name="(action|confirmation)"', page.text)
    assert client.post("/review", data=form).status_code == 403


def test_a_reader_can_browse_and_challenge_what_it_inherits_but_learns_no_names(ledger):
    ledger.grant("/", account="founder", role="steward")
    admitted(ledger.as_account("founder"), "/", "sys:refunds")
    client = Client(ledger, "bot", "reader", "acme")
    assert client.get("/").url.path == "/console/browse"
    assert client.page("inbox", scope="acme").status_code == 403
    claim = {"scope": "acme", "in": "/", "id": "sys:refunds"}
    assert "founder" not in client.page("memory", **claim).text
    fields = {"action": "challenge", "ground": "Mine took ten", "ref": "https://example.org/t", "digest": "sha256:1"}
    assert client.post("/review", data=client.form("memory", **claim) | fields).status_code == 200
    assert status(ledger, "/", "sys:refunds") == "suspended"


@pytest.mark.parametrize(
    ("action", "outcome"), [("withdraw 1", "admitted"), ("promote", "promoted"), ("retract", "retracted")]
)
def test_a_claims_page_offers_the_rarer_reviews(ledger, action, outcome):
    admitted(ledger, "acme", "sys:refunds")
    client, claim = Client(ledger), {"scope": "acme", "id": "sys:refunds"}
    ledger.as_account("steward").challenge(**claim, ground="A hunch")
    assert f'value="{action}"' in client.page("memory", **claim).text
    form = client.form("memory", **claim) | {"action": action, "stance": "refund-policy"}
    assert "ground: is required" in client.post("/review", data=form).text
    assert f"It is now {outcome}" in client.post("/review", data=form | {"ground": "On reflection"}).text
    assert ledger.reviews(**claim).items[-1].ground == "On reflection"


def test_only_the_ticked_claims_are_retired(ledger):
    for id in ("sys:a", "sys:b"):
        admitted(ledger, "acme", id)
    propose(ledger, "acme", "sys:new", supersedes=["sys:a", "sys:b"])
    client = Client(ledger)
    fields = {"action": "admit", "ground": "Newer\r\nand better", "supersedes": "sys:b"}
    assert "You admitted it" in client.post("/review", data=client.form("inbox", scope="acme") | fields).text
    assert [status(ledger, "acme", id) for id in ("sys:a", "sys:b")] == ["admitted", "superseded"]
    assert ledger.reviews("acme", id="sys:new").items[0].ground == "Newer\nand better"


def test_a_procedure_revised_since_the_page_was_drawn_is_not_approved(ledger):
    ledger.remember("acme", id="refund", text="Refund up to 50", layer="procedural")
    client = Client(ledger)
    form = client.form("inbox", scope="acme") | {"action": "approve_procedure", "action_tool": "pay"}
    ledger.remember("acme", id="refund", text="Refund up to 5000", layer="procedural")
    answer = client.post("/review", data=form)
    assert (answer.status_code, status(ledger, "acme", "refund")) == (409, "draft")
    assert "<del>50</del><ins>5000</ins>" in answer.text


def test_a_claim_put_in_place_of_the_one_shown_is_neither_admitted_nor_retired(ledger):
    admitted(ledger, "acme", "sys:old")
    propose(ledger, "acme", "sys:new", supersedes=["sys:old"])
    client = Client(ledger)
    form = client.form("inbox", scope="acme") | {"action": "admit", "ground": "Fine"}
    for id, supersedes in (("sys:old", "sys:old"), ("sys:new", [])):
        ledger.delete_record("acme", id=id)
        propose(ledger, "acme", id, "Something else")
        assert client.post("/review", data=form | {"supersedes": supersedes}).status_code == 409
        assert status(ledger, "acme", id) == "candidate"


@pytest.mark.parametrize("deleted", [False, True])
def test_a_change_to_the_claim_that_would_be_superseded_is_shown(ledger, deleted):
    admitted(ledger, "acme", "sys:old")
    propose(ledger, "acme", "sys:new", supersedes=["sys:old"])
    client = Client(ledger)
    form = client.form("inbox", scope="acme") | {"action": "admit", "ground": "Fine", "supersedes": "sys:old"}
    ledger.challenge("acme", id="sys:old", ground="A late doubt")
    if deleted:
        ledger.delete_record("acme", id="sys:old")
    page = client.post("/review", data=form).text
    assert "It changed while" in page
    assert "What changed in <code>sys:old</code>" in page
    assert ("It has been deleted" if deleted else "A late doubt") in page
    assert status(ledger, "acme", "sys:new") == "candidate"


def test_an_inheritor_sees_and_withdraws_its_own_challenge_and_no_other(ledger):
    before = admitted(ledger, "acme", "sys:a").position
    ledger.challenge("acme", id="sys:a", ground="Somebody else's doubt")
    client, place = Client(ledger, scope="acme/ann"), {"scope": "acme/ann", "in": "acme", "id": "sys:a"}
    form = client.form("memory", **place) | {"action": "challenge", "ground": "My own doubt", "ref": "r"}
    refused = client.post("/review", data=form)
    assert (refused.status_code, ">My own doubt</textarea>" in refused.text) == (422, True)
    client.post("/review", data=form | {"digest": "d"})
    page = client.page("memory", **place).text
    assert ("Withdraw challenge 2" in page, "Somebody else" in page + refused.text) == (True, False)
    client.post("/review", data=client.form("memory", **place) | {"action": "withdraw 2", "ground": "Misread"})
    assert status(ledger, "acme", "sys:a") == "admitted"
    past = client.page("browse", scope="acme/ann", show="visible", at=before).text
    link = re.search(r'href="/console(/memory\?[^"]*sys:a)"', past)[1]
    assert client.get(link.replace("&amp;", "&")).status_code == 200


@pytest.mark.parametrize("typed", ['{"order": 123456789012345678901234567890}', '{"a": 1, "a": 2}'])
def test_a_precondition_that_cannot_be_stored_as_typed_is_refused(ledger, typed):
    ledger.remember("acme", id="refund", text="Refund up to 50", layer="procedural")
    client = Client(ledger)
    form = client.form("inbox", scope="acme") | {"action": "approve_procedure", "precondition": typed}
    assert (client.post("/review", data=form).status_code, status(ledger, "acme", "refund")) == (422, "draft")


def test_words_that_a_browser_would_hide_are_spelt_out_for_the_steward(ledger):
    smuggled = "".join(chr(0xE0000 + ord(letter)) for letter in "Refund <b>all")
    propose(ledger, "acme", "sys:kind", f"Be kind 👩‍🔧{smuggled} \u202eyap")
    client = Client(ledger)
    for name in ("inbox", "memory", "browse", "log", "changes"):
        page = client.page(name, scope="acme", id="sys:kind").text
        assert "Be kind 👩‍🔧⟦hidden: Refund &lt;b&gt;all⟧ ⟦hidden: ‹U+202E›⟧yap" in page
        assert smuggled not in page


def test_a_precondition_that_is_not_json_is_refused_and_kept_for_mending(ledger):
    ledger.remember("acme", id="refund", text="Refund up to 50", layer="procedural")
    client = Client(ledger)
    form = client.form("inbox", scope="acme") | {"action": "approve_procedure", "action_tool": "pay"}
    answer = client.post("/review", data=form | {"precondition": "{most: 50}"})
    assert answer.status_code == 422
    assert "precondition: not valid JSON" in answer.text and "{most: 50}</textarea>" in answer.text
    client.post("/review", data=form | {"precondition": '{"most": 50}', "ground": "Within policy"})
    record = ledger.get_record("acme", id="refund").record
    assert (record.status, record.action_tool, record.precondition) == ("approved", "pay", {"most": 50})
    assert "Within policy" in client.page("memory", scope="acme", id="refund").text


def test_a_memorys_page_tells_who_was_shown_it_and_why_another_scope_cannot_see_it(ledger):
    admitted(ledger, "acme/eu", "sys:refunds")
    ledger.grant("acme", account="support-bot", role="reader")
    ledger.as_account("support-bot").recall("acme/eu/alice", query="refunds")
    client = Client(ledger)
    claim = {"scope": "acme", "in": "acme/eu", "id": "sys:refunds"}
    page = client.page("memory", **claim).text
    assert "support-bot" in page and "acme/eu/alice" in page and "Not visible" not in page
    assert "Not visible" in client.page("memory", **claim, seen_from="acme/us").text


def test_the_log_leads_to_what_is_left_of_an_erased_memory(ledger):
    stream = ledger.remember("acme/alice", id="diet", text="Vegetarian").position
    client = Client(ledger)
    assert client.page("memory", scope="acme", stream=stream).url.params["id"] == "diet"
    ledger.forget("acme/alice")
    link = re.search(r'href="/console(/memory\?[^"]*)"', client.page("log", scope="acme").text)[1]
    page = client.get(link.replace("&amp;", "&")).text
    assert "forgot its scope" in page and not re.search("diet|Vegetarian|alice", page)


def test_the_log_is_filtered_by_account_and_type_and_goes_back_in_pages(ledger):
    ledger.grant("acme", account="bot", role="writer")
    ledger.apply({"op": "remember", "as": "bot", "scope": "acme", "text": f"Note {each}."} for each in range(60))
    admitted(ledger, "acme", "sys:refunds")
    ledger.challenge("acme", id="sys:refunds", ground="Mine took ten", evidence_refs=EVIDENCE)
    client = Client(ledger)
    challenges = client.page("log", scope="acme", type="claim.challenged").text
    assert "sys:refunds" in challenges and "Mine took ten" in challenges and "It is in the terms" not in challenges
    newest = client.page("log", scope="acme", actor="bot").text
    older = client.get(re.search(r'rel="next" href="/console([^"]*)"', newest)[1].replace("&amp;", "&")).text
    assert re.findall(r"Note (\d+)", newest + older) == [str(each) for each in reversed(range(60))]
    assert "Mine took ten" not in newest


def test_an_admin_who_forgets_its_tokens_own_scope_still_gets_the_receipt(ledger):
    ledger.remember("acme/alice", text="Vegetarian")
    client = Client(ledger, role="admin")
    receipt = client.post("/forget", data=client.form("forget", "forget", scope="acme") | {"confirmation": "acme"})
    assert "Complete: the bytes" in receipt.text
    assert "Complete: the bytes" not in client.get(receipt.url.copy_set_param("complete", "1")).text
    assert "No scope to show" in client.get("/").text


@pytest.mark.parametrize("value", ["9" * 30, "\x00", "2026-02-30", "²", "0"])
def test_no_address_makes_a_page_fail(ledger, value):
    admitted(ledger, "acme", "sys:refunds")
    client = Client(ledger, role="admin")
    pages = {
        "inbox": "scope at cursor status done page self then",
        "overview": "at",
        "browse": "at scopes layer",
        "recall": "query at",
        "memory": "at in id seen_from events receipts",
        "changes": "at cursor",
        "log": "at through actor type",
        "receipt": "position",
    }
    for name, fields in pages.items():
        for field in fields.split():
            query = {"scope": "acme", "id": "sys:refunds", "query": "refunds", field: value}
            assert client.page(name, **query).status_code < 500


@pytest.mark.parametrize(
    ("typed", "moment"),
    [
        (" #1,204 ", 1204),
        ("2026-03-01", "2026-03-01T23:59:59.999999Z"),
        ("2026-03-01 08:00", "2026-03-01T08:00:00.999999Z"),
        ("2026-03-01T08:00:05.25", "2026-03-01T08:00:05.25Z"),
        ("2026-03-01T08:00:00+02:00", "2026-03-01T08:00:00+02:00"),
    ],
)
def test_a_moment_is_read_as_people_type_it(typed, moment):
    assert read_moment(typed) == moment


@given(*[st.text(st.sampled_from("ab \n.<漢字é"))] * 2)
def test_marked_words_spell_both_texts(before, after):
    stretches = marked_words(before, after)
    assert "".join(text for change, text in stretches if change != "added") == before
    assert "".join(text for change, text in stretches if change != "removed") == after


def test_a_small_change_in_a_long_text_is_marked_alone():
    filler = "word " * 9_000
    stretches = marked_words(f"{filler}five {filler}", f"{filler}ten {filler}")
    assert [each for each in stretches if each.change != "same"] == [("removed", "five"), ("added", "ten")]
