"""`GET /v1/feed`: the log as server-sent events. A feed that waits holds no thread and no connection to storage."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, NamedTuple

from fastapi.sse import EventSourceResponse, format_sse_event
from starlette.requests import Request
from starlette.responses import Response

from ledger.domain.errors import Invalid, LedgerError, Unavailable
from ledger.domain.roles import Caller
from ledger.doors.http.gate import Gate
from ledger.doors.http.metrics import Metrics
from ledger.doors.http.problems import refusal
from ledger.operations.events import Log

_POLL_SECONDS = 0.025
# Keeps proxies from closing a quiet feed, and ends one whose token has expired.
HEARTBEAT_SECONDS = 15.0
# However many feeds wake at once, the other reading threads stay free for calls.
_READING_AT_ONCE = 2
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_POSITION = re.compile(r"[0-9]{1,18}")


class _Stretch(NamedTuple):
    messages: bytes
    through: int
    """The position up to which the log has been read."""


class Feeds:
    """A server's open feeds. One task watches the end of the log for them all, whichever process writes."""

    def __init__(self, gate: Gate, metrics: Metrics) -> None:
        self._gate = gate
        self._open = 0
        self._closing = False
        self._head = 0
        self._moved = asyncio.Event()
        self._watcher: asyncio.Task[None] | None = None
        self._turns = asyncio.Semaphore(_READING_AT_ONCE)
        metrics.feeds.set_function(lambda: self._open)

    def close(self) -> None:
        self._closing = True
        self._wake()

    async def endpoint(self, request: Request) -> Response:
        async with self._gate.admitting(request):
            query, source = _query(request)
        try:
            first = await self._read(request, query.model_copy(update={"min_position": query.after}))
        except (Invalid, Unavailable) as error:
            raise type(error)(error.message, source if error.path == "min_position" else error.path) from None
        messages = () if request.method == "HEAD" else self._messages(request, query, first)
        return EventSourceResponse(messages, headers=_HEADERS)

    async def _messages(self, request: Request, query: Log, stretch: _Stretch) -> AsyncIterator[bytes]:
        self._open += 1
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        now = asyncio.get_running_loop().time
        due = now()
        try:
            while not self._closing:
                if stretch.messages or now() >= due:
                    yield stretch.messages or format_sse_event(comment="waiting")
                    due = now() + HEARTBEAT_SECONDS
                await self._wait_past(stretch.through, due)
                stretch = await self._read(request, query.model_copy(update={"after": stretch.through}))
        except LedgerError as error:
            yield format_sse_event(event="problem", data_str=bytes(refusal(error).body).decode())
        finally:
            self._open -= 1

    async def _read(self, request: Request, query: Log) -> _Stretch:
        """Each page is a call of its own, so a feed ends with its token or its role."""

        def read(caller: Caller) -> _Stretch:
            page: Any = self._gate.engine.perform(caller, query)
            messages = (
                format_sse_event(id=str(event.position), data_str=event.model_dump_json()) for event in page.items
            )
            return _Stretch(b"".join(messages), page.items[-1].position if page.next_cursor else page.position)

        async with self._turns, self._gate.admitting(request) as caller:
            return await self._gate.run(lambda: read(caller))

    async def _wait_past(self, position: int, deadline: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                while self._head <= position and not self._closing:
                    await self._moved.wait()

    async def _watch(self) -> None:
        while self._open and not self._closing:
            try:
                head = await self._gate.position()
            except Unavailable:
                # Each feed learns of it at its next heartbeat.
                await asyncio.sleep(1)
                continue
            if head != self._head:
                self._head = head
                self._wake()
            await asyncio.sleep(_POLL_SECONDS)

    def _wake(self) -> None:
        self._moved.set()
        self._moved = asyncio.Event()


def _query(request: Request) -> tuple[Log, str]:
    """What the feed asks of the log, and the name under which its starting position came."""
    given = request.query_params
    if unknown := given.keys() - {"scope", "after", "types"}:
        raise Invalid("is not a known field", min(unknown)[:200])
    source, after = "Last-Event-ID", request.headers.get("last-event-id")
    if not after:
        source, after = "after", given.get("after", "0")
    if not _POSITION.fullmatch(after):
        raise Invalid("should be a position: a whole number from 0", source)
    types = [name.strip() for names in given.getlist("types") for name in names.split(",")]
    return Log.parse({"scope": given.get("scope"), "after": int(after), "types": types or None}), source
