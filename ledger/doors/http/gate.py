"""Authenticates each request, and runs its call on a worker thread."""

import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from datetime import datetime
from typing import TypeVar

from starlette.requests import Request

from ledger.api.headers import bounds_in
from ledger.domain.errors import Forbidden, Invalid, LedgerError, Unavailable
from ledger.doors.http.limits import Limits
from ledger.doors.http.problems import Unauthenticated
from ledger.doors.http.settings import Settings
from ledger.engine.awaiting import in_thread
from ledger.engine.engine import Engine
from ledger.log import reading
from ledger.operations.rights.tokens import Bearer, digest, identify

T = TypeVar("T")

BEARER_KEY = "memory_ledger.bearer"
"""Where a request's ASGI scope holds its bearer, once identified."""

_READERS = 8
# As many writes as this can share one commit.
_WRITERS = 64
_KNOWN_TOKENS = 10_000
# The engine cannot judge a JWT, so its signature is checked again this often, in case its key was withdrawn.
_JWT_TRUST_SECONDS = 60.0

_log = logging.getLogger(__name__)


def _bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("send the header `Authorization: Bearer TOKEN`; `memory-ledger token create` makes one")
    return token.strip()


class Gate:
    """Reads, writes and callers not yet known each have threads of their own, so that none holds up another."""

    def __init__(self, engine: Engine, settings: Settings) -> None:
        self.engine = engine
        self.settings = settings
        self.limits = Limits(settings.rate_limit)
        self._readers = ThreadPoolExecutor(_READERS, "ledger-read")
        self._writers = ThreadPoolExecutor(_WRITERS, "ledger-write")
        self._anonymous = ThreadPoolExecutor(4, "ledger-anonymous")
        self._known: dict[str, tuple[Bearer, float]] = {}

    async def run(self, work: Callable[[], T], *, writes: bool = False) -> T:
        return await self._run(work, self._writers if writes else self._readers)

    async def run_for_anyone(self, work: Callable[[], T]) -> T:
        """Run work that needs no token."""
        return await self._run(work, self._anonymous)

    async def _run(self, work: Callable[[], T], threads: ThreadPoolExecutor) -> T:
        try:
            return await in_thread(work, threads)
        except Unavailable as error:
            _log.warning("%s", error)
            raise self.without_location(error) from None

    @asynccontextmanager
    async def admitting(self, request: Request) -> AsyncIterator[Bearer]:
        """Identify the request's token, count the request and apply its headers' bounds, before the body is read."""
        request.scope[BEARER_KEY] = bearer = await self.bearer(request)
        self.limits.count_request(bearer.lineage)
        try:
            if bounds := bounds_in(request.headers):
                bearer = bearer._replace(caller=bounds.apply(bearer.caller, self.engine.pseudonyms))
            yield bearer
        except (Forbidden, Invalid):
            # Whatever else is wrong with the call, a token that has ended is the cause to give.
            await self.check(request)
            raise

    async def bearer(self, request: Request) -> Bearer:
        """Identify the token, from memory if possible. The engine checks for a revoke in each call's transaction."""
        bearer, trusted_until = self._known.get(digest(_bearer_token(request)), (None, 0))
        if bearer is None or time.monotonic() > trusted_until or bearer.has_expired(self.engine.services.clock()):
            return await self.check(request)
        return bearer

    async def check(self, request: Request) -> Bearer:
        """Identify the token afresh."""
        token = _bearer_token(request)
        key = digest(token)
        threads = self._readers if key in self._known else self._anonymous
        try:
            bearer = await self._run(lambda: identify(self.engine, token, self._verify_jwt), threads)
        except Forbidden as refusal:
            self._known.pop(key, None)
            raise Unauthenticated(refusal.message) from None
        if len(self._known) >= _KNOWN_TOKENS:
            del self._known[next(iter(self._known))]
        self._known[key] = bearer, time.monotonic() + _JWT_TRUST_SECONDS if bearer.signed_on else float("inf")
        return bearer

    def _verify_jwt(self, token: str) -> tuple[str, datetime]:
        if self.settings.sign_on is None:
            raise Forbidden("this server takes no JWTs as bearer tokens")
        return self.settings.sign_on.verify_bearer(token)[:2]

    async def position(self) -> int:
        def head() -> int:
            with self.engine.database.reading() as sql:
                return reading.head(sql)

        return await self.run_for_anyone(head)

    def without_location(self, error: LedgerError) -> LedgerError:
        """Remove the database's location, which only the operator should learn."""
        if not isinstance(error, Unavailable):
            return error
        cause, located, rest = error.message.partition(self.engine.database.location)
        # What follows a colon may quote the driver, which names hosts and files.
        state = rest.partition(":")[0] or " cannot be used just now; the server's log has the cause"
        return Unavailable(f"{cause}the database{state}", error.path) if located else error

    def close(self) -> None:
        """Wait for the calls under way."""
        for threads in (self._writers, self._readers, self._anonymous):
            threads.shutdown()
