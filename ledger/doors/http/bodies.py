"""Reading a request's fields."""

import json
from typing import Any

from starlette.requests import ClientDisconnect, Request

from ledger.domain.errors import Invalid
from ledger.doors.decoding import decode
from ledger.doors.http.problems import TooLarge
from ledger.engine.operation import MAX_OPERATION_BYTES, Operation, Write

KEY_HEADER = "Idempotency-Key"
KEY_FIELD = "idempotency_key"


async def read_body(request: Request) -> bytearray:
    """Stops as soon as the body is known to be too large."""
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body))
    except ClientDisconnect:
        raise Invalid("the body was cut short") from None
    return body


def _check_size(size: int) -> None:
    if size > MAX_OPERATION_BYTES:
        raise TooLarge("an operation is at most 16 MiB of JSON")


def decode_fields(body: bytearray) -> dict[str, Any]:
    try:
        fields = decode(body.decode(json.detect_encoding(body)))
    except UnicodeDecodeError as error:
        raise Invalid(f"the body is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise Invalid("the body should be a JSON object")
    return fields


def with_key(operation: type[Operation], fields: dict[str, Any], header: str | None) -> dict[str, Any]:
    """The fields, with the `Idempotency-Key` header among them. A read is safe to repeat, so it ignores one."""
    if header is None or not issubclass(operation, Write):
        return fields
    if KEY_FIELD not in operation.model_fields:
        raise Invalid(f"{operation.op} takes no {KEY_HEADER}", KEY_FIELD)
    # A header arrives as Latin-1, and its standard puts the key in quotes, which most clients leave out.
    key = header.encode("latin-1").decode(errors="surrogateescape")
    if len(key) > 1 and key[0] == key[-1] == '"':
        key = key[1:-1]
    if fields.get(KEY_FIELD) not in (None, key):
        raise Invalid(f"differs from the {KEY_HEADER} header", KEY_FIELD)
    return fields | {KEY_FIELD: key}
