"""Changing who calls, or where they may, with the name checked."""

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ledger.domain.errors import Invalid, first_fault
from ledger.domain.fields import Account, Scope
from ledger.domain.roles import Caller

_ACCOUNT = TypeAdapter(Account, config=ConfigDict(defer_build=True))
_SCOPE = TypeAdapter(Scope, config=ConfigDict(defer_build=True))


def _validated(adapter: TypeAdapter[str], value: object, field: str) -> str:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise Invalid(first_fault(error).message, field) from None


def acting_as(caller: Caller, account: object) -> Caller:
    return caller._replace(account=_validated(_ACCOUNT, account, "as"))


def confined_to(caller: Caller, scope: object) -> Caller:
    return caller._replace(within=_validated(_SCOPE, scope, "scope"))
