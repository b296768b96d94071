"""Deriving a caller with another account, confinement or run, from a validated name."""

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ledger.domain.errors import Forbidden, Invalid, first_fault
from ledger.domain.fields import Account, Name, Scope
from ledger.domain.roles import Caller

_ACCOUNT = TypeAdapter(Account, config=ConfigDict(defer_build=True))
_RUN = TypeAdapter(Name, config=ConfigDict(defer_build=True))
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


def in_run(caller: Caller, label: object) -> Caller:
    run = _validated(_RUN, label, "run")
    if caller.bound_run and run != caller.run:
        raise Forbidden("this token or session is bound to another run", "run")
    return caller._replace(run=run)
