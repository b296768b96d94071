"""Signing in, staying in, and the guards on a form."""

import re
import signal
import subprocess
import time

import httpx
import pytest
from starlette.testclient import TestClient

from ledger import Ledger
from ledger.doors.console.local import local_console
from ledger.doors.console.sessions import COOKIE, SESSION_SECONDS
from tests.console.support import Client, mounted, propose, status
from tests.http.serving import COMMAND, ROOT, serving, token_for


@pytest.fixture
def ledger(sqlite_db):
    with Ledger.open(sqlite_db) as ledger:
        propose(ledger, "acme", "sys:refunds")
        yield ledger


def signed_in(client):
    return client.get("http://testserver/console/inbox?scope=acme").url.path == "/console/inbox"


def test_signing_in_leads_to_the_page_that_was_asked_for(ledger):
    token, client = token_for(ledger, "ana", "steward", "acme"), TestClient(mounted(ledger))
    asked = client.get("/console/log?scope=acme&type=claim.proposed")
    assert asked.url.path == "/console/sign-in"
    answer = client.post("/console/sign-in", data={"token": f" {token}\n", "next": asked.url.params["next"]})
    assert (answer.url.path, answer.url.params["type"]) == ("/console/log", "claim.proposed")


@pytest.mark.parametrize("target", ["//example.org", "https://example.org", "/\\example.org", "../v1/forget", "a\r\nb"])
def test_signing_in_never_leads_out_of_the_console(ledger, target):
    fields = {"token": token_for(ledger, "ana", "steward", "acme"), "next": target}
    answer = TestClient(mounted(ledger)).post("/console/sign-in", data=fields, follow_redirects=False)
    assert answer.headers["location"] == "/console/"


@pytest.mark.parametrize("origin", ["http://testserver", "https://testserver"])
def test_the_cookie_is_closed_to_scripts_and_other_sites_and_hides_the_token(ledger, origin):
    token = token_for(ledger, "ana", "steward", "acme")
    answer = TestClient(mounted(ledger)).post(
        "/console/sign-in", data={"token": token}, headers={"Origin": origin}, follow_redirects=False
    )
    value, *attributes = answer.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "SameSite=lax", "Path=/console"} <= set(attributes)
    assert ("Secure" in attributes) == origin.startswith("https")
    assert token not in value


def test_a_wrong_token_or_one_in_the_address_signs_nobody_in(ledger):
    token, client = token_for(ledger, "ana", "steward", "acme"), TestClient(mounted(ledger))
    assert client.post("/console/sign-in", data={"token": "mlt_" + "0" * 64}).status_code == 403
    client.get("/console/sign-in", params={"token": token, "code": token})
    assert not signed_in(client)


def test_a_session_holds_in_another_server_and_ends_there_when_its_token_is_revoked(db):
    with Ledger.open(db) as one, Ledger.open(db) as other:
        first = Client(one)
        second = TestClient(mounted(other), cookies=first.cookies)
        assert signed_in(second)
        one.revoke_token(first.token)
        assert not signed_in(second)


def test_a_session_is_worthless_to_another_ledger_once_altered_and_once_old(ledger, new_sqlite_db, monkeypatch):
    client = Client(ledger)
    with Ledger.open(new_sqlite_db()) as other:
        assert not signed_in(TestClient(mounted(other), cookies=client.cookies))
    assert not signed_in(TestClient(mounted(ledger), cookies={COOKIE: "A" + client.cookies[COOKIE][1:]}))
    assert signed_in(client)
    later = time.time() + SESSION_SECONDS + 5
    monkeypatch.setattr(time, "time", lambda: later)
    assert not signed_in(client)


def test_signing_out_ends_the_session(ledger):
    client = Client(ledger)
    client.post("/sign-out", data=client.form("inbox", "sign-out", scope="acme"))
    assert not signed_in(client)


@pytest.mark.parametrize(
    ("fields", "headers"),
    [
        ({"csrf": ""}, {}),
        ({"csrf": "é"}, {}),
        ({}, {"Origin": "http://testserver:81"}),
        ({}, {"Origin": "null"}),
        ({}, {"Sec-Fetch-Site": "same-site"}),
    ],
)
def test_a_form_from_elsewhere_does_nothing(ledger, fields, headers):
    client = Client(ledger)
    form = client.form("inbox", scope="acme") | {"action": "admit", "ground": "Fine"}
    assert client.post("/review", data=form | fields, headers=headers).status_code == 403
    assert status(ledger, "acme", "sys:refunds") == "candidate"
    assert client.post("/review", data=form).status_code == 200


def test_one_sessions_form_is_no_good_in_another(ledger):
    form = Client(ledger).form("inbox", scope="acme") | {"action": "admit", "ground": "Fine"}
    assert Client(ledger).post("/review", data=form).status_code == 403


@pytest.mark.parametrize("body", [b"token=" + b"a" * 2**20, b"token=%ff", b"\xff", b"a=1&" * 500])
def test_an_oversized_or_garbled_form_is_refused(ledger, body):
    assert TestClient(mounted(ledger)).post("/console/sign-in", content=body).status_code == 422


def test_pages_are_never_cached_or_framed_and_may_load_only_the_consoles_own_files(ledger):
    client = Client(ledger)
    for name in ("inbox", "nowhere"):
        headers = client.page(name, scope="acme").headers
        assert headers["cache-control"] == "no-store"
        policy = dict(rule.split(" ", 1) for rule in headers["content-security-policy"].split("; "))
        assert (policy["default-src"], policy["frame-ancestors"]) == ("'none'", "'none'")
        assert policy["script-src"] == policy["style-src"] == "'self'"


def test_a_storage_fault_is_logged_and_the_page_does_not_say_where_the_ledger_is(ledger, sqlite_db, caplog):
    client = Client(ledger)
    with ledger.engine.database.writing() as sql:
        sql.define("DROP TABLE past_memories")
    answer = client.page("overview", scope="acme")
    assert (answer.status_code, sqlite_db in answer.text, sqlite_db in caplog.text) == (503, False, True)


def test_the_local_link_works_once_and_only_under_a_loopback_name(ledger):
    app, link = local_console(ledger)
    assert TestClient(app, base_url="http://rebound.example").get(link).status_code == 400
    first, second = (TestClient(app, base_url="http://127.0.0.1:8000") for _ in range(2))
    assert second.get(link + "x").status_code == 403
    inbox = first.get(link)
    assert "sys:refunds" in inbox.text
    assert second.get(link).status_code == 403
    assert "sys:refunds" not in second.get(inbox.url).text
    assert "sys:refunds" in first.get(link).text


def test_the_console_command_prints_a_link_that_signs_in_as_the_account_given(ledger, sqlite_db):
    ledger.grant("acme", account="ana", role="steward")
    command = [*COMMAND, "--db", sqlite_db, "--as", "ana", "console"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]
            with httpx.Client(follow_redirects=True, trust_env=False) as client:
                inbox = client.get(link)
            assert (inbox.url.params["scope"], "sys:refunds" in inbox.text) == ("acme", True)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 0
        finally:
            process.kill()


def test_serve_hosts_the_console(ledger, sqlite_db):
    token = token_for(ledger, "ana", "steward", "acme")
    with serving(sqlite_db) as server, httpx.Client(follow_redirects=True, trust_env=False) as client:
        assert client.get(f"{server.url}/console").url.path == "/console/sign-in"
        assert "sys:refunds" in client.post(f"{server.url}/console/sign-in", data={"token": token}).text
