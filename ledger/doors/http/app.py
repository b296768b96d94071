"""The ASGI application."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from functools import cache, partial
from importlib.util import find_spec

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ledger.api.ledger import Ledger
from ledger.domain.errors import Invalid, LedgerError
from ledger.doors.http import checkpoints, openapi, problems
from ledger.doors.http.calls import Calls
from ledger.doors.http.feed import FEED_PATH, Feeds
from ledger.doors.http.gate import Gate
from ledger.doors.http.metrics import Metrics
from ledger.doors.http.observing import Observed
from ledger.doors.http.settings import Settings

_DEFAULTS = Settings()


def create_app(ledger: Ledger, settings: Settings = _DEFAULTS) -> FastAPI:
    """Serve a ledger that was opened directly. Whoever opened it closes it, after the application has stopped.

    app = create_app(Ledger.open("memory.db"))
    """
    # The console imports this package's problems.
    from ledger.doors.console import create_console

    gate = Gate(ledger.engine, settings)
    metrics = Metrics(ledger, gate)
    feeds = Feeds(gate, metrics)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with mcp:
            yield
        await asyncio.to_thread(gate.close)

    async def describe(request: Request) -> Response:
        mount = request.scope.get("root_path", "")
        document = await gate.run_for_anyone(lambda: _described(mount, settings.key is not None))
        return Response(document, media_type="application/json")

    async def health(request: Request) -> Response:
        await gate.position()
        return JSONResponse({"ok": True})

    app = _bare_app(lifespan)
    app.state.feeds = [feeds]
    app.add_middleware(Observed, metrics=metrics)
    app.add_route(FEED_PATH, feeds.endpoint)
    app.router.routes.append(Route("/v1/{op}", Calls(gate), methods=["POST"]))
    app.add_route("/openapi.json", describe)
    app.add_route("/healthz", health)
    app.add_route("/metrics", metrics.endpoint)
    if settings.key is not None:
        app.add_route("/checkpoint", checkpoints.endpoint(ledger, gate, settings.key))
    sign_on = settings.sign_on if settings.sign_on and settings.sign_on.client_id else None
    checkpoint = None if settings.key is None else partial(ledger.checkpoint, settings.key)
    app.mount("/console", create_console(ledger, sign_on=sign_on, checkpoint=checkpoint))
    mcp = _mount_mcp(app, gate)
    return app


def host_many(apps: Mapping[str, FastAPI]) -> FastAPI:
    """Serve each application from `create_app` under `/NAME/`.

    app = host_many({"eu": create_app(eu), "us": create_app(us)})
    """

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as running:
            for each in apps.values():
                await running.enter_async_context(each.router.lifespan_context(each))
            yield

    async def alive(request: Request) -> Response:
        # One ledger's outage must not take the server away from the others.
        return JSONResponse({"ok": True})

    app = _bare_app(lifespan, "/NAME")
    app.state.feeds = [feeds for each in apps.values() for feeds in each.state.feeds]
    app.add_route("/healthz", alive)
    for name, each in apps.items():
        app.mount(f"/{check_ledger_name(name)}", each)
    return app


def check_ledger_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name) or name == "healthz":
        raise Invalid("a ledger's name is 1 to 63 small letters, digits, dashes or underscores, and is not healthz")
    return name


def _bare_app(lifespan: Callable[[FastAPI], AbstractAsyncContextManager[None]], prefix: str = "") -> FastAPI:
    return FastAPI(
        lifespan=lifespan,
        # The framework's own pages load scripts from other hosts, and its telemetry would export what callers typed.
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={
            LedgerError: problems.on_refusal,
            HTTPException: partial(problems.on_wrong_address, prefix),
            Exception: problems.on_fault,
        },
    )


@cache
def _described(mount: str, checkpoints: bool) -> str:
    return json.dumps(openapi.document(checkpoints=checkpoints) | {"servers": [{"url": mount or "/"}]})


def _mount_mcp(app: FastAPI, gate: Gate) -> AbstractAsyncContextManager[None]:
    """Serve MCP if its extra is installed."""
    if not find_spec("mcp"):
        return nullcontext()
    from ledger.doors.mcp.http import mount

    return mount(app, gate)
