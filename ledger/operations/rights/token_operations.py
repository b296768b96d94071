"""Making, listing, revoking and narrowing tokens. The service answers these, but they are not in the catalogue."""

import re
import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, PrivateAttr

from ledger.domain.decision import Decision, present
from ledger.domain.errors import Forbidden, Invalid, NotFound
from ledger.domain.events.rights import TokenIssued, TokenRevoked
from ledger.domain.fields import ANY_CASE, AnyText, Count, Flag, Name
from ledger.domain.roles import OWNER
from ledger.domain.scopes import subtree
from ledger.domain.times import has_expired, instant, stamp
from ledger.engine.call import Call
from ledger.engine.operation import Model, Operation, Read, Result, Write
from ledger.engine.paging import Listing, Page
from ledger.operations.rights.bounds import Bounds
from ledger.operations.rights.grants import AccountWrite
from ledger.operations.rights.narrow_tokens import Narrowing, seal
from ledger.operations.rights.tokens import SIGNED_ON_PREFIX, TOKENS, Bearer, digest, new_token
from projections import rights

_SPAN = re.compile(r"([0-9]{1,12}) ?([smhdw])", re.IGNORECASE)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_GRANTED = "SELECT scope FROM grants WHERE account = ?"
_LONGEST_NARROW = timedelta(days=1)


def _span_or_time(value: Any) -> str:
    if isinstance(value, timedelta):
        return f"{max(int(value.total_seconds()), 0)}s"
    text = value.isoformat() if isinstance(value, datetime) else str(value).strip()
    try:
        if not _SPAN.fullmatch(text):
            instant(text)
            datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValueError(
            "should be a span such as 90m, 12h or 30d, or a time with its offset, such as 2030-01-01T00:00:00Z"
        ) from None
    return text


Expiry = Annotated[str, PlainValidator(_span_or_time, json_schema_input_type=str)]


def _end(expires: str, now: datetime) -> datetime:
    try:
        if span := _SPAN.fullmatch(expires):
            end = now + timedelta(**{_UNITS[span[2].lower()]: int(span[1])})
        else:
            end = datetime.fromisoformat(expires.upper()).astimezone(UTC)
    except OverflowError:
        raise Invalid("is outside the years 1 to 9999", "expires") from None
    if end <= now:
        raise Invalid("should be in the future", "expires")
    return end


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
    """Make a token that carries an account's rights within the scope. The token is never shown again."""

    op = "create_token"
    example = {"scope": "acme/alice", "account": "support-bot", "expires": "90d"}

    expires: Expiry | None = Field(
        default=None, description="A span such as 90d, or an RFC 3339 time. By default, when the caller's token ends."
    )

    def check(self) -> None:
        if self.account == OWNER:
            raise Invalid(f"there is no token for {OWNER}; grant a role to another account, and use that", "account")
        if self.account.startswith(SIGNED_ON_PREFIX):
            raise Invalid("only the identity provider vouches for this account; use a local one", "account")

    def decide(self, call: Call) -> Decision:
        decision, account = self.introduce(call)
        # Even confined, a token acts in its account's name: it passes review rules, and fills that account's quota.
        granted = [] if account == call.actor else call.sql.column(_GRANTED, [account])
        if not all(call.holds("admin", scope, write=True) for scope in granted):
            raise Forbidden(f"{self.account!r} has rights where the caller is no admin; use another name", "account")
        expires, token = self._expiry(call), new_token()
        issued = decision.add(TokenIssued, present(account=account, digest=digest(token), expires=expires))
        # There is no idempotency key, so the outcome is never logged.
        decision.outcome = {"id": issued["stream"], "token": token, "issued": issued["time"], "expires": expires}
        return decision

    def answer(self, call: Call, decision: Decision) -> NewToken:
        return NewToken(position=decision.position, account=self.account, scope=self.scope, **decision.outcome)

    def _expiry(self, call: Call) -> str | None:
        own = rights.token_expiry(call.sql, call.caller.token) if call.caller.token else None
        latest: str | None = own[0] if own else None
        if self.expires is None:
            return latest
        end = stamp(_end(self.expires, call.services.clock()))
        if latest and end > latest:
            raise Forbidden(f"a token cannot outlast the one that makes it, which ends at {latest}", "expires")
        return end


