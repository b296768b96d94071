"""The rights of an agent that is started on a scope with no other set-up."""

from ledger.domain.decision import Decision
from ledger.domain.errors import Forbidden, Invalid
from ledger.domain.events.rights import RoleRevoked
from ledger.domain.roles import OWNER, RANK, Caller
from ledger.domain.scopes import ROOT, subtree
from ledger.engine.call import Call
from ledger.engine.callers import acting_as, confined_to
from ledger.engine.engine import Engine
from ledger.log import reading
from ledger.operations.rights.grants import Grant
from projections import names, rights


def as_agent(caller: Caller) -> Caller:
    """An agent is a writer at most, so it never overrides a person's correction or a steward's verdict."""
    return caller if RANK[caller.at_most] <= RANK["writer"] else caller._replace(at_most="writer")


class _FirstGrant(Grant):
    """A grant that gives way to whatever an admin has decided about the account."""

    op = "grant"

    def decide(self, call: Call) -> Decision:
        account, generation = names.current_account(call.sql, call.services.pseudonyms, self.account)
        if rights.grants_over(call.sql, account, call.scope):
            return call.decision(stores=False)
        if obstacle := "was forgotten" if generation else _decision_against(call, account):
            raise Forbidden(f"{self.account!r} {obstacle}, so it needs an admin to grant it a role on {self.scope!r}")
        return super().decide(call)


def _decision_against(call: Call, account: str) -> str | None:
    """Describe the admin's decision that a new writer grant on the call's scope would undo, if there is one."""
    changes = reading.envelopes_at(call.sql, rights.role_changes(call.sql, [account]))
    for position, event in reversed(changes.items()):
        overlaps = event["scope"].startswith(call.scope) or call.scope.startswith(event["scope"])
        if event["type"] == RoleRevoked.type and overlaps:
            return f"lost its rights at position {position}"
    limited = (
        "SELECT 1 FROM grants WHERE account = ? AND scope >= ? AND scope < ? AND (role = 'reader' OR read_only = 1)"
    )
    return "may only read a scope below this one" if call.sql.row(limited, [account, *subtree(call.scope)]) else None


def check_agent(scope: str, account: str | None) -> Caller:
    """The caller that an agent would be, before any ledger is opened. Without an account, it names none yet."""
    caller = confined_to(Caller(), scope)
    if caller.within == ROOT:
        raise Invalid("should be below the root, such as acme/alice, since the root holds no memories", "scope")
    if account is not None:
        caller = acting_as(caller, account)
        if caller.account == OWNER:
            raise Invalid(f"an agent never acts as {OWNER}", "account")
    return as_agent(caller)


def enrol(engine: Engine, scope: str, account: str | None, *, kind: str) -> Caller:
    """An agent confined to a scope. Its account gets a writer grant there the first time, and never again.

    By default each scope has an account of its own, since an account can read its own proposals wherever it made them.
    That account is named after the scope's pseudonym, so that forgetting the scope leaves no trace of its name.
    """
    caller = check_agent(scope, account)
    pseudonyms = engine.pseudonyms
    if account is None:
        caller = acting_as(caller, f"{kind}-{pseudonyms.scope(caller.within).split('/')[-2]}")
    with engine.database.reading() as sql:
        pseudonym, _ = names.current_account(sql, pseudonyms, caller.account)
        granted = rights.grants_over(sql, pseudonym, pseudonyms.scope(caller.within))
    if not granted:
        engine.perform(Caller(), _FirstGrant(scope=caller.within, account=caller.account, role="writer"))
    return caller
