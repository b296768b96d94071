"""A steward's work, in Chromium."""

from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from ledger import Ledger
from tests.console.support import EVIDENCE, admitted, mounted, propose, status
from tests.http.serving import token_for


# Not for the whole session: while Playwright is up, its event loop keeps this thread from running another.
@pytest.fixture(scope="module")
def browser(chromium_path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path)


@pytest.fixture
def sign_in(browser, host):
    """Any script error, breach of the content security policy or request to another host fails the test."""
    faults, contexts = [], []

    def sign_in(ledger, account="ana", role="admin", scope="acme", **options):
        host.app = mounted(ledger)
        contexts.append(browser.new_context(base_url=f"{host.url}/console/", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(host.url) or faults.append(request.url))
        page.goto("")
        page.get_by_label("Token").fill(token_for(ledger, account, role, scope))
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**scope=**")
        return page

    yield sign_in
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def small_ledger(sqlite_db):
    with Ledger.open(sqlite_db) as ledger:
        yield ledger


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
    expect(page.get_by_role("status")).to_contain_text("You refuted challenge 1. It is now admitted.")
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


def test_enter_in_a_field_gives_no_verdict_by_accident(small_ledger, sign_in):
    small_ledger.remember("acme", id="steps", text="Check the order", layer="procedural")
    page = sign_in(small_ledger)
    page.get_by_label("Tool that it governs").press_sequentially("pay\n")
    page.get_by_role("button", name="Reject").click()
    expect(page.get_by_role("status")).to_contain_text("You rejected revision 1")
    assert [step.status for step in small_ledger.history("acme", id="steps").items] == ["draft", "rejected"]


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
        page.get_by_label("Date and time (UTC)").fill("2026-03-02T12:00")
        page.get_by_role("button", name="Go to this time").click()
        expect(page.get_by_role("article", name="sys:refunds")).to_contain_text("candidate")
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
    expect(page.locator("[data-count]")).to_have_text(["2", "0", "0", "1"])

    page.get_by_label("Type acme/alice to confirm").press_sequentially("acme\n")
    expect(page.get_by_role("alert")).to_contain_text("nothing was erased")
    assert len(ledger.inventory_page("acme", subtree=True).items) == 3
    page.get_by_label("Type acme/alice to confirm").press_sequentially("acme/alice\n")
    expect(page.get_by_role("heading", name="acme/alice is forgotten")).to_be_visible()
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


def hostile(field):
    """It has no slash, so that it can be a scope's segment too."""
    return f"""{field}"'><script>alert(1)<\\script><img src=x onerror=alert(1)>{{{{7*7}}}}"""


def fill_with_hostile_text(ledger):
    """Returns the scope, and the fields that were filled."""
    used = set()

    def text(field, closers="</textarea></title></pre></script>"):
        used.add(field)
        return hostile(field) + closers

    scope = f"acme/{text('scope', '')}"
    ledger.grant("acme", account=text("author"), role="steward")
    author = ledger.as_account(text("author"))
    refs = [
        {"kind": "url", "ref": "javascript:alert(1)", "digest": text("digest")},
        {"kind": "url", "ref": " JaVaScRiPt:alert(1)//https://example.org", "digest": "d"},
        {"kind": "url", "ref": 'https://example.org/"onmouseover="alert(1)', "digest": "d"},
        {"kind": "memory", "ref": text("ref"), "digest": "d"},
    ]
    old, new, promoted = (f"sys:{text(name)}" for name in ("old", "new", "promoted"))
    for id in (old, promoted):
        author.propose(scope, id=id, text=text("claim"), evidence_refs=refs, admission=text("admission"))
        author.admit(scope, id=id, ground=text("ground"))
    author.recall(scope, query="claim")
    author.promote(scope, id=promoted, stance=text("stance"), ground=text("ground"))
    author.propose(scope, id=new, text=text("successor"), evidence_refs=refs, supersedes=[old])
    author.challenge(scope, id=old, ground=text("dispute"), evidence_refs=refs)
    procedure = {"id": text("procedure"), "layer": "procedural", "origin": text("origin")}
    author.remember(scope, **procedure, text=text("steps"))
    author.approve_procedure(scope, id=procedure["id"], action_tool=text("tool"), precondition=[text("precondition")])
    author.remember(scope, **procedure, text=text("revised"), metadata={text("key"): text("value")})
    author.append_transcript(scope, role="user", text=text("message"))
    entry = {"id": text("entry"), "kind": text("kind"), "text": text("body")}
    relation = {"from": entry["id"], "to": text("about"), "semantic_class": "causal"}
    author.record(
        scope,
        about=text("about"),
        dimensions=[{"id": text("dimension"), "kind": "timeline"}],
        entries=[entry | {"coordinates": [{"dimension": "timeline", "scope_id": text("dimension")}]}],
        relations=[relation | {name: text(name) for name in ("rel", "why", "confidence")}],
        evidence=[{"id": text("evidence"), "supports": [entry["id"]], "text": text("quote"), "source": text("source")}],
        provenance={"source_kind": "agent", "source_agent": text("agent"), "observed_at": "2026-03-01T09:00:00Z"},
        idempotency_key="key",
    )
    return scope, used


def every_page(ledger, scope):
    queries = [(name, {}) for name in ("inbox", "overview", "browse", "changes", "log", "forget")]
    queries += [("browse", {"scope": "acme"}), ("recall", {"query": hostile("body")}), ("log", {"actor": hostile("a")})]
    queries += [("memory", {"id": each.id, "seen_from": scope + "x"}) for each in ledger.inventory_page(scope).items]
    queries += [("memory", {"id": hostile("missing")}), ("inbox", {"at": hostile("moment")})]
    return [f"{name}?{urlencode({'scope': scope} | query)}" for name, query in queries]


UNLABELLED = """[...document.querySelectorAll("input:not([type=hidden]), select, textarea, button:not([hidden])")]
    .filter((each) => !(each.labels.length || each.ariaLabel || (each.matches("button") && each.textContent.trim())))
    .map((each) => each.outerHTML)"""


def test_hostile_text_in_every_field_stays_text_and_fits_a_phone(small_ledger, sign_in):
    scope, fields = fill_with_hostile_text(small_ledger)
    page = sign_in(small_ledger, hostile("steward"), viewport={"width": 360, "height": 700})
    shown = ""
    for address in every_page(small_ledger, scope):
        page.goto(address)
        assert page.locator("body script, img:not(.brand img), [onerror], [onmouseover]").count() == 0, address
        assert set(
            page.evaluate(
                "[...document.querySelectorAll('a')].map((a) => new URL(a.getAttribute('href'), location).protocol)"
            )
        ) <= {"http:", "https:"}
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
        assert page.evaluate(UNLABELLED) == []
        shown += page.evaluate(
            "[document.body.textContent, ...[...document.querySelectorAll('input')].map((each) => each.value)].join()"
        )
    # JSON is shown with its quotes escaped.
    assert {field for field in fields if f"{field}\"'><script>" not in shown.replace('\\"', '"')} == set()
