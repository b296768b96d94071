"""`POST /v1/{op}`: the catalogue, one request to a call."""

import time
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response

from ledger.domain.errors import Invalid, LedgerError
from ledger.domain.roles import Caller
from ledger.doors.http.batch import BATCH, apply_batch
from ledger.doors.http.bodies import KEY_HEADER, decode_fields, read_body, with_key
from ledger.doors.http.gate import Gate, bearer_token
from ledger.doors.http.metrics import Metrics
from ledger.doors.http.problems import refusal
from ledger.operations.base import Write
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
    token = bearer_token(request)
    await gate.admit(token)
    body = await read_body(request)
    key = request.headers.get(KEY_HEADER)
    if op == BATCH:
        if key is not None:
            raise Invalid(f"{BATCH} takes no {KEY_HEADER}; give each of its requests a key", "idempotency_key")
        return await gate.run_as(token, lambda caller: apply_batch(gate, caller, decode_fields(body)), writes=True)
    operation = named(op)

    def perform(caller: Caller) -> str:
        fields = with_key(operation, decode_fields(body), key)
        return gate.engine.perform(caller, operation.parse(fields)).model_dump_json()

    return await gate.run_as(token, perform, writes=issubclass(operation, Write))
