"""`GET /v1/feed`: a subscription as server-sent events. An idle feed holds no thread."""

import asyncio
import re
from collections.abc import AsyncIterator

from fastapi.sse import EventSourceResponse, format_sse_event
from starlette.requests import Request
from starlette.responses import Response

from ledger.api.async_ledger import AsyncLedger
from ledger.api.async_subscription import AsyncSubscription
from ledger.api.ledger import Ledger
from ledger.domain.errors import Invalid, LedgerError
from ledger.domain.roles import Caller
from ledger.doors.http.gate import Gate
from ledger.doors.http.metrics import Metrics
from ledger.doors.http.problems import refusal
from ledger.operations.audit.events import EventView

FEED_PATH = "/v1/feed"
# Keeps proxies from closing a quiet feed.
HEARTBEAT_SECONDS = 15.0
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_POSITION = re.compile(r"[0-9]{1,18}")


class Feeds:
    """A server's open feeds. Each read of the log checks rights again, so a feed ends with its token or role."""

    def __init__(self, gate: Gate, metrics: Metrics) -> None:
        self._gate = gate
        self._open: set[AsyncSubscription] = set()
        self._closing = False
        metrics.feeds.set_function(lambda: len(self._open))

    async def close(self) -> None:
        self._closing = True
        await asyncio.gather(*(feed.close() for feed in self._open))

    async def endpoint(self, request: Request) -> Response:
        async with self._gate.admitting(request) as bearer:
            after, source = _start(request)
            feed = self._subscribe(request, bearer.caller, after)
            try:
                # Before the headers are sent, a refusal can still have its status.
                async with self._gate.limits.slot(bearer.lineage, "feed"):
                    first = await feed.poll(0)
            except LedgerError as error:
                error.path = source if error.path in ("after", "min_position") else error.path
                raise self._gate.without_location(error) from None
        messages = () if request.method == "HEAD" else self._messages(request, feed, first)
        return EventSourceResponse(messages, headers=_HEADERS)

    def _subscribe(self, request: Request, caller: Caller, after: int) -> AsyncSubscription:
        given = request.query_params
        if unknown := given.keys() - {"scope", "after", "types", "actor"}:
            raise Invalid("is not a known field", min(unknown)[:200])
        if "scope" not in given:
            raise Invalid("is required", "scope")
        types = [name.strip() for names in given.getlist("types") for name in names.split(",")]
        ledger = AsyncLedger(Ledger(self._gate.engine, caller))
        return ledger.subscribe(given["scope"], after=after, types=types or None, actor=given.get("actor"))

    async def _messages(
        self, request: Request, feed: AsyncSubscription, events: list[EventView]
    ) -> AsyncIterator[bytes]:
        self._open.add(feed)
        try:
            async with self._gate.admitting(request) as bearer, self._gate.limits.slot(bearer.lineage, "feed"):
                while not (self._closing or feed.ended):
                    if events:
                        yield await asyncio.to_thread(_encode, events)
                    else:
                        yield format_sse_event(comment="waiting")
                    events = await feed.poll(HEARTBEAT_SECONDS)
                    # The engine does not know when a narrow token or a JWT ends.
                    await self._gate.bearer(request)
        except LedgerError as error:
            problem = refusal(self._gate.without_location(error))
            yield format_sse_event(event="problem", data_str=bytes(problem.body).decode())
        finally:
            self._open.discard(feed)


def _encode(events: list[EventView]) -> bytes:
    return b"".join(format_sse_event(id=str(event.position), data_str=event.model_dump_json()) for event in events)


def _start(request: Request) -> tuple[int, str]:
    """Return the position after which the feed begins, and the header or parameter that gave it."""
    source, after = "Last-Event-ID", request.headers.get("last-event-id")
    if not after:
        source, after = "after", request.query_params.get("after", "0")
    return parse_position(after, source), source


def parse_position(text: str, field: str) -> int:
    if not _POSITION.fullmatch(text):
        raise Invalid("should be a position: a whole number from 0", field)
    return int(text)
