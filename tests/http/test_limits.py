"""No caller can take a server's memory or time from the others."""

import json
import socket
import threading
import tracemalloc
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import Ledger
from ledger.doors.http import Settings, bodies, calls, connections, create_app, limits
from ledger.doors.http.problems import TooLarge
from ledger.doors.http.server import Server
from tests.contract.helpers import head
from tests.http.serving import bearer, problem, token_for, until

NOTE = {"scope": "shop", "text": "x"}
LARGE = 15 * 2**20


@pytest.fixture
def db(sqlite_db):
    return sqlite_db


@pytest.fixture
def clock(monkeypatch):
    """The rate limit's time, which moves only when a test moves it."""
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    return now


@pytest.fixture
def server(direct):
    """The product's own listener, with its bounds on connections."""
    server = Server(create_app(direct), "127.0.0.1", 0)
    thread = threading.Thread(target=server.run)
    thread.start()
    yield server.listener.getsockname()
    server.should_exit = True
    thread.join()


@contextmanager
def unfinished(address, token, size, path="/v1/remember"):
    """A request that announces a body, and waits to be told to send it."""
    with socket.create_connection(address, timeout=20) as connection:
        connection.sendall(
            f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
            f"Expect: 100-continue\r\nContent-Length: {size}\r\n\r\n".encode()
        )
        yield connection


def status(connection):
    return int(connection.recv(1000).split()[1])


@pytest.mark.parametrize("settings", [Settings(rate_limit=1)])
def test_a_token_over_its_rate_is_told_when_to_come_back_and_others_are_not(client, direct, clock):
    other = bearer(direct.create_token("boss", scope="shop").token)
    assert {client.post("/v1/remember", json=NOTE).status_code for _ in range(10)} == {200}
    before = head(direct)
    for reply in (client.post("/v1/remember", json=NOTE), client.get("/v1/feed"), client.post("/mcp", json={})):
        assert (problem(reply), reply.headers["retry-after"]) == ((429, "limit", None), "1")
    assert head(direct) == before
    assert client.post("/v1/remember", json=NOTE, headers=other).status_code == 200
    clock.seconds += 1
    assert [client.post("/v1/remember", json=NOTE).status_code for _ in range(2)] == [200, 429]


@pytest.mark.parametrize("settings", [Settings(rate_limit=1)])
def test_a_connection_waits_out_the_rate_limit_and_writes_once(url, token, clock, monkeypatch):
    def sleep(seconds):
        clock.seconds += seconds

    monkeypatch.setattr("ledger.api.remote.time", SimpleNamespace(monotonic=lambda: clock.seconds, sleep=sleep))
    with Ledger.connect(url, token=token) as remote:
        assert [remote.remember("shop", id="a", text="x").revision for _ in range(12)] == list(range(1, 13))
    assert clock.seconds == 2


@pytest.mark.parametrize("path", ["/v1/remember", "/mcp"])
def test_a_body_that_stalls_is_dropped(host, url, token, monkeypatch, path):
    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.2)
    with unfinished(("127.0.0.1", host.port), token, LARGE, path) as connection:
        assert status(connection) == 100
        connection.sendall(b" " * 2**21)
        assert status(connection) == 408
        while connection.recv(1000):
            pass


def test_few_large_bodies_are_read_at_once_and_small_calls_pass_them(host, client, direct, token, monkeypatch):
    monkeypatch.setattr(limits, "QUEUE_SECONDS", 0.1)
    second, third = (direct.create_token("boss", scope="shop").token for _ in range(2))
    with ExitStack() as held:

        def announce(token):
            return status(held.enter_context(unfinished(("127.0.0.1", host.port), token, LARGE)))

        assert [announce(each) for each in (token, token, token, second, second, third)] == [
            100,
            100,
            429,
            100,
            100,
            503,
        ]
        assert client.post("/v1/remember", json=NOTE).status_code == 200
    until(lambda: client.post("/v1/remember", content=json.dumps(NOTE).ljust(2**21)).status_code == 200)


