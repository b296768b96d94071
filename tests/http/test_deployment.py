"""The operator's page, run as written, with real local processes."""

import json
import os
import shlex
import shutil
import signal
import ssl
import subprocess
from contextlib import ExitStack, suppress
from functools import partial
from types import SimpleNamespace

import httpx
import pytest
from standardwebhooks import Webhook

from scripts.local_servers import free_port
from scripts.scratch_postgres import scratch_cluster
from tests.contract.helpers import EVIDENCE
from tests.http.provider import provider
from tests.http.receiving import receiving, spans_in
from tests.http.serving import ROOT, bearer, manual_environment, needs, until
from tests.mcp_door.examples import blocks

TRACE = "0af7651916cd43dd8448eb211c80319c"


@pytest.fixture(scope="module")
def deployed(postgres_binaries, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployment")
    shutil.copy(ROOT / "docs/alerts.yml", folder)
    programs = [needs(name).parent for name in ("nginx", "promtool", "openssl", "curl")]
    environment = manual_environment(folder, postgres_binaries, *programs) | {"OTEL_BSP_SCHEDULE_DELAY": "100"}
    with ExitStack() as stack:
        cluster = stack.enter_context(scratch_cluster(postgres_binaries))
        issuer, collector, hook = (stack.enter_context(each()) for each in (provider, receiving, receiving))
        values = {
            "ADMIN_DB": cluster.url,
            "DB_HOST": f"127.0.0.1:{cluster.port}",
            "DOMAIN": "localhost",
            **{name: str(free_port()) for name in ("PORT", "PORT_A", "PORT_B")},
            "ISSUER": issuer.issuer,
            "CLIENT_SECRET": "secret",
            "COLLECTOR": collector.url,
            "HOOK": hook.url,
        }
        example_values, *steps = blocks("deployment.md", "sh")
        assert [word.partition("=")[0] for word in shlex.split(example_values)] == list(values)
        output = stack.enter_context((folder / "output").open("w"))
        shell = subprocess.Popen(
            ["bash", "-ec", "\n".join([*steps, "touch done; trap '' TERM; wait"])],
            cwd=folder,
            env=environment | values,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        stack.callback(stop, shell)
        until(lambda: shell.poll() is not None or (folder / "done").exists(), 240)
        assert shell.poll() is None, (folder / "output").read_text()
        trust = ssl.create_default_context(cafile=folder / "tls.crt")
        url = f"https://localhost:{values['PORT']}"
        browser = partial(httpx.Client, base_url=url, verify=trust, trust_env=False, timeout=30)
        client = stack.enter_context(browser())
        client.headers.update(bearer(issuer.log_in("dana")))

        def call(op, headers=None, **fields):
            return client.post(f"/v1/{op}", json=fields, headers=headers).raise_for_status().json()

        yield SimpleNamespace(
            folder=folder, issuer=issuer, collector=collector, hook=hook, browser=browser, client=client, call=call
        )


def stop(shell):
    """Ends the process group that the page's shell leads."""
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGTERM)
    shell.wait(60)


def test_a_person_who_signed_on_reads_through_both_servers_and_no_log_or_span_has_content(deployed):
    traced = {"traceparent": f"00-{TRACE}-b7ad6b7169203331-01"}
    for _ in range(4):
        (found,) = deployed.call("recall", traced, scope="acme/alice", query="vegetarian")["items"]
        assert (found["text"], found["author"]) == ("Alice is vegetarian", "backend")
    logs = list(deployed.folder.glob("access-*.jsonl"))
    until(lambda: len(logs) == 2 and all(TRACE in log.read_text() for log in logs))

    def names():
        return [span.name for span in spans_in(deployed.collector.posts) if span.trace_id.hex() == TRACE]

    until(lambda: sorted(names()) == ["POST /v1/recall"] * 4 + ["search_memory"] * 4)
    told = repr(deployed.collector.posts) + "".join(log.read_text() for log in logs)
    assert [word for word in ("vegetarian", "alice", "acme", "dana", "backend") if word in told] == []


def test_a_person_signs_in_to_the_console_through_the_proxy(deployed):
    with deployed.browser() as browser:
        at_provider = browser.get("/console/sign-on").headers["location"]
        back = deployed.issuer.authorise(at_provider, "dana")
        assert str(back).startswith(f"{browser.base_url}/console/signed-on?")
        signed_on = browser.get(back)
        assert (signed_on.is_error, {cookie.secure for cookie in browser.cookies.jar}) == (False, {True})
        for _ in range(2):
            page = browser.get("/console/browse", params={"scope": "acme/alice"})
            assert "Alice is vegetarian" in page.text


def test_the_webhook_hears_of_a_suspended_claim(deployed):
    claim = {"scope": "acme", "id": "sys:refunds"}
    deployed.call("propose", **claim, text="Refunds take a week", evidence_refs=EVIDENCE)
    deployed.call("admit", **claim, ground="Checked")
    deployed.call("challenge", **claim, ground="They take a day", evidence_refs=EVIDENCE)
    (post,) = until(lambda: [each for each in deployed.hook.posts if b"claim.challenged" in each.body], 60)
    secret = (deployed.folder / "webhook.secret").read_text().strip()
    assert Webhook(secret).verify(post.body, post.headers)["claimstatus"] == "suspended"


def test_the_witness_keeps_a_checkpoint_that_it_fetched_over_tls(deployed):
    state = deployed.folder / "witness.checkpoint"
    until(state.exists, 60)
    origin, size, *_ = state.read_text().splitlines()
    assert (origin, int(size) > 0) == ("localhost", True)


def test_the_scrapers_token_reads_metrics_that_promtool_accepts_and_no_memory(deployed):
    headers = bearer((deployed.folder / "prometheus.token").read_text().strip())
    metrics = deployed.client.get("/metrics", headers=headers).raise_for_status()
    checked = subprocess.run([needs("promtool"), "check", "metrics"], input=metrics.content, capture_output=True)
    assert checked.returncode == 0, checked.stderr
    assert deployed.client.post("/v1/record_page", json={"scope": "acme"}, headers=headers).status_code == 403


def test_an_erasure_reaches_the_journal(deployed):
    deployed.call("forget", scope="acme/carol")
    until(lambda: "scope.forgotten" in (deployed.folder / "ledger.erasures").read_text())


def test_a_body_at_the_limit_passes_the_proxy(deployed):
    body = json.dumps({"scope": "acme/bob", "text": "x"}).ljust(16 * 2**20)
    assert deployed.client.post("/v1/remember", content=body).status_code == 200
