"""Each request's metrics, access log line and server span. None holds an address, a body or a name."""

import logging
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import orjson
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.domain.times import stamp
from ledger.doors.http.batch import BATCH
from ledger.doors.http.gate import BEARER_KEY
from ledger.doors.http.metrics import Metrics
from ledger.doors.http.served import SERVED
from ledger.engine.telemetry import active_tracer, mark_failed

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

ACCESS_LOG = logging.getLogger("memory_ledger.access")
"""Logs one JSON object for each request, at the level INFO."""

_ROUTES = {"/v1/feed", "/mcp", "/checkpoint", "/healthz", "/metrics", "/openapi.json"}
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
# Probes would bury the traces that matter.
_UNTRACED = {"/healthz", "/metrics"}


def _route(scope: Scope) -> str:
    """Name the request's route in the service's own words, since a path may hold anything."""
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    if path in _ROUTES:
        return path
    if path.startswith("/v1/"):
        op = path.removeprefix("/v1/").lower()
        return f"/v1/{op}" if op in SERVED or op == BATCH else "/v1/unknown"
    return "/console" if path.startswith("/console") else "unknown"


class Observed:
    """ASGI middleware for one ledger's application."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        exchange = _Exchange(scope, send)
        try:
            if (tracer := active_tracer()) and exchange.route not in _UNTRACED:
                await self._traced(tracer, exchange, scope, receive)
            else:
                await self._app(scope, receive, exchange.send)
        finally:
            seconds = time.perf_counter() - exchange.started
            if exchange.method == "POST" and exchange.route.startswith(("/v1/", "/mcp")):
                self._metrics.answered(exchange.route.rpartition("/")[2], exchange.status, seconds)
            if ACCESS_LOG.isEnabledFor(logging.INFO):
                ACCESS_LOG.info(self._line(exchange, scope, seconds))

    async def _traced(self, tracer: "Tracer", exchange: "_Exchange", scope: Scope, receive: Receive) -> None:
        from opentelemetry import propagate, trace

        with tracer.start_as_current_span(
            f"{exchange.method} {exchange.route}",
            propagate.extract(Headers(scope=scope)),
            trace.SpanKind.SERVER,
            {"http.request.method": exchange.method, "http.route": exchange.mount + exchange.route},
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            exchange.trace_id = trace.format_trace_id(span.get_span_context().trace_id)
            try:
                await self._app(scope, receive, exchange.send)
            finally:
                span.set_attribute("http.response.status_code", exchange.status)
                if exchange.status >= 500:
                    mark_failed(span, str(exchange.status))

    def _line(self, exchange: "_Exchange", scope: Scope, seconds: float) -> str:
        bearer = scope.get(BEARER_KEY)
        line = {
            "time": stamp(datetime.now(UTC)),
            "ledger": exchange.mount.lstrip("/") or None,
            "method": exchange.method,
            "route": exchange.route,
            "status": exchange.status,
            "seconds": round(seconds, 6),
            "token": bearer and bearer.caller.token,
            "actor": bearer and bearer.actor,
            "trace_id": exchange.trace_id,
        }
        return orjson.dumps(line).decode()


class _Exchange:
    """One request. Its status stays 500 unless a response begins."""

    def __init__(self, scope: Scope, send: Send) -> None:
        self.started = time.perf_counter()
        self.method: str = scope["method"] if scope["method"] in _METHODS else "_OTHER"
        self.mount: str = scope.get("root_path", "")
        self.route = _route(scope)
        self.status = 500
        self.trace_id: str | None = None
        self._send = send

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
        await self._send(message)
