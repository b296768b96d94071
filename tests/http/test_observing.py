"""Metrics, alert rules and the access log."""

import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest

from ledger import Ledger
from ledger.doors.http import Settings
from tests.contract.helpers import head, propose
from tests.http.serving import ROOT, bearer, needs, problem, serving, token_for, until

NOTE = {"scope": "shop/canary", "id": "canary", "text": "canary"}


@pytest.fixture
def direct(clocked):
    return clocked


def test_metrics_need_a_token_for_the_root(client, direct):
    root = direct.create_token("prometheus", scope="/")
    assert client.get("/metrics", headers=bearer(root.token)).status_code == 200
    assert problem(client.get("/metrics")) == (403, "forbidden", None)
    direct.revoke_token(root.id)
    for headers in ({"Authorization": ""}, bearer("x"), bearer(root.token)):
        assert problem(client.get("/metrics", headers=headers)) == (401, "forbidden", None)


@pytest.mark.parametrize("settings", [Settings(open_metrics=True)])
def test_metrics_can_be_opened_on_purpose(client):
    assert "memory_ledger_database_up 1.0" in client.get("/metrics", headers={"Authorization": ""}).text


def test_an_outage_shows_only_to_a_scraper_that_is_known(client, direct, scrape):
    client.post("/v1/remember", json=NOTE)
    assert scrape()["database_up",] == 1
    direct.close()
    assert (scrape()["database_up",], ("position",) in scrape()) == (0, False)
    assert client.get("/metrics").status_code == 403
    assert client.get("/metrics", headers=bearer("mlt_" + "0" * 64)).status_code == 503


def test_metrics_count_calls_and_hold_no_name(client, direct, scrape):
    for op in ("remember", "remember", "canary"):
        client.post(f"/v1/{op}", json=NOTE)
    client.post("/v1/remember", json=NOTE, headers={"Authorization": ""})
    samples = until(lambda: scrape().get(("request_seconds_count", "remember")) == 3 and scrape())
    counted = {key[1:]: value for key, value in samples.items() if key[0] == "requests_total"}
    assert counted == {("remember", "200"): 2, ("remember", "401"): 1, ("unknown", "422"): 1}
    assert samples["position",] == head(direct)
    assert not re.search("canary|shop|boss", repr(samples))


def test_metrics_show_the_backlog_its_oldest_case_and_a_consumers_lag(direct, scrape, clock):
    assert (scrape()["review_backlog", "candidate"], scrape()["review_oldest_seconds",]) == (0, 0)
    with direct.subscribe(consumer="billing", follow=False) as feed:
        consumed = list(feed)[-1].position
    propose(direct, "sys:old")
    clock.now += timedelta(hours=1)
    propose(direct, "sys:new")
    direct.remember("other", text="Refund the order", layer="procedural")
    clock.now += timedelta(minutes=1)
    samples = scrape()
    assert [samples["review_backlog", status] for status in ("candidate", "draft", "suspended")] == [2, 1, 0]
    assert samples["review_oldest_seconds",] == pytest.approx(3660, abs=0.01)
    assert samples["consumer_lag", "billing"] == head(direct) - consumed


def test_metrics_show_an_erasure_that_a_long_reader_keeps_pending(direct, scrape, clock):
    direct.remember(**NOTE)
    with direct.engine.database.reading() as sql:
        sql.value("SELECT count(*) FROM memories")
        assert not direct.delete_record("shop/canary", id="canary").complete
        clock.now += timedelta(minutes=5)
        samples = scrape()
    assert (samples["pending_erasures",], round(samples["pending_erasure_oldest_seconds",])) == (1, 300)
    direct.scrub()
    assert (scrape()["pending_erasures",], scrape()["pending_erasure_oldest_seconds",]) == (0, 0)


def test_metrics_show_the_time_that_a_write_waited_for_another_process(db, client, direct, scrape):
    before = scrape()["lock_wait_seconds_count",]
    with Ledger.open(db) as other, ThreadPoolExecutor() as caller:
        with other.engine.database.writing():
            write = caller.submit(client.post, "/v1/remember", json=NOTE)
            time.sleep(1)
        write.result().raise_for_status()
    assert (scrape()["lock_wait_seconds_count",] - before, scrape()["lock_wait_seconds_sum",] > 0.2) == (1, True)


def test_promtool_accepts_the_alert_rules_and_each_fires_when_it_should():
    for arguments in (
        ["check", "rules", "--lint-fatal", "docs/alerts.yml"],
        ["test", "rules", "tests/http/alerts_test.yml"],
    ):
        done = subprocess.run([needs("promtool"), *arguments], cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_alert_rules_name_only_metrics_that_exist(client, direct, scrape, tmp_path):
    client.post("/v1/remember", json=NOTE)
    with direct.subscribe(consumer="billing", follow=False) as feed:
        list(feed)
    named = set(re.findall(r"memory_ledger_(\w+)", (ROOT / "docs/alerts.yml").read_text()))
    assert named
    with direct.keeping_journal(tmp_path / "journal"):
        assert named <= {name for name, *_ in scrape()}


def test_the_access_log_has_a_line_for_each_request_and_nothing_that_was_typed(sqlite_db):
    with Ledger.open(sqlite_db) as direct, serving(sqlite_db, "--access-log") as server:
        token = token_for(direct, "canary", "writer", "shop")
        headers = bearer(token) | {"User-Agent": "canary", "Memory-Ledger-Run": "canary"}
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as client:
            client.post("/v1/remember?canary", json=NOTE)
            for path in ("/v1/feed?scope=shop/canary", "/v1/canary", "/console/canary?id=canary", "/canary"):
                client.get(path)
        server.popen.terminate()
        _, printed = server.ended()
        lines = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
        assert [(line["method"], line["route"], line["status"]) for line in lines] == [
            ("POST", "/v1/remember", 200),
            ("GET", "/v1/feed", 403),
            ("GET", "/v1/unknown", 405),
            ("GET", "/console", 303),
            ("GET", "unknown", 404),
        ]
        assert lines[0]["token"] == direct.tokens().items[0].id
        assert direct.log("/", actor=lines[0]["actor"]).items[-1].actor == "canary"
    assert not re.search(f"canary|shop|{token}", printed)
