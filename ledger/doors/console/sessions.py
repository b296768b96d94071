"""Who is signed in. A session is an encrypted cookie, so any server process can read it and none stores it."""

import hmac
import secrets
import threading
from base64 import urlsafe_b64encode
from typing import NamedTuple, Protocol

from cryptography.fernet import Fernet, InvalidToken
from starlette.requests import Request
from starlette.responses import Response

from ledger.domain.roles import Caller
from ledger.engine.engine import Engine
from ledger.log.schema import setting
from ledger.operations.rights.tokens import authenticate

COOKIE = "memory_ledger_console"
SESSION_SECONDS = 12 * 3600


class Gate(Protocol):
    """One way of signing in."""

    key: bytes
    takes_tokens: bool

    def admit(self, offered: str) -> str | None:
        """The credential that a session keeps, if what was offered is good."""

    def caller(self, credential: str) -> Caller | None:
        """Whom the credential stands for at this moment."""


class TokenGate:
    """A bearer token, checked again on every request, so that revoking it ends its sessions."""

    takes_tokens = True

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        with engine.database.reading() as sql:
            self.key = hmac.digest(bytes.fromhex(setting(sql, "secret") or ""), b"console session", "sha256")

    def admit(self, offered: str) -> str | None:
        return offered if self.caller(offered) else None

    def caller(self, credential: str) -> Caller | None:
        return authenticate(self._engine, credential)


class LinkGate:
    """A code that works once, for whoever started this process. Its session ends with the process."""

    takes_tokens = False

    def __init__(self, caller: Caller) -> None:
        self.key = secrets.token_bytes(32)
        self.code = secrets.token_urlsafe(32)
        self._caller = caller
        self._first_use = threading.Lock()

    def admit(self, offered: str) -> str | None:
        return "link" if same_secret(offered, self.code) and self._first_use.acquire(blocking=False) else None

    def caller(self, credential: str) -> Caller | None:
        return self._caller


def same_secret(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(), expected.encode())


class Session(NamedTuple):
    caller: Caller
    csrf: str


class Sessions:
    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self._seal = Fernet(urlsafe_b64encode(gate.key))

    def current(self, request: Request) -> Session | None:
        try:
            opened = self._seal.decrypt(request.cookies.get(COOKIE, "").encode(), ttl=SESSION_SECONDS)
        except InvalidToken:
            return None
        csrf, credential = opened.decode().split(" ", 1)
        caller = self.gate.caller(credential)
        return caller and Session(caller, csrf)

    def begin(self, request: Request, response: Response, credential: str) -> None:
        sealed = self._seal.encrypt(f"{secrets.token_urlsafe(24)} {credential}".encode())
        # Behind a proxy that ends TLS, only the browser's Origin may say that the page came over https.
        secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
        # Lax lets a link from a chat open signed in. No GET changes the ledger.
        response.set_cookie(COOKIE, sealed.decode(), path=_path(request), secure=secure, httponly=True, samesite="lax")

    def end(self, request: Request, response: Response) -> None:
        response.delete_cookie(COOKIE, path=_path(request), httponly=True, samesite="lax")


def _path(request: Request) -> str:
    return request.scope.get("root_path") or "/"
