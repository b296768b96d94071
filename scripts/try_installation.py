"""Tries an installed Memory Ledger in the current folder. The arguments are its extras. See scripts/check_install."""

import asyncio
import re
import subprocess
import sys
from functools import partial
from http.cookiejar import CookieJar
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from local_servers import free_port, listening

import ledger

PROGRAM = str(Path(sys.executable).with_name("memory-ledger"))
DB = "demo.db"


def command(*arguments: str, succeeds: bool = True) -> str:
    done = subprocess.run([PROGRAM, "--db", DB, *arguments], capture_output=True, text=True, input="", timeout=120)
    assert (done.returncode == 0) == succeeds, f"{arguments} exited with {done.returncode}: {done.stderr}"
    return done.stdout if succeeds else done.stderr


def try_bare() -> None:
    assert Path(ledger.__file__).is_relative_to(sys.prefix), f"imported {ledger.__file__}"
    for package in ("ledger", "projections"):
        assert (files(package) / "py.typed").is_file(), f"{package} ships no py.typed"
    for arguments in (["--help"], ["demo"], ["rebuild"], ["verify"]):
        command(*arguments)
    with ledger.Ledger.open(DB) as opened:
        opened.remember("trial", id="diet", text="Alice is vegetarian")
    assert "diet" in command("recall", "trial", "vegetarian")


def try_hints() -> None:
    """A command whose extra is missing names it in one line."""
    needs = {"analytics": ["export", "out"], "mcp": ["mcp", "--scope", "trial"], "semantic": ["embed"]}
    for extra, arguments in [*needs.items(), ("server", ["serve"]), ("server", ["console"])]:
        hint = command(*arguments, succeeds=False)
        assert f"memory-ledger[{extra}]" in hint and len(hint.splitlines()) == 1, hint


def try_analytics() -> None:
    command("export", "out")
    assert import_module("pyarrow.parquet").read_table("out/events").num_rows > 0


def try_langgraph() -> None:
    with import_module("ledger.doors.langgraph").LedgerStore.from_conn_string(DB) as store:
        store.put(("trial", "graph"), "theme", {"text": "dark"})
        assert store.get(("trial", "graph"), "theme").value == {"text": "dark"}


def try_mcp() -> None:
    from mcp import Client, StdioServerParameters

    async def recall() -> None:
        server = StdioServerParameters(command=PROGRAM, args=["--db", DB, "mcp", "--scope", "trial"])
        async with Client(server) as client:
            found = await client.call_tool("recall", {"query": "vegetarian"})
        assert found.structured_content["items"][0]["id"] == "diet", found

    asyncio.run(recall())


def try_semantic() -> None:
    """Downloads the default model, once for the machine."""
    command("embed")
    assert "diet" in command("recall", "trial", "who eats no meat?")


def try_server() -> None:
    port = free_port()
    console = [PROGRAM, "--db", DB, "console", "--no-open", "--port", str(port)]
    with listening(console, port, text=True, stdout=subprocess.PIPE) as server:
        link = server.stdout.readline().strip()
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        page = browser.open(link)
        assert "/inbox" in page.url, page.url
        assets = re.findall(r'(?:href|src)="(/[^"]*/static/[^"]+)"', page.read().decode())
        assert assets and all(browser.open(f"http://127.0.0.1:{port}{path}").read() for path in assets)

    command("grant", "trial", "agent", "reader")
    token, port = command("token", "create", "agent", "--scope", "trial").strip(), free_port()
    with (
        listening([PROGRAM, "--db", DB, "serve", "--port", str(port)], port),
        ledger.Ledger.connect(f"http://127.0.0.1:{port}", token=token) as remote,
    ):
        assert remote.get_record("trial", id="diet").record.revision == 1


def try_adapter(package: str, name: str) -> None:
    """Builds a framework's adapter. Running it would take a model."""
    with ledger.Ledger.open(DB) as opened:
        getattr(import_module(f"ledger.doors.{package}"), name)(opened, "trial")


def try_telemetry() -> None:
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider, export
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    import_module("opentelemetry.exporter.otlp.proto.http.trace_exporter")
    provider, spans = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(export.SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    with ledger.Ledger.open(DB) as opened:
        opened.remember("traced", text="A span is made of this write")
    assert "upsert_memory" in [span.name for span in spans.get_finished_spans()]


TRIALS = {
    "adk": partial(try_adapter, "adk", "LedgerMemoryService"),
    "anthropic": partial(try_adapter, "anthropic", "LedgerMemoryTool"),
    "openai-agents": partial(try_adapter, "openai_agents", "memory_tools"),
    "pydantic-ai": partial(try_adapter, "pydantic_ai", "LedgerToolset"),
    "telemetry": try_telemetry,
    "analytics": try_analytics,
    "langgraph": try_langgraph,
    "mcp": try_mcp,
    "semantic": try_semantic,
    "server": try_server,
}

try_bare()
for installed in sys.argv[1:]:
    TRIALS[installed]()
if not sys.argv[1:]:
    try_hints()
