import asyncio
import os
import subprocess
import sys

import httpx
import pytest
from mcp import Client
from mcp.client.oauth import BearerAuth
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from ledger import Ledger
from ledger.operations.catalogue import OPERATIONS
from tests.contract.helpers import code
from tests.http.receiving import receiving, spans_in
from tests.http.serving import ROOT, bearer, serving, token_for, until

NOTE = {"scope": "shop/canary", "id": "canary", "text": "canary"}


@pytest.fixture
def db(sqlite_db):
    return sqlite_db


@pytest.fixture
def spans(monkeypatch):
    """Sets up tracing for one test. OpenTelemetry's own setter works only once in a process."""
    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return exporter.get_finished_spans


def agent_span():
    return trace.get_tracer_provider().get_tracer("agent").start_as_current_span("agent")


def test_each_operation_is_a_span_under_the_callers_with_the_conventional_name(direct, spans):
    with agent_span() as agent:
        written = direct.remember(**NOTE)
        direct.recall("shop/canary", query="canary", run="canary")
        code(direct.get_record, "shop/canary", id="canary-2")
        direct.apply([{"op": "remember", **NOTE}, {"op": "remember", **NOTE, "expected_revision": 0}], keep_going=True)
        direct.forget("shop/canary")
    *operations, _ = spans()
    assert [(span.name, span.attributes.get("error.type"), span.status.is_ok) for span in operations] == [
        ("upsert_memory", None, True),
        ("search_memory", None, True),
        ("get_record", "not_found", False),
        ("upsert_memory", None, True),
        ("upsert_memory", "conflict", False),
        ("delete_memory", None, True),
    ]
    assert {span.parent.span_id for span in operations} == {agent.context.span_id}
    assert dict(operations[0].attributes) == {
        "gen_ai.operation.name": "upsert_memory",
        "memory_ledger.operation": "remember",
        "memory_ledger.position": written.position,
    }
    assert operations[1].attributes["gen_ai.memory.record.count"] == 1
    assert "canary" not in "".join(span.to_json() for span in operations)


def test_no_operation_puts_a_name_in_its_span(direct, spans):
    direct.apply([{"op": op, **operation.example} for op, operation in OPERATIONS.items()], keep_going=True)
    assert [span.attributes["memory_ledger.operation"] for span in spans()] == list(OPERATIONS)
    assert "acme" not in "".join(span.to_json() for span in spans())


def test_a_fault_leaves_its_type_in_the_spans_and_not_its_message(client, spans, monkeypatch):
    def fail(operation, call):
        raise KeyError(operation.id)

    monkeypatch.setattr(OPERATIONS["get_record"], "read", fail)
    assert client.post("/v1/get_record", json={"scope": "shop", "id": "canary"}).status_code == 500
    until(lambda: [span.attributes["error.type"] for span in spans()] == ["KeyError", "500"])
    assert "canary" not in "".join(span.to_json() for span in spans())


def test_a_connection_continues_its_callers_trace_in_the_server(url, token, spans):
    with Ledger.connect(url, token=token) as remote, agent_span():
        remote.remember(**NOTE)
    until(lambda: len(spans()) == 4)
    by_id = {span.context.span_id: span for span in spans()}
    chain = [spans()[0]]
    while chain[-1].parent:
        chain.append(by_id[chain[-1].parent.span_id])
    assert [span.name for span in chain] == ["upsert_memory", "POST /v1/remember", "upsert_memory", "agent"]


def test_mcp_continues_a_trace_from_its_metadata_or_its_header(db, direct):
    token = token_for(direct, "canary", "writer", "shop/canary")
    in_meta, in_header = "1" * 32, "2" * 32

    async def remember(url):
        async with Client(url, auth=BearerAuth(token)) as client:
            await client.call_tool("remember", {"text": "canary"}, meta={"traceparent": f"00-{in_meta}-{'1' * 16}-01"})

    with (
        receiving() as collector,
        serving(db, env=os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "no_proxy": "127.0.0.1"}) as server,
    ):
        asyncio.run(remember(f"{server.url}/mcp"))
        call = {"name": "recall", "arguments": {"query": "canary"}}
        httpx.post(
            f"{server.url}/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
            headers=bearer(token)
            | {"traceparent": f"00-{in_header}-{'2' * 16}-01", "Accept": "application/json, text/event-stream"},
            trust_env=False,
        ).raise_for_status()
        server.popen.terminate()
        assert server.ended() == (0, "")
    traces = {span.name: span.trace_id.hex() for span in spans_in(collector.posts)}
    assert (traces["upsert_memory"], traces["search_memory"]) == (in_meta, in_header)
    assert "canary" not in repr(collector.posts)


def test_a_program_that_does_not_trace_never_loads_opentelemetry(db):
    script = f"""
import sys, ledger
with ledger.Ledger.open({db!r}) as opened:
    opened.remember("shop", text="x")
    opened.apply([{{"op": "recall", "scope": "shop", "query": "x"}}])
sys.exit("opentelemetry" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
