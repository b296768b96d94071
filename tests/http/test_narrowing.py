"""Narrow tokens, and the headers that narrow one request."""

import base64
from contextlib import ExitStack
from datetime import timedelta
from types import SimpleNamespace

import pytest

from ledger import Ledger
from ledger.doors.http import Settings, create_app, limits
from ledger.operations.rights.bounds import Bounds
from ledger.operations.rights.narrow_tokens import Narrowing, seal
from ledger.operations.rights.tokens import digest
from tests.contract.helpers import admitted, code, get, head, invalid_path, refusal
from tests.http.serving import bearer, messages, problem

NOTE = {"scope": "shop/a", "text": "x"}


@pytest.fixture
def direct(clocked):
    return clocked


@pytest.fixture
def connect(url):
    with ExitStack() as opened:
        yield lambda token: opened.enter_context(Ledger.connect(url, token=getattr(token, "token", token)))


@pytest.fixture
def backend(connect, token):
    return connect(token)


def runs(ledger):
    return [event.run for event in ledger.log("/", types=["memory.written"]).items]


def test_a_narrow_token_costs_no_event_shows_no_name_and_works_on_another_server(
    db, direct, host, backend, connect, token
):
    admitted(direct)
    before = head(direct)
    narrow = backend.narrow_token("shop/canary", run="canary")
    assert head(direct) == before
    opened = narrow.token.encode() + base64.urlsafe_b64decode(narrow.token[4:] + "==")
    assert not any(word.encode() in opened for word in ("canary", "shop", "boss", token[4:]))
    with Ledger.open(db) as elsewhere:
        host.app = create_app(elsewhere)
        agent = connect(narrow)
        agent.remember("shop/canary/deep", text="x")
        assert get(agent, "shop", "sys:a").author is None
        assert {code(agent.remember, scope, text="x") for scope in ("shop", "shop/b", "other")} == {"forbidden"}


def test_a_narrow_token_is_never_an_admin(backend, connect):
    agent = connect(backend.narrow_token("shop"))
    assert agent.log("shop").items
    assert code(agent.create_token, "boss", scope="shop") == code(agent.grant, "shop", account="x", role="reader")
    assert code(agent.forget, "shop") == "forbidden"
    assert invalid_path(backend.narrow_token, "shop", role="admin") == "role"


def test_a_read_only_token_writes_nothing_not_even_a_receipt(direct, backend, connect):
    admitted(direct)
    before = head(direct)
    reader = connect(backend.narrow_token("shop/a", read_only=True))
    assert reader.context("shop/a", query=get(direct, "shop", "sys:a").text).items
    assert {code(reader.remember, **NOTE), code(reader.challenge, "shop", id="sys:a", ground="x")} == {"forbidden"}
    assert head(direct) == before


def test_a_token_bound_to_a_run_labels_every_write_and_names_no_other(direct, backend, connect):
    agent = connect(backend.narrow_token("shop/a", run="chat-7"))
    agent.remember(**NOTE)
    agent.apply([{"op": "remember", **NOTE}] * 2)
    agent.run("chat-7").remember(**NOTE)
    refused = [code(agent.remember, **NOTE, run="other"), code(agent.run("other").remember, **NOTE)]
    refused += [code(agent.recall, "shop/a", query="x", run="other")]
    refused += [each.code for each in agent.apply([{"op": "remember", **NOTE, "run": "other"}] * 2, keep_going=True)]
    assert (set(refused), runs(direct)) == ({"forbidden"}, ["chat-7"] * 4)


def test_narrowing_again_never_widens(direct, backend, connect):
    first = backend.narrow_token("shop/a", expires="5m", role="writer", run="chat-7")
    agent = connect(first)
    assert {code(agent.narrow_token, scope) for scope in ("/", "shop", "shop/b")} == {"forbidden"}
    assert code(agent.narrow_token, "shop/a", run="other") == "forbidden"
    second = agent.narrow_token("shop/a", expires="20h", role="steward")
    assert (second.expires, code(connect(second).log, "shop/a")) == (first.expires, "forbidden")
    assert code(connect(second).remember, **NOTE, run="other") == "forbidden"
    reader = connect(agent.narrow_token("shop/a", read_only=True))
    assert code(connect(reader.narrow_token("shop/a", read_only=False)).remember, **NOTE) == "forbidden"


