"""Bearer tokens. They are not in the catalogue: only whoever opens the database makes, lists or revokes one."""

import hashlib
import re
import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import Field, PlainValidator

from ledger.domain.decision import Decision, present
from ledger.domain.errors import Invalid, NotFound
from ledger.domain.events.rights import TokenIssued, TokenRevoked
from ledger.domain.fields import AnyText, Count
from ledger.domain.roles import OWNER, Caller
from ledger.domain.scopes import ROOT
from ledger.domain.times import has_expired, instant, stamp
from ledger.engine.call import Call
from ledger.engine.engine import Engine
from ledger.engine.erasure import purges
from ledger.engine.operation import Model, Read, Result, Write
from ledger.operations.rights.grants import AccountWrite
from projections.names import ACCOUNTS, SCOPES

# The prefix lets a secret scanner recognise one.
_PREFIX = "mlt_"
TOKEN_FORM = re.compile(rf"{_PREFIX}[0-9a-f]{{64}}")

_SPAN = re.compile(r"([0-9]{1,6}) ?([smhdw])", re.IGNORECASE)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

_TOKENS = f"""SELECT t.stream, a.name, coalesce(s.path, t.scope), t.issued, t.expires
    FROM tokens t JOIN {ACCOUNTS} a ON a.account = t.account LEFT JOIN {SCOPES} s ON s.scope = t.scope"""


def digest(token: str) -> str:
    """A token is 256 random bits, so a plain hash is as hard to reverse as a slow one."""
    return hashlib.sha256(token.encode()).hexdigest()


def _span_or_time(value: Any) -> timedelta | datetime:
    if isinstance(value, timedelta):
        return value
    text = value.isoformat() if isinstance(value, datetime) else str(value).strip()
    if span := _SPAN.fullmatch(text):
        return timedelta(**{_UNITS[span[2].lower()]: int(span[1])})
    try:
        instant(text)
        return datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValueError(
            "should be a span such as 90m, 12h or 30d, or a time with its offset, such as 2030-01-01T00:00:00Z"
        ) from None


class TokenView(Model):
    id: int = Field(description="The position at which it was issued.")
    account: str
    scope: str = Field(description="A pseudonym, once the scope has been forgotten.")
    issued: str
    expires: str | None
    expired: bool = False


class NewToken(TokenView, Result):
    token: str = Field(repr=False, description="The secret. The ledger keeps only its hash.")


class CreateToken(AccountWrite):
    expires: Annotated[timedelta | datetime, PlainValidator(_span_or_time)] | None = None

    def check(self) -> None:
        if self.account == OWNER:
            raise Invalid(f"there is no token for {OWNER}; grant a role to another account, and use that", "account")

    def decide(self, call: Call) -> Decision:
        expires, token = self._expiry(call.services.clock()), _PREFIX + secrets.token_hex(32)
        decision, account = self.introduce(call)
        issued = decision.add(TokenIssued, present(account=account, digest=digest(token), expires=expires))
        # It has no idempotency key, so its outcome is never logged.
        decision.outcome = {"id": issued["stream"], "token": token, "issued": issued["time"], "expires": expires}
        return decision

    def answer(self, call: Call, decision: Decision) -> NewToken:
        return NewToken(position=decision.position, account=self.account, scope=self.scope, **decision.outcome)

    def _expiry(self, now: datetime) -> str | None:
        if self.expires is None:
            return None
        try:
            end = now + self.expires if isinstance(self.expires, timedelta) else self.expires.astimezone(UTC)
        except OverflowError:
            raise Invalid("is outside the years 1 to 9999", "expires") from None
        if end <= now:
            raise Invalid("should be in the future", "expires")
        return stamp(end)


class RevokeToken(Write):
    needs = "admin"

    id: Count | None = None
    token: AnyText = Field(default="", repr=False)

    def decide(self, call: Call) -> Decision:
        query = "SELECT stream, scope FROM tokens WHERE stream = ? OR digest = ?"
        row = call.sql.row(query, [self.id or 0, digest(self.token)])
        if row is None:
            raise NotFound("there is no such token, or it is revoked already", "token")
        stream, scope = row
        decision = call.decision(stores=False)
        decision.add(TokenRevoked, {}, None, scope, (stream, 1))
        return decision


class TokenList(Result):
    items: list[TokenView]


class ListTokens(Read):
    needs = "admin"

    def read(self, call: Call) -> TokenList:
        now = call.services.clock()
        items = [
            TokenView(id=id, account=name, scope=scope, issued=issued, expires=end, expired=has_expired(end, now))
            for id, name, scope, issued, end in call.sql.rows(f"{_TOKENS} ORDER BY t.stream")
        ]
        return TokenList(position=call.position, items=items)


def authenticate(engine: Engine, token: str) -> Caller | None:
    """Whom the token stands for at this moment. None if it is unknown, revoked or expired."""
    if not TOKEN_FORM.fullmatch(token):
        return None
    with engine.database.reading() as sql:
        row, under_way = sql.row(f"{_TOKENS} WHERE t.digest = ?", [digest(token)]), purges.under_way(sql)
    if row is None:
        return None
    id, account, scope, _, expires = row
    if under_way and not scope.startswith(ROOT):
        pseudonym = engine.pseudonyms.scope(scope)
        scope = pseudonym if any(purge.reaches(pseudonym, below=False) for purge in under_way) else scope
    return None if has_expired(expires, engine.services.clock()) else Caller(account, within=scope, token=id)
