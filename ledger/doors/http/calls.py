"""`POST /v1/{op}`: one operation to a request."""

import asyncio
from contextlib import suppress

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from ledger.doors.http.batch import BATCH, apply_batch
from ledger.doors.http.bodies import KEY_HEADER, decode_fields, holding_body, with_key
from ledger.doors.http.gate import Gate
from ledger.doors.http.served import served
from ledger.engine.operation import Operation, Write
from ledger.operations.rights.token_operations import NarrowToken
from ledger.operations.rights.tokens import Bearer

UNREAD_SECONDS = 30.0
_PIECE_BYTES = 2**18


class Calls:
    """An ASGI endpoint. A call keeps its token's slot until the reply has left, so unread replies cannot pile up."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        gate, request = self._gate, Request(scope, receive)
        op, key = request.path_params["op"].lower(), request.headers.get(KEY_HEADER)
        async with gate.admitting(request) as bearer:
            operation = None if op == BATCH else served(op)
            if operation is None:
                # A batch reports its refusals with status 200, so an ended token has to be noticed first.
                await gate.check(request)
            writes = operation is None or issubclass(operation, Write)
            async with gate.limits.slot(bearer.lineage, "write" if writes else "read"):
                async with holding_body(request, gate.limits, bearer.lineage) as body:
                    reply = await gate.run(lambda: self._perform(bearer, operation, body, key).encode(), writes=writes)
                body = b""
                await _send_reply(send, reply)

    def _perform(self, bearer: Bearer, operation: type[Operation] | None, body: bytes, key: str | None) -> str:
        fields = decode_fields(body)
        if operation is None:
            return apply_batch(self._gate, bearer.caller, fields, key)
        parsed = operation.parse(with_key(operation, fields, key))
        if isinstance(parsed, NarrowToken):
            parsed = parsed.presented_by(bearer)
        return self._gate.engine.perform(bearer.caller, parsed).model_dump_json()


async def _send_reply(send: Send, reply: bytes) -> None:
    """Send a piece at a time, and give up on a client that stops reading."""
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
    with suppress(TimeoutError):
        async with asyncio.timeout(UNREAD_SECONDS) as patience:
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            for end in range(_PIECE_BYTES, len(reply) + _PIECE_BYTES, _PIECE_BYTES):
                more = end < len(reply)
                await send({"type": "http.response.body", "body": reply[end - _PIECE_BYTES : end], "more_body": more})
                if more:
                    patience.reschedule(asyncio.get_running_loop().time() + UNREAD_SECONDS)
