"""A model's tools, over MCP."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from ledger.doors.tools.definitions import offered_tools
from scripts.benchmarks import loading
from scripts.benchmarks.interfaces.site import ACCOUNT, LOADED, ORGANISATION, QUERY, Door, Interface, Site
from scripts.bootstrap import ROOT

TOOLS = list(offered_tools(allow_erase=True))


def every_tool(call: Door, site: Site, name: str) -> None:
    scope = f"{ORGANISATION}/{name}"
    call("remember", scope=scope, id="seat", text="Prefers the window seat")
    call("recall", scope=LOADED, query=QUERY)
    call("context", scope=LOADED, query=QUERY)
    call("record", scope=scope, **loading.related_pair(scope, ["precedes"]))
    call("inspect", scope=scope, id="seat")
    call("retire", scope=scope, id="seat", ground="Changed")
    call("delete_record", scope=scope, id="seat")
    call("propose", scope=scope, id="sys:a", text="Refunds take five days", evidence_refs=loading.EVIDENCE)
    call("challenge", scope=scope, id="sys:a", ground="It took six")


@contextmanager
def _mcp_door(server: Any) -> Iterator[Door]:
    # Checking each result against its schema is the client's work, and costs more than the call.
    client = Client(server, validate_tool_results=False)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):

        def call(tool: str, **fields: Any) -> None:
            if (result := portal.call(client.call_tool, tool, fields)).is_error:
                raise RuntimeError(f"{tool} failed: {result.content}")

        yield call


def mcp_program(program: str, *arguments: str) -> AbstractContextManager[Door]:
    """Open a door on a program that serves MCP on its standard input."""
    return _mcp_door(StdioServerParameters(command=program, args=list(arguments), cwd=ROOT, env=dict(os.environ)))


def mcp_on_stdio(site: Site, caller: str) -> AbstractContextManager[Door]:
    return mcp_program(*site.command(caller, "mcp", "--scope", ORGANISATION, "--allow-erase"))


def mcp_over_http(site: Site, caller: str) -> AbstractContextManager[Door]:
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {site.token}"}, trust_env=False, timeout=None)
    return _mcp_door(streamable_http_client(f"{site.url}/mcp", http_client=http))


INTERFACES = [
    Interface("MCP on stdio", mcp_on_stdio, every_tool, TOOLS, (ACCOUNT,)),
    Interface("MCP over HTTP", mcp_over_http, every_tool, TOOLS, (ACCOUNT,)),
]
