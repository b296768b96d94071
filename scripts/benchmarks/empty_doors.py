"""Servers that do nothing, on the frameworks of the ledger's doors: `http --port PORT`, or `mcp` on stdio."""

import asyncio
import sys
from typing import Any


def serve_http(port: int) -> None:
    import uvicorn
    from fastapi import FastAPI

    app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False})

    @app.post("/v1/empty")
    async def empty() -> dict[str, Any]:
        return {}

    uvicorn.run(app, host="127.0.0.1", port=port, access_log=False)


async def serve_mcp() -> None:
    from mcp import types
    from mcp.server import Server
    from mcp.server.stdio import stdio_server

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool(name="empty", input_schema={"type": "object"})])

    async def call_tool(context: Any, params: Any) -> types.CallToolResult:
        return types.CallToolResult(content=[])

    server = Server("empty", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


if sys.argv[1] == "http":
    serve_http(int(sys.argv[-1]))
else:
    asyncio.run(serve_mcp())