class RevokeToken(Write):
    """End a token of the scope or below, and every narrow token made from it."""

    op = "revoke_token"
    needs = "admin"
    example = {"scope": "acme", "id": 7}

    id: Count | None = Field(default=None, description="The token's id.")
    token: AnyText | None = Field(default=None, repr=False, description="The token itself, in place of `id`.")

    def check(self) -> None:
        if (self.id is None) == (self.token is None):
            raise Invalid("give either id or token", "id")

    def decide(self, call: Call) -> Decision:
        column, value = ("stream", self.id) if self.token is None else ("digest", digest(self.token))
        row = call.sql.row(f"SELECT stream, scope FROM tokens WHERE {column} = ?", [value])
        if row is None or not row[1].startswith(call.scope):
            raise NotFound(f"{self.scope!r} has no such stored token, or it is revoked already", "token")
        decision = call.decision(stores=False)
        decision.add(TokenRevoked, {}, None, row[1], (row[0], 1))
        return decision


class TokenList(Page):
    items: list[TokenView]


class ListTokens(Listing):
    """List the tokens here and below that have not been revoked, oldest first, without their secrets."""

    op = "tokens"
    needs = "admin"
    example = {"scope": "acme"}

    def read(self, call: Call) -> TokenList:
        query = f"{TOKENS} WHERE t.scope >= ? AND t.scope < ? AND t.stream > ? ORDER BY t.stream LIMIT ?"
        found = call.sql.rows(query, [*subtree(call.scope), *self.resume(0), self.limit + 1])
        (rows, cursor), now = self.cut(found, lambda row: row[:1]), call.services.clock()
        items = [
            TokenView(id=id, account=name, scope=scope, issued=issued, expires=end, expired=has_expired(end, now))
            for id, name, scope, issued, end in rows
        ]
        return TokenList(position=call.position, items=items, next_cursor=cursor)


class NarrowedToken(Result):
    token: str = Field(repr=False)
    expires: str


class NarrowToken(Read):
    """Trade the caller's token for a short-lived one that can do less. It costs no event, and ends with its parent."""

    op = "narrow_token"
    upward = True
    reads_subtree = False
    example = {"scope": "acme/alice", "expires": "15m", "run": "chat-7"}

    expires: Expiry = Field(default="1h", description="A span or an RFC 3339 time, at most a day away.")
    # An admin could make grants and tokens that outlive the narrow token.
    role: Annotated[Literal["reader", "writer", "steward"], ANY_CASE] = Field(
        default="steward", description="The highest role that it may use. It is never an admin."
    )
    read_only: Flag = Field(default=False, description="It makes no write, and its recalls write no receipt.")
    run: Name | None = Field(default=None, description="Every call has this run label, and may name no other.")

    _bearer: Bearer | None = PrivateAttr(default=None)

    def presented_by(self, bearer: Bearer) -> "NarrowToken":
        self._bearer = bearer
        return self

    def read(self, call: Call) -> NarrowedToken:
        if (bearer := self._bearer) is None:
            raise Invalid("there is no token to narrow; call this on a handle from Ledger.connect")
        pseudonyms, now = call.services.pseudonyms, call.services.clock()
        if (end := _end(self.expires, now)) > now + _LONGEST_NARROW:
            raise Invalid("should be at most a day away; for longer, an admin makes a token", "expires")
        asked = Bounds(scope=self.scope, role=self.role, read_only=self.read_only, run=self.run)
        narrowing = Narrowing(
            parent=bearer.parent,
            bounds=Bounds.of(asked.apply(call.caller, pseudonyms)),
            expires=min(end, bearer.expires or end),
            family=bearer.family or secrets.token_hex(8),
        )
        return NarrowedToken(
            position=call.position, token=seal(narrowing, pseudonyms), expires=stamp(narrowing.expires)
        )


TOKEN_OPERATIONS: dict[str, type[Operation]] = {
    operation.op: operation for operation in (CreateToken, ListTokens, RevokeToken, NarrowToken)
}
