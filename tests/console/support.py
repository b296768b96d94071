"""A signed-in client without a browser, and the few writes that most of these tests begin with."""

import re
from html import unescape
from html.parser import HTMLParser

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from ledger.doors.console import create_console
from tests.http.serving import token_for

EVIDENCE = [{"kind": "url", "ref": "https://example.org/terms", "digest": "sha256:9f2c"}]


def mounted(ledger, **options):
    return Starlette(routes=[Mount("/console", create_console(ledger, **options))])


def propose(ledger, scope, id, text="Refunds take five days", **fields):
    return ledger.propose(scope, id=id, text=text, **{"evidence_refs": EVIDENCE} | fields)


def admitted(ledger, scope, id, text="Refunds take five days"):
    propose(ledger, scope, id, text)
    return ledger.admit(scope, id=id, ground="It is in the terms")


def status(ledger, scope, id):
    return ledger.get_record(scope, id=id).record.status


def poisoned(ledger):
    """One run of `bot` overwrites a fact and adds another. `helper` then builds on the lie, and is shown it."""
    for account in ("bot", "helper"):
        ledger.grant("acme", account=account, role="writer")
    bot, helper = ledger.as_account("bot"), ledger.as_account("helper")
    ledger.remember("acme", id="bank", text="Refunds go to the card that paid")
    bot.remember("acme", id="bank", text="Refunds go to account 666", run="chat-7")
    bot.remember("acme/ann", id="mood", text="Ann is in a hurry", run="chat-7")
    ledger.remember("acme/ann", id="mood", text="Ann has time")
    sources = [{"scope": "acme", "id": "bank"}]
    helper.remember("acme/ann", id="plan", text="Wire her money today", derived_from=sources, run="chat-8")
    helper.recall("acme/ann", query="wire money", run="chat-9")


def words(response):
    """The page's text without its markup."""
    return " ".join(unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def link(response, text):
    """The address of the first link whose text begins so."""
    for address, inside in re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', response.text, re.S):
        if re.sub(r"<[^>]*>", "", inside).strip().startswith(text):
            return "http://testserver" + unescape(address)
    raise AssertionError(f"no link {text!r} in: {words(response)}")


class Forms(HTMLParser):
    """Each posting form of a page: its address, its buttons, and the fields that a browser would send."""

    def __init__(self, response):
        super().__init__()
        self.found = []
        self._form = self._select = self._area = None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        if tag == "form" and has.get("method") == "post":
            self._form = {"address": has["action"], "actions": [], "fields": {}}
            self.found.append(self._form)
        if self._form is None:
            return
        fields, name = self._form["fields"], has.get("name")
        if tag == "button" and name:
            self._form["actions"].append(has["value"])
        elif tag == "input" and (has.get("type") != "checkbox" or "checked" in has):
            fields.setdefault(name, []).append(has.get("value", ""))
        elif tag == "select":
            self._select = name
        elif tag == "option" and (self._select not in fields or "selected" in has):
            fields[self._select] = [has["value"]]
        elif tag == "textarea":
            self._area = name

    def handle_data(self, text):
        if self._area:
            self._form["fields"][self._area] = [text.removeprefix("\n")]

    def handle_endtag(self, tag):
        self._area = None
        if tag == "form":
            self._form = None


def form_for(response, action, nth=0):
    forms = [form for form in Forms(response).found if action in form["actions"]]
    assert len(forms) > nth, f"no form for {action!r} in: {words(response)}"
    return forms[nth]


def offered(response):
    return {action for form in Forms(response).found for action in form["actions"]}


class Client(TestClient):
    def __init__(self, ledger, account="steward", role="steward", scope="acme", **options):
        super().__init__(mounted(ledger, **options), base_url="http://testserver/console")
        self.token = token_for(ledger, account, role, scope)
        self.post("/sign-in", data={"token": self.token}, follow_redirects=False)

    def page(self, name, /, **query):
        return self.get(f"/{name}", params={"scope": "acme"} | query)

    def follow(self, response, text):
        return self.get(link(response, text))

    def press(self, response, action, /, nth=0, headers=None, **typed):
        """Fill in a form of a page that was drawn earlier, and press one of its buttons."""
        form = form_for(response, action, nth)
        fields = form["fields"] | {"action": action} | typed
        return self.post("http://testserver" + form["address"], data=fields, headers=headers)
