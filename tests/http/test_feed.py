import json
from contextlib import ExitStack, contextmanager
from itertools import islice

from ledger import Ledger
from ledger.doors.http import feed
from tests.contract.helpers import head, items
from tests.http.serving import bearer, messages, token_for, until


@contextmanager
def following(client, headers=None, **query):
    with client.stream("GET", "/v1/feed", params={"scope": "shop"} | query, headers=headers) as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        yield messages(reply)


def positions(stream, count):
    return [int(message["id"]) for message in islice(stream, count)]


def test_a_feed_gives_the_scopes_past_and_then_what_any_process_writes(db, direct, client):
    direct.apply([{"op": "remember", "scope": "shop/a", "text": "two\nlines\u2028"}] * 450)
    past = items(direct.log, "shop")
    with following(client) as stream, Ledger.open(db) as elsewhere:
        assert [json.loads(message["data"]) for message in islice(stream, len(past))] == [e.model_dump() for e in past]
        elsewhere.remember("shopping", text="x")
        written = elsewhere.remember("shop", text="x").position
        assert positions(stream, 1) == [written]


def test_a_feed_resumes_after_the_last_event_id_and_filters_by_type(direct, client):
    first, second = (direct.remember("shop", text="x").position for _ in range(2))
    direct.append_transcript("shop", role="user", text="x")
    granted = direct.grant("shop", account="bot", role="reader").position
    with following(client, {"Last-Event-ID": str(first)}, after=0, types="memory.written,role.granted") as stream:
        assert positions(stream, 2) == [second, granted]


def test_a_feed_that_cannot_begin_is_refused_with_a_status(direct, client):
    def refused(headers=None, **query):
        reply = client.get("/v1/feed", params=query, headers=headers)
        return reply.status_code, reply.json()["path"]

    assert refused() == (422, "scope")
    assert refused(scope="shop", aftr=1) == (422, "aftr")
    assert refused(scope="shop", types="x") == (422, "types[0]")
    assert {refused(scope="shop", after=after) for after in ("x", -1, 10**6, 10**30)} == {(422, "after")}
    assert refused({"Last-Event-ID": "1000000"}, scope="shop") == (422, "Last-Event-ID")
    assert refused(scope="other") == refused(bearer(token_for(direct, "bot", "writer", "shop")), scope="shop")
    assert refused(scope="other") == (403, None)
    assert refused(bearer("x"), scope="shop") == (401, None)


def ending(stream):
    (message,) = stream
    assert message["event"] == "problem"
    return json.loads(message["data"])["status"]


def test_revoking_its_token_or_its_role_ends_a_feed_before_another_event(direct, client, token):
    steward = bearer(token_for(direct, "steward", "steward", "shop"))
    with following(client, steward, after=head(direct)) as stream:
        direct.revoke("shop", account="steward")
        assert ending(stream) == 403
    with following(client, after=head(direct)) as stream:
        direct.revoke_token(token)
        direct.remember("shop", text="x")
        assert ending(stream) == 401


def test_a_quiet_feed_sends_comments(direct, client, monkeypatch):
    monkeypatch.setattr(feed, "HEARTBEAT_SECONDS", 0.01)
    with client.stream("GET", "/v1/feed", params={"scope": "shop", "actor": "nobody"}) as reply:
        assert list(islice(filter(None, reply.iter_lines()), 3)) == [": waiting"] * 3


def test_a_quiet_feed_ends_when_its_token_expires(direct, client):
    expiring = bearer(direct.create_token("boss", scope="shop", expires="2s").token)
    with following(client, expiring, after=head(direct)) as stream:
        assert ending(stream) == 401


def test_more_feeds_than_threads_hold_up_no_call_and_are_let_go(direct, client, scrape):
    with ExitStack() as opened:
        streams = [opened.enter_context(following(client, after=head(direct))) for _ in range(80)]
        written = client.post("/v1/remember", json={"scope": "shop", "text": "x"}).json()["position"]
        assert [positions(stream, 1) for stream in streams] == [[written]] * 80
        assert scrape()["open_feeds",] == 80
    until(lambda: scrape()["open_feeds",] == 0)
