"""A signed-in client without a browser, and the few writes that most of these tests begin with."""

import re
from html import unescape

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from ledger.doors.console import create_console
from tests.http.serving import token_for

EVIDENCE = [{"kind": "url", "ref": "https://example.org/terms", "digest": "sha256:9f2c"}]


def mounted(ledger):
    return Starlette(routes=[Mount("/console", create_console(ledger))])


def propose(ledger, scope, id, text="Refunds take five days", **fields):
    return ledger.propose(scope, id=id, text=text, **{"evidence_refs": EVIDENCE} | fields)


def admitted(ledger, scope, id, text="Refunds take five days"):
    propose(ledger, scope, id, text)
    return ledger.admit(scope, id=id, ground="It is in the terms")


def status(ledger, scope, id):
    return ledger.get_record(scope, id=id).record.status


class Client(TestClient):
    def __init__(self, ledger, account="steward", role="steward", scope="acme"):
        super().__init__(mounted(ledger), base_url="http://testserver/console")
        self.token = token_for(ledger, account, role, scope)
        self.post("/sign-in", data={"token": self.token})

    def page(self, name, /, **query):
        return self.get(f"/{name}", params=query)

    def form(self, name, action="review", **query):
        """The hidden fields of the page's first form that posts to `action`."""
        form = re.search(
            rf'<form [^>]*method="post" action="/console/{action}\??".*?</form>', self.page(name, **query).text, re.S
        )
        return {name: unescape(value) for name, value in re.findall(r'hidden" name="(\w+)" value="([^"]*)"', form[0])}
