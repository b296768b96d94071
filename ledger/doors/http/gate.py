"""The way from the event loop to the engine: who is calling, and on which thread the call runs."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.requests import Request

from ledger.domain.errors import LedgerError, Unavailable
from ledger.domain.roles import Caller
from ledger.doors.http.problems import Unauthenticated
from ledger.log.database import MAX_IDLE_READERS
from ledger.operations.engine import Engine
from ledger.operations.tokens import authenticate

T = TypeVar("T")

# As many writes as this can share one commit.
_WRITERS = 64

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

    async def run(self, work: Callable[[], T], *, writes: bool = False) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._writers if writes else self._readers, work)
        except Unavailable as error:
            _log.warning("%s", error)
            raise self.without_location(error) from None

    async def run_as(self, token: str, work: Callable[[Caller], T], *, writes: bool = False) -> T:
        return await self.run(lambda: work(self._caller(token)), writes=writes)

    async def admit(self, token: str) -> None:
        """Refuses a stranger before their body is read."""
        await self.run(lambda: self._caller(token))

    def without_location(self, error: LedgerError) -> LedgerError:
        """Where the database is, is the operator's business."""
        if not isinstance(error, Unavailable):
            return error
        cause, located, rest = error.message.partition(self.engine.database.location)
        return Unavailable(f"{cause}the database{rest.partition(':')[0]}", error.path) if located else error

    def close(self) -> None:
        """Waits for the calls under way."""
        self._writers.shutdown()
        self._readers.shutdown()

    def _caller(self, token: str) -> Caller:
        if caller := authenticate(self.engine, token):
            return caller
        raise Unauthenticated("this token is unknown, expired or revoked")
