"""Working out whom a bearer token stands for: a stored token, a JWT, or a narrow token made from either."""

import hashlib
import re
import secrets
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from ledger.domain.errors import Forbidden
from ledger.domain.roles import Caller
from ledger.domain.scopes import ROOT
from ledger.engine.engine import Engine
from ledger.engine.erasure import purges
from ledger.operations.rights.narrow_tokens import NARROW_PREFIX, unseal
from projections.names import ACCOUNTS, SCOPES, current_account

SIGNED_ON_PREFIX = "sso:"
"""Begins the name of each account that an identity provider vouches for."""

# The prefix lets a secret scanner recognise a token.
_PREFIX = "mlt_"
_STORED_FORM = re.compile(rf"{_PREFIX}[0-9a-f]{{64}}")

TOKENS = f"""SELECT t.stream, a.name, coalesce(s.path, t.scope), t.issued, t.expires
    FROM tokens t JOIN {ACCOUNTS} a ON a.account = t.account LEFT JOIN {SCOPES} s ON s.scope = t.scope"""

VerifyJwt = Callable[[str], tuple[str, datetime]]
"""Returns a JWT's account and expiry, or raises Forbidden."""


class Bearer(NamedTuple):
    """A token that has been identified."""

    caller: Caller
    actor: str
    """The account's pseudonym."""
    parent: str
    """The stored token or JWT that this token is, or was narrowed from."""
    expires: datetime | None
    family: str | None = None
    """Set for a narrow token."""

    @property
    def signed_on(self) -> bool:
        return self.caller.token is None

    @property
    def lineage(self) -> tuple[str, ...]:
        """Opaque keys for the parent and, if this is a narrow token, for its family."""
        parent = self.actor if self.signed_on else str(self.caller.token)
        return (parent, self.family) if self.family else (parent,)

    def has_expired(self, now: datetime) -> bool:
        return self.expires is not None and self.expires <= now


def new_token() -> str:
    return _PREFIX + secrets.token_hex(32)


def digest(token: str) -> str:
    """Hash a token. A token has 256 random bits, so a plain hash is as hard to reverse as a slow one."""
    return hashlib.sha256(token.encode()).hexdigest()


def identify(engine: Engine, token: str, verify_jwt: VerifyJwt | None = None) -> Bearer:
    """Return the token's bearer at this moment, or raise Forbidden."""
    narrowing = unseal(token, engine.pseudonyms) if token.startswith(NARROW_PREFIX) else None
    parent, bearer = narrowing.parent if narrowing else token, None
    if _STORED_FORM.fullmatch(parent):
        bearer = _stored(engine, parent)
    elif verify_jwt and parent.count(".") == 2:
        account, expires = verify_jwt(parent)
        with engine.database.reading() as sql:
            bearer = Bearer(Caller(account), current_account(sql, engine.pseudonyms, account)[0], parent, expires)
    if bearer and narrowing:
        caller = narrowing.bounds.apply(bearer.caller, engine.pseudonyms)
        bearer = bearer._replace(
            caller=caller._replace(bound_run=caller.run is not None),
            expires=min(narrowing.expires, bearer.expires or narrowing.expires),
            family=narrowing.family,
        )
    if bearer is None or bearer.has_expired(engine.services.clock()):
        raise Forbidden("this token is unknown, expired or revoked")
    return bearer


def authenticate(engine: Engine, token: str) -> Caller | None:
    """Return whom a stored token, or one narrowed from it, stands for. None if it is unknown, revoked or expired."""
    try:
        return identify(engine, token).caller
    except Forbidden:
        return None


def _stored(engine: Engine, token: str) -> Bearer | None:
    with engine.database.reading() as sql:
        if (row := sql.row(f"{TOKENS} WHERE t.digest = ?", [digest(token)])) is None:
            return None
        id, account, scope, _, expires = row
        (actor, _), under_way = current_account(sql, engine.pseudonyms, account), purges.under_way(sql)
    if under_way and not scope.startswith(ROOT):
        # A large forget has not reached the scope's name yet, but the name is already erased.
        pseudonym = engine.pseudonyms.scope(scope)
        scope = pseudonym if any(purge.reaches(pseudonym, below=False) for purge in under_way) else scope
    return Bearer(Caller(account, within=scope, token=id), actor, token, expires and datetime.fromisoformat(expires))
