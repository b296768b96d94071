"""The MCP server, whatever its transport."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib.metadata import distributions
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from ledger.api.handle import Backend
from ledger.domain.errors import LedgerError
from ledger.domain.roles import Caller
from ledger.doors.mcp.answers import answer, refusal
from ledger.doors.mcp.tools import INSTRUCTIONS, TOOLS
from ledger.engine.operation import Operation, Result
from ledger.operations.rights.enrolment import as_agent

Context = ServerRequestContext[Any]
Perform = Callable[[Caller, Operation], Awaitable[Result]]


def build_server(perform: Perform, caller_of: Callable[[Context], Caller]) -> Server[Any]:
    """A caller's `within` is its default scope. Whatever role its account holds, it acts as a writer at most."""

    async def list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.listing for tool in TOOLS.values()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        if (tool := TOOLS.get(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {params.name[:100]!r}; use {', '.join(TOOLS)}")
        caller = as_agent(caller_of(context))
        # The root is no home, and neither is a pseudonym, which is all that a token keeps of a forgotten scope.
        home = None if caller.within.startswith("/") else caller.within
        try:
            return answer(await perform(caller, tool.parse(params.arguments or {}, home)))
        except LedgerError as error:
            return refusal(tool, error, home)

    return Server(
        "memory-ledger",
        title="Memory Ledger",
        version=next((found.version for found in distributions(name="memory-ledger")), ""),
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: TOOLS[name].listing.input_schema if name in TOOLS else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def server_for(backend: Backend, caller: Caller) -> Server[Any]:
    """A server that always acts as one caller."""
    return build_server(
        lambda acting, operation: asyncio.to_thread(backend.perform, acting, operation), lambda _: caller
    )


async def serve_stdio(backend: Backend, caller: Caller) -> None:
    """Serves one client until it closes standard input."""
    server = server_for(backend, caller)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
