"""The handles that agent frameworks act through: confined to a scope, capped at writer, and labelled with a run."""

from typing import Any

from ledger.api.async_ledger import AsyncLedger
from ledger.api.ledger import Ledger
from ledger.domain.errors import Invalid, LedgerError
from ledger.domain.roles import OWNER
from ledger.engine.engine import time_ordered_id
from ledger.operations.rights.enrolment import as_agent, check_agent, enrol

AnyLedger = Ledger | AsyncLedger


def blocking(ledger: AnyLedger) -> Ledger:
    handle = ledger.blocking if isinstance(ledger, AsyncLedger) else ledger
    if not isinstance(handle, Ledger):
        raise Invalid(f"should come from Ledger.open or Ledger.connect, not be a {type(ledger).__name__}", "ledger")
    return handle


def confined(ledger: AnyLedger, scope: str) -> Ledger:
    """Return a handle with the same account, as a writer at most, that reaches only `scope` and what it inherits."""
    handle = blocking(ledger)
    return Ledger(handle.backend, as_agent(handle.caller)._replace(within=check_agent(scope, None).within))


def for_model(ledger: AnyLedger, scope: str) -> Ledger:
    """Return a confined handle that is never the owner's: in its place, the scope gets an account of its own."""
    handle = blocking(ledger)
    if handle.caller.account != OWNER:
        return confined(handle, scope)
    engine = handle.engine
    return Ledger(engine, enrol(engine, scope, None, kind="agent")._replace(run=handle.caller.run))


def new_run(origin: str) -> str:
    return f"{origin}-{time_ordered_id()}"


def labelled(ledger: Ledger, run: str | None) -> Ledger:
    """Return a handle that labels its calls with `run`, unless the application has chosen a label already."""
    return ledger if ledger.caller.run or not run else ledger.run(run)


def apply_all(ledger: Ledger, requests: list[dict[str, Any]]) -> list[Any]:
    """Run writes in order and return their results, or raise the first refusal. The writes before it stand."""
    outcomes = ledger.apply(requests)
    if outcomes and isinstance(outcomes[-1], LedgerError):
        raise outcomes[-1]
    return outcomes
