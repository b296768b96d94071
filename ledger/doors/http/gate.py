"""The way from the event loop to the engine: who is calling, and on which thread the call runs."""

import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

from starlette.requests import Request

from ledger.domain.errors import Forbidden, Invalid, LedgerError, Unavailable
from ledger.domain.roles import Caller
from ledger.doors.http.problems import Unauthenticated
from ledger.engine.awaiting import in_thread
from ledger.engine.engine import Engine
from ledger.log import reading
from ledger.log.database import MAX_IDLE_READERS
from ledger.operations.rights.tokens import authenticate, digest

T = TypeVar("T")

# As many writes as this can share one commit.
_WRITERS = 64
_KNOWN_TOKENS = 10_000

_log = logging.getLogger(__name__)


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("send the header `Authorization: Bearer TOKEN`; `memory-ledger token create` makes one")
    return token.strip()


class Gate:
    """Reads have threads of their own, so that writes which wait for the lock never hold them up."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._readers = ThreadPoolExecutor(MAX_IDLE_READERS, "ledger-read")
        self._writers = ThreadPoolExecutor(_WRITERS, "ledger-write")
        self._known: dict[str, Caller] = {}

    async def run(self, work: Callable[[], T], *, writes: bool = False) -> T:
        try:
            return await in_thread(work, self._writers if writes else self._readers)
        except Unavailable as error:
            _log.warning("%s", error)
            raise self.without_location(error) from None

    @asynccontextmanager
    async def admitting(self, request: Request) -> AsyncIterator[Caller]:
        """Whom the request's token stands for. A stranger is refused before their body is read.

        The engine judges the token again in each call's own transaction, so remembering it here lets no revoked one in.
        """
        token = bearer_token(request)
        caller = self._known.get(digest(token)) or await self.check(token)
        try:
            yield caller
        except (Forbidden, Invalid):
            # Whatever else is wrong with the call, a token that has ended is the cause to give.
            await self.check(token)
            raise

    async def check(self, token: str) -> Caller:
        """Asks the ledger whom the token stands for now."""
        caller = await self.run(lambda: authenticate(self.engine, token))
        if caller is None:
            self._known.pop(digest(token), None)
            raise Unauthenticated("this token is unknown, expired or revoked")
        if len(self._known) >= _KNOWN_TOKENS:
            self._known.clear()
        self._known[digest(token)] = caller
        return caller

    async def position(self) -> int:
        def head() -> int:
            with self.engine.database.reading() as sql:
                return reading.head(sql)

        return await self.run(head)

    def without_location(self, error: LedgerError) -> LedgerError:
        """Where the database is, is the operator's business."""
        if not isinstance(error, Unavailable):
            return error
        cause, located, rest = error.message.partition(self.engine.database.location)
        # What follows a colon may quote the driver, which names hosts and files.
        state = rest.partition(":")[0] or " cannot be used just now; the server's log has the cause"
        return Unavailable(f"{cause}the database{state}", error.path) if located else error

    def close(self) -> None:
        """Waits for the calls under way."""
        self._writers.shutdown()
        self._readers.shutdown()
