"""Sessions. Each is an encrypted cookie that any server process can read. The ledger lists those that signed out."""

import hashlib
import hmac
import secrets
import time
from base64 import urlsafe_b64encode
from typing import Any, NamedTuple

import orjson
from cryptography.fernet import Fernet, InvalidToken
from starlette.requests import Request
from starlette.responses import Response

from ledger.domain.roles import Caller
from ledger.doors.console.credentials import Credentials
from ledger.doors.console.guards import is_https
from ledger.log.database import Database
from ledger.log.schema import drop_setting, put_setting, setting, settings_under

COOKIE = "memory_ledger_console"
SESSION_SECONDS = 12 * 3600
_SIGNED_OUT = "signed_out:"


class SealedCookie:
    """A JSON value that the browser keeps for a limited time, and can neither read nor change."""

    def __init__(self, key: bytes, name: str, seconds: int) -> None:
        self._seal = Fernet(urlsafe_b64encode(hmac.digest(key, name.encode(), "sha256")))
        self._name = name
        self._seconds = seconds

    def read(self, request: Request) -> Any:
        """Return the value, or None if the cookie is absent, altered or too old."""
        try:
            return orjson.loads(self._seal.decrypt(request.cookies.get(self._name, "").encode(), ttl=self._seconds))
        except InvalidToken:
            return None

    def write(self, request: Request, response: Response, value: Any) -> None:
        sealed = self._seal.encrypt(orjson.dumps(value)).decode()
        # Lax lets a link from a chat, or the return from a sign-on provider, arrive with the cookie.
        response.set_cookie(
            self._name, sealed, path=_path(request), secure=is_https(request), httponly=True, samesite="lax"
        )

    def delete(self, request: Request, response: Response) -> None:
        response.delete_cookie(self._name, path=_path(request), httponly=True, samesite="lax")


def _path(request: Request) -> str:
    return request.scope.get("root_path") or "/"


class Session(NamedTuple):
    caller: Caller
    csrf: str


def _signed_out_setting(csrf: str) -> str:
    return _SIGNED_OUT + hashlib.sha256(csrf.encode()).hexdigest()


class Sessions:
    def __init__(self, database: Database, credentials: Credentials) -> None:
        self.credentials = credentials
        self._database = database
        self._cookie = SealedCookie(credentials.key, COOKIE, SESSION_SECONDS)

    def current(self, request: Request) -> Session | None:
        if (held := self._cookie.read(request)) is None:
            return None
        csrf, credential = held
        with self._database.reading() as sql:
            if setting(sql, _signed_out_setting(csrf)):
                return None
        caller = self.credentials.caller(credential)
        return caller and Session(caller, csrf)

    def was_signed_on(self, request: Request) -> bool:
        held = self._cookie.read(request)
        return self.credentials.sign_on is not None and held is not None and not isinstance(held[1], str)

    def begin(self, request: Request, response: Response, credential: Any) -> None:
        """Start a session. One that the browser already had ends, since nobody could sign out of it afterwards."""
        self._revoke(request)
        self._cookie.write(request, response, [secrets.token_urlsafe(24), credential])

    def end(self, request: Request, response: Response) -> None:
        self._cookie.delete(request, response)
        self._revoke(request)

    def _revoke(self, request: Request) -> None:
        """Make every copy of the request's cookie useless, and drop the entries of cookies that have expired."""
        if (held := self._cookie.read(request)) is None or self._database.is_replica:
            return
        now = int(time.time())
        with self._database.writing() as sql:
            for name, expires in settings_under(sql, _SIGNED_OUT).items():
                if int(expires) < now:
                    drop_setting(sql, _SIGNED_OUT + name)
            put_setting(sql, _signed_out_setting(held[0]), str(now + SESSION_SECONDS))
