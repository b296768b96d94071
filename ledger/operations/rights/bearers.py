"""Working out whom a bearer token stands for."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from ledger.domain.errors import Forbidden
from ledger.domain.roles import Caller
from ledger.engine.engine import Engine
from ledger.operations.rights.tokens import authenticate, digest

__all__ = ["Bearer", "digest", "identify"]


class Bearer(NamedTuple):
    """A token that has been identified."""

    caller: Caller
    parent: str
    """The stored token or JWT that this token is, or was narrowed from."""
    lineage: tuple[str, ...]
    """An opaque key for the parent, followed by one for the first narrow token that led here."""
    expires: datetime | None = None
    """The end of a narrow token or a JWT. The engine knows a stored token's."""

    @property
    def signed_on(self) -> bool:
        return self.caller.token is None

    def has_expired(self, now: datetime) -> bool:
        return self.expires is not None and self.expires <= now


def identify(engine: Engine, token: str, signed_on: Callable[[str], Bearer | None]) -> Bearer:
    """Return the token's bearer at this moment, or raise Forbidden. `signed_on` identifies a JWT."""
    caller = authenticate(engine, token)
    bearer = Bearer(caller, token, (digest(token),)) if caller else signed_on(token)
    if bearer is None or bearer.has_expired(engine.services.clock()):
        raise Forbidden("this token is unknown, expired or revoked")
    return bearer
