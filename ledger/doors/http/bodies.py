"""Reading a request's body, in bounded time and memory."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from weakref import WeakKeyDictionary

from starlette.requests import Request

from ledger.domain.errors import Invalid, Unavailable
from ledger.doors.http import limits
from ledger.doors.http.problems import Stalled, TooLarge
from ledger.engine.operation import MAX_OPERATION_BYTES, Operation, Write
from ledger.maintenance.decoding import decode

KEY_HEADER = "Idempotency-Key"
KEY_FIELD = "idempotency_key"

STALL_SECONDS = 10.0
LARGE_BYTES = 2**20
LARGE_AT_ONCE = 4
# Three bytes of JSON can become an object of 70, so bytes alone do not bound memory.
MAX_VALUES = 1_000_000
# Matches up to one too many commas, colons and opening brackets outside strings. It never backtracks.
_TOO_MANY_VALUES = re.compile(rf'(?:(?:[^",:\[{{]++|"(?:[^"\\]++|\\.)*+")*+[,:\[{{]){{{MAX_VALUES + 1}}}+', re.DOTALL)

# All the ledgers of a server share its memory, and so these slots.
_large_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


@asynccontextmanager
async def holding_body(request: Request, token_limits: limits.Limits, lineage: Sequence[str]) -> AsyncIterator[bytes]:
    """Read the body. A large one first queues for a slot, which it keeps until the block ends."""
    declared = int(request.headers.get("content-length", 0))
    async with AsyncExitStack() as slots:
        body, more, has_slot = bytearray(), True, False
        while True:
            if (size := max(declared, len(body))) > MAX_OPERATION_BYTES:
                raise TooLarge("an operation is at most 16 MiB of JSON")
            if size > LARGE_BYTES and not has_slot:
                await slots.enter_async_context(token_limits.slot(lineage, "large body"))
                slots.callback((await _take_server_slot()).release)
                has_slot = True
            if not more:
                break
            chunk, more = await _next_chunk(request)
            body += chunk
        whole = bytes(body)
        del body
        yield whole


async def _take_server_slot() -> asyncio.Semaphore:
    slots = _large_slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(LARGE_AT_ONCE))
    if not await limits.acquire(slots, limits.QUEUE_SECONDS):
        raise Unavailable("the server is busy with other large requests")
    return slots


async def _next_chunk(request: Request) -> tuple[bytes, bool]:
    """Return the next part of the body, and whether more follows."""
    try:
        async with asyncio.timeout(STALL_SECONDS):
            message = await request.receive()
    except TimeoutError:
        raise Stalled(f"no more of the body arrived for {STALL_SECONDS:g} seconds") from None
    if message["type"] == "http.disconnect":
        raise Invalid("the body was cut short")
    return message.get("body", b""), message.get("more_body", False)


def checked_text(body: bytes) -> str:
    """Return the body as text that is safe to parse."""
    try:
        text = body.decode(json.detect_encoding(body))
    except UnicodeDecodeError as error:
        raise Invalid(f"the body is not JSON: {error}") from None
    if len(text) > MAX_VALUES and sum(map(text.count, ",:[{")) > MAX_VALUES and _TOO_MANY_VALUES.match(text):
        raise TooLarge(f"a request holds at most {MAX_VALUES:,} JSON keys and values; split it")
    return text


def decode_fields(body: bytes) -> dict[str, Any]:
    fields = decode(checked_text(body))
    if not isinstance(fields, dict):
        raise Invalid("the body should be a JSON object")
    return fields


def with_key(operation: type[Operation], fields: dict[str, Any], header: str | None) -> dict[str, Any]:
    """Add the `Idempotency-Key` header to the fields. A read is safe to repeat, so a read ignores the header."""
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
