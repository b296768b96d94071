"""The commands, as processes."""

import json
import logging
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from ledger import Ledger
from ledger.doors.cli.dispatch import run
from ledger.doors.http.server import RedactingFormatter
from tests.contract.helpers import code, get, head, refusal
from tests.http.serving import ROOT, bearer, messages, serving, token_for, until


def test_two_servers_share_a_ledger_and_both_honour_a_revoke(db, direct, token):
    with (
        serving(db) as first,
        serving(db) as second,
        Ledger.connect(first.url, token=token) as one,
        Ledger.connect(second.url, token=token) as other,
        ThreadPoolExecutor(8) as clients,
    ):
        assert first.url.startswith("http://127.0.0.1:")
        revisions = clients.map(lambda remote: remote.remember("shop", id="a", text="x").revision, [one, other] * 20)
        assert sorted(revisions) == list(range(1, 41))
        direct.revoke_token(token)
        assert all("revoked" in refusal(remote.position, "shop").message for remote in (one, other))


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=["term", "int"])
def test_stopping_ends_feeds_finishes_writes_and_has_logged_nothing_of_theirs(sqlite_db, how):
    with Ledger.open(sqlite_db) as direct:
        direct.grant("canary", account="canary", role="steward")
        headers = bearer(direct.create_token("canary", scope="canary").token)
        body = b'{"scope": "canary", "id": "a", "text": "canary"}'
        with (
            serving(sqlite_db) as server,
            httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=20) as client,
            client.stream("GET", f"/v1/feed?scope=canary&after={head(direct)}") as feed,
            socket.create_connection(("127.0.0.1", client.base_url.port), timeout=20) as writer,
        ):
            assert client.post("/v1/canary", content=body).status_code == 422
            with direct.engine.database.writing():
                writer.sendall(
                    f"POST /v1/remember HTTP/1.1\r\nHost: x\r\nAuthorization: {headers['Authorization']}\r\n"
                    f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode()
                )
                assert writer.recv(100).startswith(b"HTTP/1.1 100")
                writer.sendall(body)
                server.popen.send_signal(how)
                assert list(messages(feed)) == []
            assert writer.recv(12) == b"HTTP/1.1 200"
            assert server.ended() == (0, "")
        assert get(direct, "canary", "a").text == "canary"


def test_a_follower_that_has_stopped_reading_does_not_hold_up_stopping(sqlite_db):
    with Ledger.open(sqlite_db) as direct:
        token = token_for(direct, "slow", "steward", "shop")
        direct.apply([{"op": "append_transcript", "scope": "shop", "role": "user", "text": "." * 99_000}] * 120)
    with (
        serving(sqlite_db) as server,
        httpx.stream("GET", f"{server.url}/v1/feed?scope=shop", headers=bearer(token), trust_env=False) as feed,
    ):
        unread = feed.iter_raw()
        next(unread)
        server.popen.terminate()
        assert server.ended() == (0, "")


def test_a_fault_is_a_problem_and_its_log_quotes_nothing(client, direct, monkeypatch, caplog):
    def fail(caller, operation):
        raise KeyError(operation.text)

    monkeypatch.setattr(direct.engine, "perform", fail)
    caplog.handler.setFormatter(RedactingFormatter())
    with caplog.at_level(logging.ERROR):
        reply = client.post("/v1/remember", json={"scope": "shop", "text": "canary"})
        until(lambda: "KeyError" in caplog.text)
    assert (reply.status_code, reply.json()["code"]) == (500, "internal")
    assert "canary" not in caplog.text + reply.text


def test_a_port_in_use_or_a_blank_host_is_refused_in_one_line(sqlite_db, host, capsys):
    assert run(["--db", sqlite_db, "serve", "--port", str(host.port)]) == 1
    assert run(["--db", sqlite_db, "serve", "--host", ""]) == 2
    in_use, blank = capsys.readouterr().err.splitlines()
    assert ("already in use" in in_use, "cannot be blank" in blank) == (True, True)


def test_a_missing_extra_gives_an_install_hint(sqlite_db):
    script = "import sys; sys.modules['fastapi'] = None; from ledger.doors.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "--db", sqlite_db, "serve"], cwd=ROOT, capture_output=True, text=True, timeout=60
    )
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "pip install 'memory-ledger[server]'" in line) == (1, True)


def test_the_token_commands_create_list_and_revoke(db, direct, url, capsys):
    def command(*words):
        status = run(["--db", db, "token", *words])
        return status, *capsys.readouterr()

    _, printed, advice = command("create", "bot", "--scope", "shop", "--expires", "30d")
    assert "grant shop" in advice
    direct.grant("shop/a", account="bot", role="writer")
    assert command("create", "bot", "--scope", "shop")[2] == ""
    (token,) = printed.splitlines()
    with Ledger.connect(url, token=token) as bot:
        bot.remember("shop/a", text="x")
        listing = command("list")[1]
        assert ("bot" in listing, "never" in listing, token in listing) == (True, True, False)
        first, _ = json.loads(command("list", "--json")[1])["items"]
        assert [command("revoke", str(first["id"]))[0] for _ in range(2)] == [0, 1]
        assert code(bot.remember, "shop/a", text="x") == "forbidden"
    assert command("create", "owner", "--scope", "/")[:2] == (1, "")
