"""The console's pages: from `console` for `owner`, and from `serve` for the account."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import httpx

from ledger.doors.console.routes import PAGES
from scripts.benchmarks import data
from scripts.benchmarks.interfaces.site import ACCOUNT, LOADED, ORGANISATION, OWNER, QUERY, Door, Interface, Site

HOME = "home"


@contextmanager
def console(site: Site, caller: str) -> Iterator[Door]:
    with ExitStack() as stack:
        browser = stack.enter_context(httpx.Client(trust_env=False, timeout=None, follow_redirects=True))
        if caller == OWNER:
            command = site.command(caller, "console", "--port", "0", "--key", str(site.key))
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
            stack.callback(server.terminate)
            link = server.stdout.readline().decode().strip()
            browser.get(link).raise_for_status()
        else:
            link = f"{site.url}/console/sign-in"
            browser.post(link, data={"token": site.token}).raise_for_status()

        def get(page: str, **query: Any) -> None:
            address = link.partition("sign-in")[0] + page.removeprefix(HOME)
            if "sign-in" in browser.get(address, params=query).raise_for_status().url.path:
                raise RuntimeError(f"{page} asked to sign in")

        yield get


def every_page(get: Door, site: Site, name: str) -> None:
    moments = {"": {}, " in the past": {"at": site.past}}
    for when, moment in moments.items():
        for scope in ("/", ORGANISATION):
            for page in ("inbox", "overview", "browse", "changes", "log"):
                get(f"{page} of {scope}{when}", scope=scope, **moment)
            get(f"log of {scope} by type{when}", scope=scope, type="claim.admitted", **moment)
            get(f"log of {scope} by account{when}", scope=scope, actor=OWNER, **moment)
        get(f"memory{when}", scope=ORGANISATION, **{"in": LOADED}, id=data.memory_id(0), **moment)
        get(f"recall{when}", scope=LOADED, query=QUERY, **moment)
    for page in (HOME, "search", "staging", "repair", "access", "policy", "forget"):
        get(page, scope=ORGANISATION)
    for page in ("profile", "transcript", "dump"):
        get(page, scope=LOADED)
    get("search by words", scope=ORGANISATION, query=QUERY)
    for show in ("wrote", "saw"):
        get(f"account {show}", scope=ORGANISATION, actor=OWNER, show=show)
    get("forget-account", scope="/", account=ACCOUNT)
    get("status", scope="/")
    _repair_pages(get, site, name)


def _repair_pages(get: Door, site: Site, run: str) -> None:
    site.owner.remember(f"{ORGANISATION}/{run}", text="A mistake", run=run)
    for page in ("run", "revert"):
        get(page, scope=ORGANISATION, run=run)
    position = site.owner.revert(ORGANISATION, runs=[run], ground="Misled").position
    for page in ("receipt", "proof"):
        get(page, scope=ORGANISATION, position=position)


INTERFACES = [Interface("console", console, every_page, [page or HOME for page in PAGES], rounds=3)]
