"""Real browsers. `CONSOLE_TESTS=firefox,cache,https,postgres`, or any of those, runs every browser test that way."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from ledger import Ledger
from tests.console.proxy import https_proxy
from tests.console.support import mounted
from tests.http.serving import token_for

ALWAYS = set(filter(None, os.environ.get("CONSOLE_TESTS", "").split(",")))
# A stock Firefox cannot emulate media features, which Playwright otherwise always sets.
_NO_EMULATION = dict.fromkeys(("color_scheme", "reduced_motion", "forced_colors", "contrast"), "null")


# Not for the whole session: while Playwright is up, its event loop keeps this thread from running another.
@pytest.fixture(scope="module")
def browsers(chromium_path):
    """Launches a browser on first use, with or without the back-forward cache."""
    launched = {}

    def launch(cache):
        if "firefox" in ALWAYS:
            preferences = {"toolkit.telemetry.enabled": False, "datareporting.policy.dataSubmissionEnabled": False}
            preferences["browser.sessionhistory.max_total_viewers"] = -1 if cache else 0
            path = shutil.which("firefox-esr") or shutil.which("firefox")
            return playwright.firefox.launch(
                channel="moz-firefox", executable_path=path, firefox_user_prefs=preferences
            )
        left_out = ["--disable-back-forward-cache"] if cache else []
        return playwright.chromium.launch(executable_path=chromium_path, ignore_default_args=left_out)

    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright:
        yield lambda cache: launched.get(cache) or launched.setdefault(cache, launch(cache))


@pytest.fixture
def new_page(browsers, host, tmp_path):
    """Any script error, breach of the content security policy or request to another host fails the test."""
    faults = []

    def new_page(app, *, cache=False, https=False, elsewhere=(), **options):
        host.app = app
        url = stack.enter_context(https_proxy(host.port, tmp_path)) if https or "https" in ALWAYS else host.url
        browser = browsers(cache or "cache" in ALWAYS)
        context = browser.new_context(base_url=f"{url}/console/", ignore_https_errors=True, **_NO_EMULATION | options)
        stack.callback(context.close)
        context.set_default_timeout(20_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        context.on("request", lambda sent: sent.url.startswith((url, *elsewhere)) or faults.append(sent.url))
        return context.new_page()

    with ExitStack() as stack:
        yield new_page
    assert faults == []


@pytest.fixture
def sign_in(new_page):
    def sign_in(ledger, account="ana", role="admin", scope="acme", checkpoint=None, **options):
        page = new_page(mounted(ledger, checkpoint=checkpoint), **options)
        page.token = token_for(ledger, account, role, scope)
        page.goto("")
        page.get_by_label("Token").fill(page.token)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**scope=**")
        return page

    return sign_in


@pytest.fixture
def small_ledger(request):
    """For a test in which the database plays no part."""
    with Ledger.open(request.getfixturevalue("postgres_db" if "postgres" in ALWAYS else "sqlite_db")) as ledger:
        yield ledger
