"""The MCP server, for any transport."""

import logging
from collections.abc import Callable
from functools import partial
from importlib.metadata import distributions
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from ledger.api.handle import Backend
from ledger.domain.roles import Caller
from ledger.doors.handles import new_run
from ledger.doors.tools.calling import Perform, call_tool
from ledger.doors.tools.definitions import INSTRUCTIONS, Tool, offered_tools
from ledger.doors.tools.toolbox import perform_in_thread

Context = ServerRequestContext[Any]

ORIGIN = "mcp"

_log = logging.getLogger(__name__)


def build_server(perform: Perform, caller_of: Callable[[Context], Caller], allow_erase: bool = False) -> Server[Any]:
    """Build a server that asks `caller_of` who sent each request. A request with no run is a run of its own."""
    tools = offered_tools(allow_erase=allow_erase)

    async def on_list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listing(tool) for tool in tools.values()])

    async def on_call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        if (tool := tools.get(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"there is no such tool; use {', '.join(tools)}")
        try:
            reply = await call_tool(tool, params.arguments, perform, with_run(caller_of(context)), ORIGIN)
        except Exception:
            # The SDK puts an error's message in its trace, and the message may quote what the caller sent.
            _log.exception("the tool %s failed", tool.name)
            raise MCPError(types.INTERNAL_ERROR, "the server failed; its log says where") from None
        # A refusal has no structured content, which some clients would check against the tool's output schema.
        content: list[types.ContentBlock] = [types.TextContent(type="text", text=reply.text)]
        return types.CallToolResult(content=content, structured_content=reply.data, is_error=reply.is_error)

    return Server(
        "memory-ledger",
        title="Memory Ledger",
        version=next((found.version for found in distributions(name="memory-ledger")), ""),
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: tools[name].input_schema if name in tools else None,
        on_list_tools=on_list_tools,
        on_call_tool=on_call_tool,
    )


def with_run(caller: Caller) -> Caller:
    return caller if caller.run else caller._replace(run=new_run(ORIGIN))


def server_for(backend: Backend, caller: Caller, *, allow_erase: bool = False) -> Server[Any]:
    """Build a server whose calls all have one caller and one run."""
    caller = with_run(caller)
    return build_server(partial(perform_in_thread, backend), lambda _: caller, allow_erase)


async def serve_stdio(server: Server[Any]) -> None:
    """Serve one client until it closes standard input."""
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _listing(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.input_schema,
        output_schema=tool.output_schema,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only,
            destructive_hint=tool.destructive,
            idempotent_hint=tool.read_only or tool.destructive,
            open_world_hint=False,
        ),
    )
