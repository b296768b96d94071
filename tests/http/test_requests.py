import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import Unavailable
from ledger.doors.http import Settings
from ledger.doors.http.gate import Gate
from tests.contract.helpers import EVIDENCE, PROVENANCE, entry, get, head, ids
from tests.http.serving import problem, until

NOTE = {"scope": "shop", "id": "a", "text": "x"}
WRITE = NOTE | {"op": "remember"}


def test_the_reply_is_the_result(client, direct):
    assert client.post("/v1/remember", json=NOTE).json()["position"] == head(direct)
    reply = client.post("/v1/get_record", json={"scope": "shop", "id": "a"})
    assert reply.headers["content-type"] == "application/json"
    assert reply.json() == direct.get_record("shop", id="a").model_dump()
    assert reply.json()["record"]["author"] == "boss"


def test_each_refusal_has_its_status(client, direct):
    direct.forget("shop")
    refusals = [
        ("remember", NOTE | {"salience": 2}, (422, "invalid", "salience")),
        ("remember", NOTE | {"scope": "other"}, (403, "forbidden", None)),
        ("remember", NOTE | {"since": 1}, (410, "forgotten", "since")),
        ("remember", NOTE | {"expected_revision": 4}, (409, "conflict", "expected_revision")),
        ("get_record", {"scope": "shop", "id": "a"}, (404, "not_found", "id")),
        ("remembr", NOTE, (422, "invalid", "op")),
        ("remember", NOTE | {"as": "owner"}, (422, "invalid", "as")),
    ]
    assert [problem(client.post(f"/v1/{op}", json=body)) for op, body, _ in refusals] == [r[2] for r in refusals]
    assert problem(client.get("/v1/remember")) == (405, "invalid", None)
    assert problem(client.post("/remember", json=NOTE)) == (404, "invalid", None)


def test_an_account_over_its_quota_is_429(client, direct):
    direct.grant("shop", account="boss", role="reader")
    for n in range(26):
        direct.propose("shop", id=f"sys:{n}", text="x", evidence_refs=EVIDENCE)
        reply = client.post(
            "/v1/challenge", json={"scope": "shop", "id": f"sys:{n}", "ground": "no", "evidence_refs": EVIDENCE}
        )
    assert problem(reply)[:2] == (429, "limit")


def test_storage_out_of_reach_is_503_and_its_location_is_not_told(client, direct):
    assert client.get("/healthz").json() == {"ok": True}
    direct.close()
    for reply in (client.post("/v1/remember", json=NOTE), client.get("/healthz")):
        assert (problem(reply), reply.headers["retry-after"]) == ((503, "unavailable", None), "1")
        assert direct.engine.database.location not in reply.text


def test_a_drivers_words_stay_in_the_servers_log(direct):
    hidden = Gate(direct.engine, Settings()).without_location(
        Unavailable(f"{direct.engine.database.location}: db7 is down")
    )
    assert hidden.message == "the database cannot be used just now; the server's log has the cause"


def test_a_body_that_is_not_exact_json_is_refused_and_nothing_is_written(client, direct):
    before = head(direct)
    with_metadata = b'{"scope": "shop", "text": "x", "metadata": {"n": %b}}'
    twice = b'{"scope": "shop/a", "scope": "shop/b", "text": "x"}'
    bodies = {
        None: [b"", b"{", b"[]", b"null", b'{"text": "\xff"}', b"[" * 100_000, b"9" * 5_000, twice],
        "metadata": [with_metadata % n for n in (b"1" + b"0" * 30, b"NaN", b"1e999", b'"\\ud800"')],
    }
    for path, bad in bodies.items():
        assert {problem(client.post("/v1/remember", content=body)) for body in bad} == {(422, "invalid", path)}
    assert problem(client.post("/v1/remember", content=b'{"\\ud800": 1}'))[0] == 422
    assert head(direct) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_as_windows_saves_it_is_read(client, direct, encoding):
    client.post("/v1/remember", content='{"scope": "shop",\r\n"id": "a", "text": "thé"}\r\n'.encode(encoding))
    assert get(direct, "shop", "a").text == "thé"


