"""`POST /v1/{op}`: one operation to a request."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response

from ledger.doors.http.batch import BATCH, apply_batch
from ledger.doors.http.bodies import KEY_HEADER, decode_fields, holding_body, with_key
from ledger.doors.http.gate import Gate
from ledger.doors.http.served import served
from ledger.engine.operation import Write
from ledger.operations.rights.token_operations import NarrowToken


def endpoint(gate: Gate) -> Callable[[Request], Awaitable[Response]]:
    async def call(request: Request) -> Response:
        return Response(await _answer(gate, request.path_params["op"].lower(), request), media_type="application/json")

    return call


async def _answer(gate: Gate, op: str, request: Request) -> str:
    async with gate.admitting(request) as bearer:
        operation = None if op == BATCH else served(op)
        if operation is None:
            # A batch reports its refusals with status 200, so an ended token has to be noticed first.
            await gate.check(request)
        writes = operation is None or issubclass(operation, Write)
        key = request.headers.get(KEY_HEADER)

        def perform() -> str:
            fields = decode_fields(body)
            if operation is None:
                return apply_batch(gate, bearer.caller, fields, key)
            parsed = operation.parse(with_key(operation, fields, key))
            if isinstance(parsed, NarrowToken):
                parsed = parsed.presented_by(bearer)
            return gate.engine.perform(bearer.caller, parsed).model_dump_json()

        async with (
            gate.limits.slot(bearer.lineage, "write" if writes else "read"),
            holding_body(request, gate.limits, bearer.lineage) as body,
        ):
            return await gate.run(perform, writes=writes)
