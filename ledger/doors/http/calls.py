"""`POST /v1/{op}`: the catalogue, one request to a call."""

import time
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response

from ledger.domain.errors import LedgerError
from ledger.doors.http.batch import BATCH, apply_batch
from ledger.doors.http.bodies import KEY_HEADER, decode_fields, read_body, with_key
from ledger.doors.http.gate import Gate, bearer_token
from ledger.doors.http.metrics import Metrics
from ledger.doors.http.problems import refusal
from ledger.engine.operation import Write
from ledger.operations.catalogue import OPERATIONS, named

_JSON = "application/json"


def endpoint(gate: Gate, metrics: Metrics) -> Callable[[Request], Awaitable[Response]]:
    async def call(request: Request) -> Response:
        started, status = time.perf_counter(), 500
        op = request.path_params["op"].lower()
        try:
            try:
                response = Response(await _answer(gate, op, request), media_type=_JSON)
            except LedgerError as error:
                response = refusal(error)
            status = response.status_code
            return response
        finally:
            label = op if op in OPERATIONS or op == BATCH else "unknown"
            metrics.answered(label, status, time.perf_counter() - started)

    return call


async def _answer(gate: Gate, op: str, request: Request) -> str:
    async with gate.admitting(request) as caller:
        operation = None if op == BATCH else named(op)
        if operation is None:
            # A batch reports its refusals with status 200, so an ended token has to be noticed first.
            await gate.check(bearer_token(request))
        body = await read_body(request)
        key = request.headers.get(KEY_HEADER)

        def perform() -> str:
            fields = decode_fields(body)
            if operation is None:
                return apply_batch(gate, caller, fields, key)
            return gate.engine.perform(caller, operation.parse(with_key(operation, fields, key))).model_dump_json()

        return await gate.run(perform, writes=operation is None or issubclass(operation, Write))