def first_line_answered(host, token, framing, sent=b""):
    """Sends the start of a request that is never finished."""
    with socket.create_connection(("127.0.0.1", host.port), timeout=20) as connection:
        head = f"POST /v1/remember HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n{framing}\r\n\r\n"
        connection.sendall(head.encode() + sent)
        return connection.recv(12)


def test_a_body_too_large_or_from_a_stranger_is_refused_before_it_has_arrived(host, url, token):
    limit = 16 * 2**20
    assert first_line_answered(host, token, f"Content-Length: {limit + 1}") == b"HTTP/1.1 413"
    endless = b"%x\r\n%b" % (2**40, b" " * (limit + 1))
    assert first_line_answered(host, token, "Transfer-Encoding: chunked", endless) == b"HTTP/1.1 413"
    assert first_line_answered(host, "mlt_" + "0" * 64, f"Content-Length: {limit}") == b"HTTP/1.1 401"


def test_a_body_at_the_limit_is_taken(client):
    body = b'{"scope": "shop", "text": "x"}'.ljust(16 * 2**20)
    assert client.post("/v1/remember", content=body).status_code == 200
    assert problem(client.post("/v1/remember", content=body + b" ")) == (413, "invalid", None)


def test_the_idempotency_header_is_the_same_key_as_the_field(client):
    def post(op, body, key):
        return client.post(f"/v1/{op}", json=body, headers={"Idempotency-Key": key.encode()})

    first = post("remember", NOTE, "clé").json()
    retries = [post("remember", NOTE, '"clé"'), client.post("/v1/remember", json=NOTE | {"idempotency_key": "clé"})]
    assert [retry.json() for retry in retries] == [first | {"replayed": True}] * 2
    assert problem(post("remember", NOTE | {"text": "y"}, "clé")) == (409, "conflict", "idempotency_key")
    assert problem(post("remember", NOTE | {"idempotency_key": "k"}, "clé")) == (422, "invalid", "idempotency_key")
    request = {"about": "outage", "dimensions": [{"id": "mon", "kind": "day"}], "provenance": PROVENANCE}
    assert post("record", request | {"scope": "shop", "entries": [entry("e")]}, "r").json()["accepted_entries"] == 1


def test_a_key_is_refused_by_a_write_that_cannot_honour_it_and_ignored_by_a_read(client):
    client.headers["Idempotency-Key"] = "k"
    for op, body in (("delete_record", {"scope": "shop", "id": "a"}), ("apply", {"requests": []})):
        assert problem(client.post(f"/v1/{op}", json=body)) == (422, "invalid", "idempotency_key")
    assert client.post("/v1/record_page", json={"scope": "shop"}).status_code == 200


def test_a_batch_answers_each_write_and_stops_at_a_refusal_unless_told_to_go_on(client, direct):
    requests = [WRITE, WRITE | {"scope": "other"}, WRITE | {"text": ""}, WRITE | {"id": "b"}]
    for keep_going, codes, stored in (
        (None, [None, "forbidden"], "a"),
        (True, [None, "forbidden", "invalid", None], "ab"),
    ):
        outcomes = client.post("/v1/apply", json={"requests": requests, "keep_going": keep_going}).json()["outcomes"]
        assert [(outcome["error"] or {}).get("code") for outcome in outcomes] == codes
        assert ids(direct.record_page, "shop") == list(stored)


def test_a_batch_cannot_choose_its_account_or_read(client, direct):
    before = head(direct)
    for last, path in ((WRITE | {"as": "owner"}, "requests[1].as"), ({"op": "LOG", "scope": "shop"}, "requests[1].op")):
        assert problem(client.post("/v1/apply", json={"requests": [WRITE, last]})) == (422, "invalid", path)
    assert problem(client.post("/v1/apply", json={"requests": [WRITE] * 1_001})) == (422, "invalid", "requests")
    assert head(direct) == before


def test_writes_that_wait_for_the_lock_hold_up_no_read(client, direct):
    with ThreadPoolExecutor(20) as clients:
        with direct.engine.database.writing():
            writes = [clients.submit(client.post, "/v1/remember", json=NOTE) for _ in range(20)]
            until(lambda: len(direct.engine.writer.queue.waiting) >= 10)
            assert client.post("/v1/record_page", json={"scope": "shop"}).json()["items"] == []
        assert sorted(write.result().json()["revision"] for write in writes) == list(range(1, 21))
