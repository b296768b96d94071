"""MCP over streamable HTTP, behind the service's bearer tokens."""

from contextlib import AbstractAsyncContextManager

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ledger.domain.errors import Forbidden, Invalid
from ledger.domain.roles import Caller
from ledger.doors.http.gate import Gate, bearer_token
from ledger.doors.mcp.server import Context, build_server
from ledger.engine.callers import confined_to
from ledger.engine.operation import MAX_OPERATION_BYTES, Operation, Result

_CALLER = "ledger.caller"


def _caller_of(context: Context) -> Caller:
    assert context.request is not None
    caller: Caller = context.request.scope[_CALLER]
    return caller


class _Endpoint:
    """It keeps no session, so every request shows its token, and any process of a service can answer it."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self.transport = StreamableHTTPSessionManager(
            build_server(self._perform, _caller_of),
            json_response=True,
            stateless=True,
            max_request_body_size=MAX_OPERATION_BYTES,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        caller = await self._gate.check(bearer_token(request))
        # A misspelt `scope` would otherwise leave the model the token's whole reach.
        if [name for name, _ in request.query_params.multi_items()] not in ([], ["scope"]):
            raise Invalid("the address takes one parameter, `scope`, once")
        caller = self._narrowed(caller, request.query_params.get("scope"))
        await self.transport.handle_request({**scope, _CALLER: caller}, receive, send)

    async def _perform(self, caller: Caller, operation: Operation) -> Result:
        return await self._gate.run(lambda: self._gate.engine.perform(caller, operation), writes=operation.writes)

    def _narrowed(self, caller: Caller, scope: str | None) -> Caller:
        """The address may name the token's scope, or one below it."""
        if scope is None:
            return caller
        narrowed = confined_to(caller, scope)
        pseudonym = self._gate.engine.pseudonyms.scope
        reach = caller.within if caller.within.startswith("/") else pseudonym(caller.within)
        if not pseudonym(narrowed.within).startswith(reach):
            raise Forbidden(f"this token does not reach {narrowed.within!r}", "scope")
        return narrowed


def mount(app: Starlette, gate: Gate) -> AbstractAsyncContextManager[None]:
    """Adds /mcp, which works while the app's lifespan holds the result open. The app answers for what it raises."""
    endpoint = _Endpoint(gate)
    app.router.routes.append(Route("/mcp", endpoint, include_in_schema=False))
    return endpoint.transport.run()