@pytest.mark.parametrize("ending", ["revoke", "forget", "parent expires", "expires"])
def test_a_narrow_token_ends_with_its_parent_or_its_time(direct, client, connect, clock, ending):
    parent = direct.create_token("boss", scope="shop", expires="30m")
    narrow = connect(parent).narrow_token("shop/a", expires="10m" if ending == "expires" else None)
    client.headers.update(bearer(connect(narrow).narrow_token("shop/a").token))
    assert client.post("/v1/remember", json=NOTE).status_code == 200
    with client.stream("GET", "/v1/feed", params={"scope": "shop/a", "after": head(direct)}) as feed:
        if ending == "revoke":
            direct.revoke_token(parent.id)
        elif ending == "forget":
            direct.forget_account("/", account="boss")
        else:
            clock.now += timedelta(minutes=10 if ending == "expires" else 30)
        direct.remember(**NOTE)
        assert [message["event"] for message in messages(feed)] == ["problem"]
    for op in ("remember", "narrow_token"):
        assert client.post(f"/v1/{op}", json=NOTE).status_code == 401


def test_a_narrow_token_that_was_changed_or_forged_from_a_backup_is_401(
    direct, client, backend, token, clock, new_sqlite_db
):
    good = backend.narrow_token("shop").token
    sealed = base64.urlsafe_b64decode(good[4:] + "==")
    changed = [sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :] for at in range(0, len(sealed), 20)]
    bad = [*(f"mln_{base64.urlsafe_b64encode(each).decode()}" for each in changed), "mln_", "mln_A", "mln_é", good[:-8]]

    def forged(parent, ledger):
        narrowing = Narrowing(parent=parent, bounds=Bounds(), expires=clock.now + timedelta(1), family="x")
        return seal(narrowing, ledger.engine.pseudonyms)

    with Ledger.open(new_sqlite_db()) as other:
        bad += [forged(token, other), forged(digest(token), direct), forged(f"mlt_{digest(token)}", direct)]
    statuses = [
        client.post("/v1/remember", json=NOTE, headers={"Authorization": f"Bearer {each}".encode()}).status_code
        for each in (forged(token, direct), *bad)
    ]
    assert statuses == [200] + [401] * len(bad)


def test_a_narrow_token_is_short_lived_and_needs_a_parent(direct, backend):
    assert backend.narrow_token("shop").expires == "2031-01-01T01:00:00.000000Z"
    assert {invalid_path(backend.narrow_token, "shop", expires=bad) for bad in ("25h", "0s", "soon")} == {"expires"}
    assert "Ledger.connect" in refusal(direct.narrow_token, "shop").message


@pytest.mark.parametrize("settings", [Settings(rate_limit=4)])
def test_narrow_tokens_share_their_parents_rate_and_none_can_use_it_all(client, backend, connect, monkeypatch):
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: 0))
    tokens = [backend.narrow_token("shop/a").token for _ in range(5)]
    tokens.insert(1, connect(tokens[0]).narrow_token("shop/a").token)
    answered = [
        sum(client.post("/v1/position", json={"scope": "shop/a"}, headers=bearer(token)).is_success for _ in range(12))
        for token in tokens
    ]
    # The parent may burst 40, of which making the tokens took 6.
    assert answered == [9, 0, 10, 10, 5, 0]


def test_a_handle_sends_its_run_with_each_call_and_each_batch(direct, backend):
    label = " chat 7: 100% é\u4e2d "
    chat = backend.run(label)
    chat.remember(**NOTE)
    chat.apply([{"op": "remember", **NOTE}, {"op": "remember", **NOTE, "run": "own"}])
    with chat.turn("shop/a") as turn:
        turn.remember(text="x")
    backend.remember(**NOTE)
    assert runs(direct) == [label, label, "own", label, None]


def test_headers_narrow_a_request_and_never_widen_it(client, backend):
    def write(**headers):
        named = {f"Memory-Ledger-{name.replace('_', '-')}": value for name, value in headers.items()}
        reply = client.post("/v1/remember", json=NOTE, headers=named)
        return reply.is_success or problem(reply)[::2]

    assert write(scope="shop/a", role="WRITER", read_only="false", run="é".encode()) is True
    assert {write(scope="shop/b"), write(role="reader"), write(read_only="true")} == {(403, None)}
    assert write(scope="/") == (403, "scope")
    assert write(scope="") == (422, "Memory-Ledger-Scope")
    assert {write(run=bad) for bad in ("", "%0A", "%FF", "x" * 513)} == {(422, "Memory-Ledger-Run")}
    client.headers.update(bearer(backend.narrow_token("shop/a", read_only=True).token))
    assert write(read_only="false", role="admin") == (403, None)
