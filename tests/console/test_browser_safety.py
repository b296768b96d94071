"""No key, Back button or second tab gives a verdict that was not meant, or loses what was typed."""

import pytest
from playwright.sync_api import expect

from tests.console.support import EVIDENCE, admitted, mounted, propose, status
from tests.http.provider import provider

both_caches = pytest.mark.parametrize("cache", [False, True], ids=["cache off", "cache on"])


@pytest.fixture
def ledger(small_ledger):
    return small_ledger


def card(page, id):
    return page.get_by_role("article", name=id, exact=True)


def focused(page, id):
    expect(card(page, id)).to_be_focused()
    page.wait_for_load_state()


def back(page):
    # Playwright's own `go_back` waits for a load, which a page from the cache never has.
    page.evaluate("setTimeout(() => history.back())")


def rival(ledger):
    admitted(ledger, "acme", "sys:old")
    propose(ledger, "acme", "sys:new", "Refunds take nine days", supersedes=["sys:old"])


def test_enter_on_a_tick_confirms_the_verdict_that_was_chosen(ledger, sign_in):
    rival(ledger)
    page = sign_in(ledger)
    page.keyboard.type("jrNot so")
    page.keyboard.press("Shift+Tab")
    expect(page.get_by_role("checkbox", name="sys:old")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("You rejected sys:new")
    assert status(ledger, "acme", "sys:old") == "admitted"


@pytest.mark.parametrize("scripts", [True, False])
def test_enter_with_no_verdict_chosen_gives_none(ledger, sign_in, scripts):
    rival(ledger)
    ledger.remember("acme", id="steps", text="Check the order", layer="procedural")
    page = sign_in(ledger, java_script_enabled=scripts)
    card(page, "sys:new").get_by_label("Ground").fill("Not sure")
    page.get_by_role("checkbox", name="sys:old").press("Enter")
    page.get_by_label("Tool that it governs").press_sequentially("pay\n")
    card(page, "steps").get_by_role("button", name="Reject").click()
    expect(page.get_by_role("status")).to_contain_text("You rejected steps")
    assert status(ledger, "acme", "sys:new") == "candidate"
    assert [step.status for step in ledger.history("acme", id="steps").items] == ["draft", "rejected"]


def test_the_letters_after_a_key_that_does_not_apply_are_not_commands(ledger, sign_in):
    admitted(ledger, "acme", "sys:disputed")
    ledger.challenge("acme", id="sys:disputed", ground="Mine took ten", evidence_refs=EVIDENCE)
    page = sign_in(ledger)
    page.keyboard.type("jaterms are clear\n")
    expect(page.get_by_label("Ground")).to_have_value("terms are clear\n")
    page.keyboard.press("Escape")
    page.keyboard.type("Quite right, really\n")
    expect(page.locator(".armed")).to_have_count(0)
    expect(page.get_by_label("Ground")).to_have_value("terms are clear\n")
    assert status(ledger, "acme", "sys:disputed") == "suspended"


@both_caches
def test_back_never_moves_one_cases_words_into_the_next(ledger, sign_in, cache):
    for id in ("first", "second"):
        ledger.remember("acme", id=id, text=f"The {id} steps", layer="procedural")
    page = sign_in(ledger, cache=cache)
    for label, typed in (("Tool", "pay"), ("Precondition", "[1]"), ("Ground", "Checked")):
        card(page, "first").get_by_label(label).fill(typed)
    page.get_by_label("Tick first").check()
    card(page, "first").get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_contain_text("You approved first")
    back(page)
    expect(page.get_by_role("status")).to_have_count(0)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_contain_text("You approved second")
    second = ledger.history("acme", id="second").items[-1].content
    assert not any(second.get(name) for name in ("action_tool", "precondition", "ground"))


@both_caches
def test_back_shows_neither_erased_text_nor_an_ended_session(ledger, sign_in, cache):
    ledger.remember("acme", id="diet", text="Alice is vegetarian")
    page = sign_in(ledger, cache=cache)
    for address in ("browse", "memory", "overview"):
        page.goto(f"{address}?scope=acme&id=diet")
    ledger.delete_record("acme", id="diet")
    back(page)
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()
    ledger.revoke_token(page.token)
    back(page)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_deciding_one_card_keeps_what_was_typed_and_unticked_on_another(ledger, sign_in):
    propose(ledger, "acme", "sys:other")
    rival(ledger)
    page = sign_in(ledger)
    card(page, "sys:new").get_by_label("Ground").fill("Half a thought")
    page.get_by_role("checkbox", name="sys:old").uncheck()
    card(page, "sys:other").get_by_label("Ground").fill("Fine")
    card(page, "sys:other").get_by_role("button", name="Admit").click()
    focused(page, "sys:new")
    expect(page.get_by_label("Ground")).to_have_value("Half a thought")
    expect(page.get_by_role("checkbox", name="sys:old")).not_to_be_checked()

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_draft_of_an_older_revision_does_not_silently_replace_a_newer_one(ledger, sign_in):
    ledger.remember("acme", id="office", text="Leeds")
    page = sign_in(ledger)
    page.goto("memory?scope=acme&id=office")
    page.keyboard.type("e")
    page.get_by_role("textbox", name="Text").fill("York")
    ledger.remember("acme", id="office", text="Hull")
    page.reload()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Hull")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("revision 3")
    assert ledger.get_record("acme", id="office").record.text == "York"


def test_words_survive_the_end_of_a_session_and_a_single_sign_on(ledger, new_page):
    propose(ledger, "acme", "sys:refunds")
    with provider() as issuer:
        ledger.grant("acme", account=issuer.account("ana"), role="steward")
        page = new_page(mounted(ledger, sign_on=issuer.sign_on()), https=True, elsewhere=[issuer.issuer])

        def sign_on():
            # The provider's own form loads its styles from another host, so this stands in for the person there.
            start = page.get_by_role("link", name="single sign-on").get_attribute("href")
            asked = page.request.get(start, max_redirects=0).headers["location"]
            page.goto(str(issuer.authorise(asked, "ana")))

        page.goto("")
        sign_on()
        page.get_by_label("Ground").fill("A careful ground")
        page.context.clear_cookies()
        page.get_by_role("button", name="Admit").click()
        expect(page.get_by_label("Ground")).to_have_value("A careful ground")
        sign_on()
        page.get_by_role("button", name="Admit").click()
        expect(page.get_by_role("status")).to_contain_text("You admitted")
    assert ledger.reviews("acme", id="sys:refunds").items[0].ground == "A careful ground"


def test_sign_out_works_from_an_older_tab_in_a_short_window(ledger, sign_in):
    older = sign_in(ledger, viewport={"width": 1000, "height": 260})
    newer = older.context.new_page()
    newer.request.post("sign-in", form={"token": older.token})
    older.get_by_role("button", name="Sign out").click()
    expect(older.get_by_role("heading", name="Sign in")).to_be_visible()
    newer.goto("")
    expect(newer.get_by_role("heading", name="Sign in")).to_be_visible()


@both_caches
def test_the_inbox_keeps_ones_place(ledger, sign_in, cache):
    for number in range(22):
        propose(ledger, "acme", f"sys:{number}")
    for ground in ("One doubt", "Another"):
        ledger.challenge("acme", id="sys:2", ground=ground)
    page = sign_in(ledger, cache=cache)

    page.keyboard.type("jjjfAnswered\n")
    expect(page.get_by_role("status")).to_contain_text("challenge 1")
    focused(page, "sys:2")
    ledger.admit("acme", id="sys:3", ground="A colleague's verdict")
    page.keyboard.type("aFine\n")
    focused(page, "sys:4")
    for leave in (back, lambda page: page.keyboard.type("u")):
        page.keyboard.type("o")
        expect(page.get_by_role("heading", level=1)).to_contain_text("sys:4")
        page.wait_for_load_state()
        leave(page)
        focused(page, "sys:4")

    ledger.reject("acme", id="sys:4", ground="Just before you")
    page.keyboard.type("aFine\n")
    expect(card(page, "sys:4").get_by_role("alert")).to_be_focused()
    page.wait_for_load_state()
    page.keyboard.type("j")
    focused(page, "sys:5")


def test_rows_stay_short_and_a_late_edit_is_in_sight(ledger, sign_in):
    steps = [f"Step {number}: do the next thing." for number in range(200)]
    ledger.remember("acme", id="steps", text="\n".join(steps), layer="procedural")
    ledger.approve_procedure("acme", id="steps")
    ledger.remember("acme", id="steps", text="\n".join([*steps, "Then wire it all"]), layer="procedural")
    ledger.remember("acme/" + "/".join(["s" * 128] * 15), id="i" * 512, text="x" + "\n" * 300 + "\u200b " * 300)
    page = sign_in(ledger, viewport={"width": 360, "height": 700})
    assert page.locator("ins").evaluate("(ins) => ins.parentElement.scrollHeight <= ins.parentElement.clientHeight")
    for address in ("search", "log", "changes"):
        page.goto(f"{address}?scope=acme")
        assert max(page.locator("[data-item]").evaluate_all("(all) => all.map((each) => each.offsetHeight)")) < 600
