"""Events about names, grants, tokens and policy."""

from typing import Literal

from pydantic import SkipValidation
from typing_extensions import TypedDict

from ledger.domain.events.base import DomainEvent
from ledger.domain.policy import KeepKey, Receipts
from ledger.domain.roles import Role


class NameContent(TypedDict):
    name: str


class ScopeNamed(DomainEvent):
    """Gives the path behind a scope's pseudonym."""

    type = "scope.named"
    label = "name"
    content: SkipValidation[NameContent | None] = None


class AccountNamed(DomainEvent):
    """Gives the name behind an account's pseudonym. It is logged at the root, with the account's first grant.

    `generation` counts the forgotten accounts that had the name before.
    """

    type = "account.named"
    label = "name"
    account: str
    generation: int | None = None
    content: SkipValidation[NameContent | None] = None


class RunNamed(DomainEvent):
    """Gives the label behind the pseudonym in the event's own `run`."""

    type = "run.named"
    label = "name"
    content: SkipValidation[NameContent | None] = None


class RoleGranted(DomainEvent):
    """An account got a role on the scope, in place of any that it had there."""

    type = "role.granted"
    account: str
    role: Role
    read_only: bool


class RoleRevoked(DomainEvent):
    """An account lost its grant on the scope."""

    type = "role.revoked"
    account: str


class TokenIssued(DomainEvent):
    """A bearer token for the account was made, confined to the scope. `digest` is the token's SHA-256."""

    type = "token.issued"
    account: str
    digest: str
    expires: str | None = None


class TokenRevoked(DomainEvent):
    """The token that this stream issued stopped working."""

    type = "token.revoked"


class PolicySet(DomainEvent):
    """The scope's settings became these. `from_above` marks a hold that only an admin of a higher scope can lift."""

    type = "policy.set"
    guarded: bool | None = None
    four_eyes: bool | None = None
    receipts: Receipts | None = None
    hold: bool | None = None
    keep_days: dict[KeepKey, int] | None = None
    from_above: Literal[True] | None = None
