"""Signing in, staying in, and the guards on a form."""

import re
import signal
import subprocess
import time
from base64 import urlsafe_b64encode
from hashlib import sha256

import httpx
import pytest
from starlette.testclient import TestClient

from ledger import Ledger
from ledger.doors.console.local import local_console
from ledger.doors.console.sessions import COOKIE, SESSION_SECONDS
from tests.console.support import Client, form_for, link, mounted, propose, status, words
from tests.http.provider import provider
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


@pytest.mark.parametrize("ending", ["sign-out", "sign-in"])
def test_a_copied_cookie_dies_in_every_server_with_its_session(db, ending):
    with Ledger.open(db) as one, Ledger.open(db) as other:
        client, bystander = Client(one), Client(one)
        copy = TestClient(mounted(other), cookies=dict(client.cookies))
        assert signed_in(copy)
        client.post(f"/{ending}", data={"token": client.token})
        assert (signed_in(client), signed_in(copy), signed_in(bystander)) == (ending == "sign-in", False, True)
        assert one.verify().ok


def test_another_site_cannot_sign_someone_out(ledger):
    client = Client(ledger)
    assert client.post("/sign-out", headers={"Origin": "https://example.org"}).status_code == 403
    assert signed_in(client)


def test_a_form_sent_after_its_session_ended_gives_its_words_back(ledger):
    client = Client(ledger)
    inbox = client.page("inbox")
    ledger.revoke_token(client.token)
    answer = client.press(inbox, "admit", ground="Words that took a while")
    assert (answer.status_code, status(ledger, "acme", "sys:refunds")) == (403, "candidate")
    assert "Your session had ended" in words(answer) and "Words that took a while" in words(answer)


@pytest.fixture(scope="module")
def issuer():
    with provider() as running:
        yield running


def start_sign_on(client, **headers):
    start = link(client.get("http://testserver/console/log?scope=acme"), "Sign in with single sign-on")
    return httpx.URL(client.get(start, follow_redirects=False, headers=headers).headers["location"])


def test_single_sign_on_proves_its_code_with_pkce_and_gives_only_the_granted_rights(ledger, issuer):
    client = TestClient(mounted(ledger, sign_on=issuer.sign_on()))
    asked = start_sign_on(client)
    refused = client.get(str(issuer.authorise(asked, "ana")))
    assert (refused.status_code, issuer.account("ana") in words(refused)) == (403, True)
    proof = urlsafe_b64encode(sha256(issuer.token_forms[-1]["code_verifier"].encode()).digest()).decode().rstrip("=")
    assert (asked.params["code_challenge"], asked.params["code_challenge_method"]) == (proof, "S256")

    ledger.grant("acme", account=issuer.account("ana"), role="steward")
    assert (refused.url.path, client.get(refused.url).status_code) == ("/console/log", 200)


def test_a_sign_on_answer_works_once_and_only_in_the_browser_that_asked(ledger, issuer):
    app = mounted(ledger, sign_on=issuer.sign_on())
    ledger.grant("acme", account=issuer.account("ana"), role="steward")
    asker, other = TestClient(app), TestClient(app)
    answer = str(issuer.authorise(start_sign_on(asker), "ana"))
    assert other.get(answer).status_code == 403
    start_sign_on(other)
    assert (other.get(answer).status_code, signed_in(other)) == (403, False)
    assert (asker.get(answer).status_code, asker.get(answer).status_code) == (200, 403)
    assert not signed_in(TestClient(mounted(ledger), cookies=asker.cookies))


def test_an_expired_id_token_sends_the_person_back_to_the_provider(ledger, issuer, monkeypatch):
    sign_on = issuer.sign_on()
    client = TestClient(mounted(ledger, sign_on=sign_on))
    client.get(str(issuer.authorise(start_sign_on(client), "ana")))
    verify, expired = sign_on.verify_id_token, issuer.signed(exp=int(time.time()) - 1)
    monkeypatch.setattr(sign_on, "verify_id_token", lambda token: verify(expired))
    assert client.get("/console/log", follow_redirects=False).headers["location"].startswith("/console/sign-on?")


def test_sign_on_says_when_the_provider_is_down_and_returns_over_https_behind_a_proxy(ledger, issuer, monkeypatch):
    client = TestClient(mounted(ledger, sign_on=issuer.sign_on()))
    asked = start_sign_on(client, **{"X-Forwarded-Proto": "https"})
    assert asked.params["redirect_uri"] == "https://testserver/console/signed-on"
    monkeypatch.setattr(issuer, "down", True)
    answer = TestClient(mounted(ledger, sign_on=issuer.sign_on())).get("/console/sign-on")
    assert (answer.status_code, "provider cannot be reached" in words(answer)) == (503, True)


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
    inbox = client.page("inbox")
    assert client.press(inbox, "admit", ground="Fine", **fields, headers=headers).status_code == 403
    assert status(ledger, "acme", "sys:refunds") == "candidate"
    assert client.press(inbox, "admit", ground="Fine").status_code == 200


def test_one_sessions_form_does_nothing_in_another_and_is_offered_again(ledger):
    answer = Client(ledger).press(Client(ledger).page("inbox"), "admit", ground="Fine")
    assert (answer.status_code, form_for(answer, "admit")["fields"]["ground"]) == (403, ["Fine"])


@pytest.mark.parametrize("body", [b"token=" + b"a" * 2**21, b"token=%ff", b"\xff", b"a=1&" * 500], ids=range(4))
def test_an_oversized_or_garbled_form_is_refused(ledger, body):
    assert TestClient(mounted(ledger)).post("/console/sign-in", content=body).status_code == 422


def test_pages_are_never_cached_or_framed_and_may_load_only_the_consoles_own_files(ledger):
    client = Client(ledger)
    for name in ("inbox", "nowhere"):
        headers = client.page(name).headers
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
    app, entrance = local_console(ledger, 0)
    assert TestClient(app, base_url="http://rebound.example").get(entrance).status_code == 400
    first, second = (TestClient(app, base_url="http://127.0.0.1:8000") for _ in range(2))
    assert second.get(entrance + "x").status_code == 403
    inbox = first.get(entrance)
    assert "sys:refunds" in inbox.text
    assert second.get(entrance).status_code == 403
    assert "sys:refunds" not in second.get(inbox.url).text
    assert "sys:refunds" in first.get(entrance).text


def test_the_local_consoles_addresses_outlive_its_process_and_differ_by_ledger_and_port(ledger, new_sqlite_db):
    def signed_in_locally(ledger, port=8766):
        app, entrance = local_console(ledger, port)
        client = TestClient(app, base_url="http://127.0.0.1:8766")
        return client, client.get(entrance).url

    _, address = signed_in_locally(ledger)
    assert "sys:refunds" in signed_in_locally(ledger)[0].get(address).text
    assert signed_in_locally(ledger, 9000)[0].get(address).status_code == 404
    with Ledger.open(new_sqlite_db()) as other:
        assert signed_in_locally(other)[0].get(address).status_code == 404


def test_the_console_command_prints_a_link_that_signs_in_as_the_account_given(ledger, sqlite_db):
    ledger.grant("acme", account="ana", role="steward")
    command = [*COMMAND, "--db", sqlite_db, "--as", "ana", "console", "--port", "0"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            entrance = re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]
            with httpx.Client(follow_redirects=True, trust_env=False) as client:
                inbox = client.get(entrance)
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