def test_a_reply_that_is_not_read_keeps_its_slot_and_then_is_dropped(host, client, direct, token, monkeypatch):
    monkeypatch.setitem(limits.AT_ONCE, "read", 1)
    monkeypatch.setattr(limits, "QUEUE_SECONDS", 0)
    monkeypatch.setattr(calls, "UNREAD_SECONDS", 2)
    direct.apply([{"op": "append_transcript", "scope": "shop", "role": "user", "text": "." * 99_000}] * 150)
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect(("127.0.0.1", host.port))
        request = f"POST /v1/transcript HTTP/1.1\r\nAuthorization: Bearer {token}\r\nContent-Length: 16\r\n\r\n"
        connection.sendall(request.encode() + b'{"scope":"shop"}')
        assert status(connection) == 200
        assert client.post("/v1/position", json={"scope": "shop"}).status_code == 429
        until(lambda: client.post("/v1/position", json={"scope": "shop"}).is_success)
    assert len(client.post("/v1/transcript", json={"scope": "shop"}).json()["items"]) == 150


def test_a_token_has_a_bounded_number_of_feeds(client, monkeypatch):
    monkeypatch.setitem(limits.AT_ONCE, "feed", 1)
    with client.stream("GET", "/v1/feed?scope=shop") as first:
        lines = first.iter_lines()
        next(lines)
        assert problem(client.get("/v1/feed?scope=shop"))[0] == 429


@pytest.mark.parametrize("value", [b"{}", b"[]", b'"ab"', b"0.5", b'{"key":"a longer value"}'])
def test_millions_of_tiny_values_are_refused_before_they_are_built(value):
    body = b'{"scope": "shop", "records": [%b0]}' % ((value + b",") * (LARGE // (len(value) + 1)))
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            bodies.decode_fields(body)
        assert tracemalloc.get_traced_memory()[1] < 2 * len(body)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("path", ["/v1/stage", "/v1/apply", "/mcp"])
def test_every_route_counts_values(client, path):
    assert problem(client.post(path, content=b"[%b0]" % (b"0," * bodies.MAX_VALUES))) == (413, "invalid", None)


def test_a_million_values_and_any_punctuation_in_text_are_taken():
    assert len(bodies.decode_fields(b'{"a": [%b0]}' % (b"0," * (bodies.MAX_VALUES - 3)))["a"]) == bodies.MAX_VALUES - 2
    assert bodies.decode_fields(json.dumps({"a": '\\",{[' * bodies.MAX_VALUES}).encode())


@given(st.lists(st.text('\\",[{\n', max_size=4), max_size=4))
def test_no_string_hides_values_from_the_count(strings):
    with pytest.raises(TooLarge):
        bodies.checked_text(b"[%b,%b0]" % (json.dumps(strings).encode(), b"[" * bodies.MAX_VALUES))


def test_endless_headers_are_refused(server):
    with socket.create_connection(server, timeout=20) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * connections.MAX_HEAD_BYTES)
        assert status(connection) == 400


@pytest.mark.parametrize(
    "start", [b"", b"GET /healthz HTTP/1.1\r\n", b"POST /console/sign-in HTTP/1.1\r\nContent-Length: 9\r\n\r\nx"]
)
def test_a_request_that_never_ends_loses_its_connection(server, monkeypatch, start):
    monkeypatch.setattr(connections, "ARRIVAL_SECONDS", 0.2)
    with socket.create_connection(server, timeout=20) as connection, suppress(ConnectionResetError):
        connection.sendall(start)
        assert connection.recv(1000) == b""


def test_a_feed_outlasts_the_time_that_a_request_has_to_arrive(server, direct, monkeypatch):
    monkeypatch.setattr(connections, "ARRIVAL_SECONDS", 0.3)
    monkeypatch.setattr("ledger.doors.http.feed.HEARTBEAT_SECONDS", 0.2)
    token = token_for(direct, "indexer", "steward", "shop")
    with socket.create_connection(server, timeout=20) as connection:
        connection.sendall(f"GET /v1/feed?scope=shop HTTP/1.1\r\nAuthorization: Bearer {token}\r\n\r\n".encode())
        received = b""
        while received.count(b": waiting") < 3:
            chunk = connection.recv(10_000)
            assert chunk
            received += chunk
