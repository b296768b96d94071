import base64
import json
import subprocess
import threading
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from ledger.doors import webhooks
from ledger.doors.cli.dispatch import run
from tests.contract.helpers import EVIDENCE, admitted, head
from tests.http.receiving import receiving
from tests.http.serving import COMMAND, ROOT, until

SECRET, OTHER_SECRET = (f"whsec_{base64.b64encode(letter * 32).decode()}" for letter in (b"a", b"b"))


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("MEMORY_LEDGER_WEBHOOK_SECRET", SECRET)
    with receiving() as hook:
        yield hook


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(webhooks, "time", SimpleNamespace(sleep=(pauses := []).append))
    return pauses


@pytest.fixture
def forward(db, direct, hook):
    """Forwards to the end of the log, and returns the events that arrived meanwhile, once verified."""

    def forward(*options, status=0):
        hook.posts.clear()
        assert run(["--db", db, "forward", f"{hook.url}/hook?key=hush", "--once", *map(str, options)]) == status
        return [Webhook(SECRET).verify(post.body, post.headers) for post in hook.posts]

    return forward


def positions(events):
    return [int(event["id"]) for event in events]


def test_each_event_arrives_once_in_order_signed_and_with_no_content(direct, hook, forward):
    direct.grant("canary", account="canary", role="writer")
    direct.as_account("canary").remember("canary/a", id="canary", text="canary", idempotency_key="canary")
    events = forward()
    assert positions(events) == list(range(1, head(direct) + 1))
    assert (events[-1]["specversion"], events[-1]["type"]) == ("1.0", "memory-ledger.memory.written")
    assert {post.headers["Content-Type"] for post in hook.posts} == {"application/cloudevents+json"}
    assert "canary" not in repr(hook.posts)
    with pytest.raises(WebhookVerificationError):
        Webhook(OTHER_SECRET).verify(hook.posts[0].body, hook.posts[0].headers)
    written = direct.remember("canary/a", text="x").position
    assert (positions(forward()), forward()) == ([written], [])


def test_a_steward_hears_that_a_claim_is_suspended(direct, forward):
    admitted(direct)
    direct.challenge("shop", id="sys:a", ground="I doubt it")
    direct.challenge("shop", id="sys:a", ground="It changed", evidence_refs=EVIDENCE)
    assert [event["claimstatus"] for event in forward("--type", "claim.challenged")] == ["admitted", "suspended"]


def test_a_copy_of_one_scope_can_follow_a_delete_and_a_forget_from_above(direct, forward):
    def kept(copy):
        for event in forward("--content", "--scope", "shop/a"):
            data = event["data"]
            if data["type"] == "memory.written":
                copy[data["stream"]] = event["scopeid"], data["content"]["text"]
            elif data["type"] == "memory.deleted":
                for stream in data["facts"]["streams"]:
                    del copy[stream]
            elif data["type"] == "scope.forgotten":
                for stream in [stream for stream, (scope, _) in copy.items() if scope.startswith(event["scopeid"])]:
                    del copy[stream]
        return sorted(text for _, text in copy.values())

    for scope, id in (("shop/a", "one"), ("shop/a/deep", "two"), ("shop/b", "other"), ("shop", "above")):
        direct.remember(scope, id=id, text=id)
    assert kept(copy := {}) == ["one", "two"]
    direct.delete_record("shop/a", id="one")
    assert kept(copy) == ["two"]
    direct.forget("shop")
    assert kept(copy) == []


def test_a_copy_of_one_scope_hears_of_a_discard_from_above(direct, forward):
    direct.stage("shop/a", records=[{"text": "x"}])
    direct.discard("shop")
    *_, staged, discarded = (event["data"] for event in forward("--scope", "shop/a"))
    assert discarded["facts"]["streams"] == [staged["stream"]]


def test_a_failure_is_repeated_with_growing_pauses_and_nothing_overtakes_it(direct, hook, forward, pauses, capsys):
    first, second = (direct.remember("shop", text="x").position for _ in range(2))
    elsewhere = {"Location": f"{hook.url}/elsewhere"}
    answers = [(500, {}), None, (307, elsewhere), (404, {}), (429, {"Retry-After": "100"}), *[(503, {})] * 6]
    hook.answer = lambda post: answers.pop(0) if answers else (204, {})
    assert positions(forward("--after", first - 1)) == [first] * 12 + [second]
    assert {post.path for post in hook.posts} == {"/hook?key=hush"}
    assert len({post.headers["webhook-id"] for post in hook.posts}) == 2
    assert pauses == pytest.approx([1, 2, 4, 8, 100, 32, 64, 128, 256, 300, 300], rel=0.21)
    warnings = capsys.readouterr().err
    assert ("redirect" in warnings, "hush" in warnings) == (True, False)


def test_a_retry_never_sends_what_was_erased_meanwhile(direct, hook, forward, pauses):
    direct.remember("canary", id="canary", text="canary")

    def refuse_and_forget(post):
        hook.answer = lambda post: (200, {})
        direct.forget("canary")
        return 500, {}

    hook.answer = refuse_and_forget
    before, after = forward("--content", "--type", "memory.written")
    assert ("canary" in json.dumps(before), "canary" in json.dumps(after)) == (True, False)


def test_a_receiver_that_is_gone_stops_it_and_shows_as_lag(direct, hook, forward):
    direct.remember("shop", text="x")
    hook.answer = lambda post: (410, {})
    assert positions(forward("--consumer", "billing", status=1)) == [1]
    assert [(each.name, each.lag) for each in direct.status().consumers] == [("billing", head(direct))]


def test_two_selections_for_one_address_keep_their_own_places(direct, forward):
    written = [direct.remember(scope, text="x").position for scope in "ab"]
    assert [positions(forward("--scope", scope, "--type", "memory.written"))[0] for scope in "ab"] == written


def test_it_resumes_after_a_kill_with_no_gap(db, direct, hook, forward):
    direct.apply([{"op": "remember", "scope": "shop", "text": "x"}] * 20)
    killed = threading.Event()
    hook.answer = lambda post: (200, {}) if len(hook.posts) < 10 or killed.is_set() else killed.wait(20) and None
    with subprocess.Popen([*COMMAND, "--db", db, "forward", hook.url, "--consumer", "c"], cwd=ROOT) as forwarding:
        try:
            until(lambda: len(hook.posts) == 10)
        finally:
            forwarding.kill()
    killed.set()
    again = positions(forward("--consumer", "c"))
    assert again[0] <= 10
    assert again == list(range(again[0], head(direct) + 1))


def test_two_secrets_sign_together_while_a_receiver_changes_over(direct, hook, forward, tmp_path):
    direct.remember("shop", text="x")
    (file := tmp_path / "secrets").write_bytes(f"\ufeff{OTHER_SECRET}\r\n{SECRET.rstrip('=')}\r\n\r\n".encode())
    assert forward("--secret-file", file)[0] == Webhook(OTHER_SECRET).verify(hook.posts[0].body, hook.posts[0].headers)


def test_bad_options_send_nothing_and_save_no_consumer(direct, forward, tmp_path, monkeypatch):
    direct.grant("/", account="root", role="admin")
    (weak := tmp_path / "weak").write_text("hunter22")
    mistakes = [["--as", "root"], ["--secret-file", weak], ["--type", "x"], ["--scope", "a/"], ["--after", 99]]
    assert [forward(*options, status=1) for options in mistakes] == [[]] * len(mistakes)
    monkeypatch.delenv("MEMORY_LEDGER_WEBHOOK_SECRET")
    assert (forward(status=2), direct.status().consumers) == ([], [])
