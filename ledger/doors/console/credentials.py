"""The credentials that open a session: a bearer token, a single sign-on, or the local console's one-time code."""

import hmac
import secrets
import threading
from typing import Any, Protocol

from ledger.domain.errors import LedgerError
from ledger.domain.roles import Caller
from ledger.doors.console.guards import same_secret
from ledger.doors.http.sign_on import SignOn
from ledger.engine.engine import Engine
from ledger.log.schema import setting
from ledger.operations.rights.tokens import authenticate


class Credentials(Protocol):
    """What a console accepts as proof of who is calling."""

    key: bytes
    """Encrypts the cookies."""
    takes_tokens: bool
    sign_on: SignOn | None

    def admit(self, offered: str) -> str | None:
        """Return the credential for a session to keep, if the token or code is good."""

    def caller(self, credential: Any) -> Caller | None:
        """Return the caller that the credential stands for at this moment."""


def derived_key(engine: Engine, purpose: str) -> bytes:
    """Derive a key from the ledger's secret, so that every process on the ledger has the same one."""
    with engine.database.reading() as sql:
        return hmac.digest(bytes.fromhex(setting(sql, "secret") or ""), purpose.encode(), "sha256")


class TokenCredentials:
    """Takes a bearer token or a provider's ID token, and checks it again on every request."""

    takes_tokens = True

    def __init__(self, engine: Engine, sign_on: SignOn | None) -> None:
        self._engine = engine
        self.key = derived_key(engine, "console session")
        self.sign_on = sign_on

    def admit(self, offered: str) -> str | None:
        return offered if self.caller(offered) else None

    def caller(self, credential: Any) -> Caller | None:
        if isinstance(credential, str):
            return authenticate(self._engine, credential)
        try:
            return Caller(self.sign_on.verify_id_token(credential["id_token"]).account) if self.sign_on else None
        except LedgerError:
            return None


class LinkCredentials:
    """Takes a code that works once, for whoever started this process. Its session ends with the process."""

    takes_tokens = False
    sign_on: SignOn | None = None

    def __init__(self, caller: Caller) -> None:
        self.key = secrets.token_bytes(32)
        self.code = secrets.token_urlsafe(32)
        self._caller = caller
        self._first_use = threading.Lock()

    def admit(self, offered: str) -> str | None:
        return "link" if same_secret(offered, self.code) and self._first_use.acquire(blocking=False) else None

    def caller(self, credential: Any) -> Caller | None:
        return self._caller
