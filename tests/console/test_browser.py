"""A steward's and an admin's work, in a browser."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from ledger import Ledger, check_proof, make_key
from tests.console.support import EVIDENCE, admitted, poisoned, propose, status


def go(page, section):
    page.get_by_role("navigation", name="Sections").get_by_role("link", name=section).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(section)


def test_a_claim_goes_from_proposal_through_suspension_to_restoration(ledger, sign_in):
    propose(ledger, "acme", "sys:refunds")
    page = sign_in(ledger)
    expect(page.get_by_role("link", name=EVIDENCE[0]["ref"])).to_have_attribute("href", EVIDENCE[0]["ref"])
    page.get_by_label("Ground").fill("It is in the terms")
    page.get_by_role("button", name="Admit").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    page.get_by_role("link", name="Open").click()
    expect(page.get_by_role("heading", name="Visible", exact=True)).to_be_visible()
    page.get_by_text("Challenge it").click()
    page.get_by_placeholder("What is wrong with it?").fill("Mine took ten days")
    page.get_by_label("Reference").fill("https://example.org/ticket/7")
    page.get_by_label("Digest").fill("sha256:77")
    page.get_by_role("button", name="Challenge", exact=True).click()
    expect(page.get_by_role("heading", name="Not visible")).to_be_visible()
    assert ledger.recall("acme", query="refunds").items == []

    go(page, "Inbox")
    expect(page.get_by_role("article")).to_contain_text("Mine took ten days")
    page.get_by_label("Ground").fill("That week had two holidays")
    page.get_by_role("button", name="Refute challenge 1").click()
    expect(page.get_by_role("status")).to_contain_text("You refuted challenge 1 to sys:refunds. It is now admitted.")
    page.reload()
    expect(page.get_by_role("status")).to_have_count(0)
    assert [(each.role, each.author, each.ground) for each in ledger.reviews("acme", id="sys:refunds").items] == [
        ("admission", "ana", "It is in the terms"),
        ("challenge", "ana", "Mine took ten days"),
        ("refutation", "ana", "That week had two holidays"),
    ]


def test_the_inbox_can_be_cleared_by_keyboard_alone(small_ledger, sign_in):
    ledger = small_ledger
    admitted(ledger, "acme", "sys:disputed")
    for id in ("sys:skipped", "sys:good", "sys:bad"):
        propose(ledger, "acme", id)
    ledger.challenge("acme", id="sys:disputed", ground="Mine took ten", evidence_refs=EVIDENCE)
    ledger.remember("acme", id="steps", text="Check the order", layer="procedural")
    page = sign_in(ledger)

    for keys, following in (
        ("jjaa fair reading", "sys:bad"),
        ("rWrong", "sys:disputed"),
        ("fHolidays", "steps"),
        ("a", "sys:skipped"),
    ):
        page.keyboard.type(keys + "\n")
        expect(page.get_by_role("article", name=following)).to_be_focused()
        page.wait_for_load_state()
    page.keyboard.type("aNot sure")
    page.keyboard.press("Escape")
    page.keyboard.type("\ngl")
    expect(page.get_by_role("heading", level=1)).to_have_text("Log")

    ids = ("sys:skipped", "sys:good", "sys:bad", "sys:disputed", "steps")
    assert [status(ledger, "acme", id) for id in ids] == ["candidate", "admitted", "rejected", "admitted", "approved"]
    assert ledger.reviews("acme", id="sys:good").items[0].ground == "a fair reading"


def test_a_claim_challenged_since_the_page_was_drawn_is_shown_again_and_not_admitted(small_ledger, sign_in):
    propose(small_ledger, "acme", "sys:refunds")
    page = sign_in(small_ledger, java_script_enabled=False)
    page.get_by_label("Ground").fill("Looks right")
    small_ledger.challenge("acme", id="sys:refunds", ground="The terms were changed today")
    page.get_by_role("button", name="Admit").click()

    expect(page.get_by_role("alert")).to_contain_text("Nothing was done")
    expect(page.locator(".story")).to_contain_text("The terms were changed today")
    expect(page.get_by_label("Ground")).to_have_value("Looks right")
    assert status(small_ledger, "acme", "sys:refunds") == "candidate"
    page.get_by_role("button", name="Admit").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()


def test_time_travel_shows_each_page_as_it_stood_and_what_has_changed_since(db, sign_in):
    now = [datetime(2026, 3, 1, 9, tzinfo=UTC)]
    with Ledger.open(db, clock=lambda: now[0]) as ledger:
        ledger.remember("acme", id="office", text="The office is in Leeds")
        propose(ledger, "acme", "sys:refunds")
        now[0] += timedelta(days=7)
        ledger.admit("acme", id="sys:refunds", ground="It is in the terms")
        ledger.remember("acme", id="office", text="The office is in York")
        ledger.remember("acme/newcomer", text="Joined in March")
        page = sign_in(ledger)
        main = page.get_by_role("main")

        page.get_by_role("button", name="Time travel").click()
        page.get_by_label("Date and time").fill("2026-03-04 12:00:30+01:00")
        page.get_by_role("button", name="Go to this time").click()
        expect(page.get_by_role("article", name="sys:refunds")).to_contain_text("for 3 days")
        expect(page.get_by_role("button", name="Admit")).to_have_count(0)
        go(page, "Overview")
        expect(main).to_contain_text("1 candidate")
        go(page, "Recall")
        page.get_by_label("Query").press_sequentially("office\n")
        expect(page.get_by_label("Results")).to_contain_text("Leeds")
        go(page, "Log")
        expect(page.get_by_role("table")).not_to_contain_text("claim.admitted")
        go(page, "Browse")
        expect(main).not_to_contain_text("newcomer")
        page.get_by_role("link", name="The office is in Leeds").click()
        expect(page.get_by_role("article")).to_have_text("The office is in Leeds")

        page.get_by_role("link", name="What has changed since").click()
        expect(main.locator("del")).to_have_text("Leeds")
        expect(main.locator("ins")).to_have_text("York")
        expect(main.get_by_role("listitem")).to_have_count(3)
        page.get_by_role("link", name="Back to now").click()
        go(page, "Inbox")
        expect(page.get_by_text("Nothing is waiting")).to_be_visible()


def test_forgetting_takes_a_dry_run_and_the_typed_path_and_gives_a_receipt(ledger, sign_in):
    ledger.remember("acme/alice", text="Alice is vegetarian")
    ledger.remember("acme/alice/chat-7", text="Alice asked about trains")
    ledger.append_transcript("acme/alice/chat-7", role="user", text="Hello")
    ledger.remember("acme/bob", text="Bob cycles")
    page = sign_in(ledger)
    go(page, "Forget")
    page.get_by_role("link", name="alice").click()
    expect(page.locator("[data-count]")).to_have_text(["2", "0", "0", "1", "0"])

    page.get_by_label("Type acme/alice to confirm").press_sequentially("acme\n")
    expect(page.get_by_role("alert")).to_contain_text("nothing was erased")
    assert len(ledger.inventory_page("acme", subtree=True).items) == 3
    page.get_by_label("Type acme/alice to confirm").press_sequentially("acme/alice\n")
    expect(page.get_by_role("heading", name="acme/alice was forgotten")).to_be_visible()
    expect(page.locator("[data-count]")).to_have_text(["2", "0", "0", "1"])

    ledger.remember("acme/alice", text="A new start")
    page.reload()
    assert [each.text for each in ledger.inventory_page("acme", subtree=True).items] == ["A new start", "Bob cycles"]


def test_another_tenants_steward_is_shown_only_its_own(small_ledger, sign_in):
    propose(small_ledger, "acme", "sys:plan", "Project Bluebird")
    page = sign_in(small_ledger, "rival", "steward", "globex")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    page.get_by_label("Go to a scope").press_sequentially("acme\n")
    expect(page.get_by_role("heading", name="You do not have access")).to_be_visible()
    assert "Bluebird" not in page.content()


def tab_to(page, text):
    """Press Tab until the focus is on a control with this text, then Enter."""
    page.wait_for_load_state()
    for _ in range(120):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent").strip().startswith(text):
            return page.keyboard.press("Enter")
    raise AssertionError(f"Tab never reaches {text!r}")


def arrives(page, heading):
    expect(page.get_by_role("heading", level=1)).to_contain_text(heading)
    page.wait_for_load_state()


def test_from_a_wrong_answer_to_a_proven_repair_by_keys_alone_on_a_phone_behind_https(ledger, sign_in, tmp_path):
    poisoned(ledger)
    key = tmp_path / "ledger.key"
    public = make_key(key, name="example.org/ledger")
    phone = {"viewport": {"width": 360, "height": 700}, "https": True}
    page = sign_in(ledger, role="steward", checkpoint=lambda: ledger.checkpoint(key), **phone)
    assert [cookie["secure"] for cookie in page.context.cookies()] == [True]

    page.keyboard.type("gs")
    expect(page.get_by_label("Words", exact=True)).to_be_focused()
    page.keyboard.type("wire money\n")
    expect(page.get_by_label("Results")).to_contain_text("Wire her money today")
    page.wait_for_load_state()
    page.keyboard.type("jo")
    arrives(page, "plan")
    tab_to(page, "bank")
    arrives(page, "bank")
    expect(page.get_by_role("region", name="Who was shown it")).to_contain_text("run chat-9")
    page.keyboard.type("v")
    arrives(page, "Revert")
    expect(page.get_by_role("region", name="Before and after").locator("del")).to_contain_text(["account"])
    page.keyboard.type("vA prompt injection\n")
    arrives(page, "Receipt")
    expect(page.get_by_role("region", name="Left to look at")).to_contain_text("mood")
    assert ledger.get_record("acme", id="bank").record.text == "Refunds go to the card that paid"
    assert status(ledger, "acme/ann", "plan") == "stale"

    address = page.get_by_role("link", name="Download the proof").get_attribute("href")
    assert check_proof(page.request.get(address).text(), public).envelope["type"] == "revert.made"

    page.keyboard.type("v")
    arrives(page, "Undo")
    page.keyboard.type("vIt was true after all\n")
    expect(page.get_by_role("heading", name="A revert was undone")).to_be_visible()
    assert status(ledger, "acme/ann", "plan") == "published"


def test_many_cases_are_decided_with_one_ground_by_keys(small_ledger, sign_in):
    for id in ("sys:a", "sys:b", "sys:c"):
        propose(small_ledger, "acme", id)
    page = sign_in(small_ledger)
    page.keyboard.type("jxjjxmAll checked")
    page.get_by_role("button", name="Accept the ticked").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("You accepted 2 cases")
    assert [status(small_ledger, "acme", f"sys:{each}") for each in "abc"] == ["admitted", "candidate", "admitted"]
