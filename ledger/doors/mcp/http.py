"""MCP over streamable HTTP, behind the service's bearer tokens."""

import re
from contextlib import AbstractAsyncContextManager

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from ledger.domain.errors import Forbidden, Invalid
from ledger.domain.roles import Caller
from ledger.doors.http.bodies import checked_text, holding_body
from ledger.doors.http.gate import Gate
from ledger.doors.mcp.server import Context, build_server
from ledger.engine.operation import MAX_OPERATION_BYTES, Operation, Result
from ledger.operations.rights.bounds import Bounds

_LOOPBACK_ORIGIN = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?")
_PARAMETERS = ("scope", "run")
_CALLER = "memory_ledger.caller"


def _caller_of(context: Context) -> Caller:
    assert context.request is not None
    caller: Caller = context.request.scope[_CALLER]
    return caller


class _Endpoint:
    """Keeps no session, so every request shows its token, and any server of a ledger can answer."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._origins = {origin.lower().rstrip("/") for origin in gate.settings.allowed_origins}
        self.transport = StreamableHTTPSessionManager(
            build_server(self._perform, _caller_of, gate.settings.allow_erase),
            json_response=True,
            stateless=True,
            max_request_body_size=MAX_OPERATION_BYTES,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        gate, request = self._gate, Request(scope, receive)
        self._check_origin(request)
        async with gate.admitting(request) as bearer:
            # The protocol reports a tool's refusal with status 200, so an ended token has to be noticed first.
            await gate.check(request)
            caller = _bounds_in_address(request).apply(bearer.caller, gate.engine.pseudonyms)
            async with (
                gate.limits.slot(bearer.lineage, "write" if request.method == "POST" else "feed"),
                holding_body(request, gate.limits, bearer.lineage) as body,
            ):
                unread: list[Message] = [{"type": "http.request", "body": checked_text(body).encode()}]

                async def replay() -> Message:
                    return unread.pop() if unread else await receive()

                await self.transport.handle_request({**scope, _CALLER: caller}, replay, send)

    def _check_origin(self, request: Request) -> None:
        """`Host` proves nothing here: a page that rebinds its own name to this server sends a matching one."""
        for origin in request.headers.getlist("origin"):
            if origin.lower() not in self._origins and not _LOOPBACK_ORIGIN.fullmatch(origin):
                raise Forbidden("pages of this origin may not call MCP; see `serve --allow-origin`", "Origin")

    async def _perform(self, caller: Caller, operation: Operation) -> Result:
        return await self._gate.run(lambda: self._gate.engine.perform(caller, operation), writes=operation.writes)


def _bounds_in_address(request: Request) -> Bounds:
    given = request.query_params
    # A misspelt `scope` would otherwise leave the model the token's whole reach.
    if len(given.multi_items()) > len(given.keys() & set(_PARAMETERS)):
        raise Invalid(f"the address takes only the parameters {' and '.join(_PARAMETERS)}, each once")
    return Bounds.parse(**given)


def mount(app: Starlette, gate: Gate) -> AbstractAsyncContextManager[None]:
    """Add /mcp, which works while the app's lifespan holds the result open. The app's handlers answer its refusals."""
    endpoint = _Endpoint(gate)
    app.router.routes.append(Route("/mcp", endpoint, include_in_schema=False))
    return endpoint.transport.run()
