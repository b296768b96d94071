"""The ASGI application."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import cache
from importlib.util import find_spec

from fastapi import FastAPI
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ledger.api.ledger import Ledger
from ledger.domain.errors import LedgerError, Unavailable
from ledger.doors.http import calls, openapi, problems
from ledger.doors.http.feed import FEED_PATH, Feeds
from ledger.doors.http.gate import Gate
from ledger.doors.http.metrics import Metrics


def create_app(ledger: Ledger) -> FastAPI:
    """Serves a ledger that was opened directly. Whoever opened it closes it, after the application has stopped."""
    # The console imports this package's problems.
    from ledger.doors.console import create_console

    gate, metrics = Gate(ledger.engine), Metrics()
    feeds = Feeds(gate, metrics)
    described = cache(lambda: json.dumps(openapi.document()))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with mcp:
            yield
        await asyncio.to_thread(gate.close)

    async def describe(request: Request) -> Response:
        return Response(await gate.run(described), media_type="application/json")

    async def health(request: Request) -> Response:
        await gate.position()
        return JSONResponse({"ok": True})

    async def scrape(request: Request) -> Response:
        try:
            metrics.position.set(await gate.position())
            metrics.reachable.set(1)
        except Unavailable:
            metrics.reachable.set(0)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    app = FastAPI(
        lifespan=lifespan,
        # The framework's own pages load scripts from other hosts, and its telemetry would export what callers typed.
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={
            LedgerError: problems.on_refusal,
            HTTPException: problems.on_wrong_address,
            Exception: problems.on_fault,
        },
    )
    app.state.feeds = feeds
    app.add_route(FEED_PATH, feeds.endpoint)
    app.add_route("/v1/{op}", calls.endpoint(gate, metrics), ["POST"])
    app.add_route("/openapi.json", describe)
    app.add_route("/healthz", health)
    app.add_route("/metrics", scrape)
    app.mount("/console", create_console(ledger))
    mcp = _mount_mcp(app, gate)
    return app


def _mount_mcp(app: FastAPI, gate: Gate) -> AbstractAsyncContextManager[None]:
    """MCP is an extra of its own, and is served when it is installed."""
    if not find_spec("mcp"):
        return nullcontext()
    from ledger.doors.mcp.http import mount

    return mount(app, gate)
