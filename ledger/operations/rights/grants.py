"""Giving and taking roles."""

from pydantic import Field

from ledger.domain.decision import Decision, present
from ledger.domain.errors import Invalid
from ledger.domain.events.rights import AccountNamed, RoleGranted, RoleRevoked
from ledger.domain.fields import Account, Flag, RoleName
from ledger.domain.roles import OWNER, Role
from ledger.domain.scopes import ROOT
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import Model, Write
from ledger.engine.paging import Listing, Page
from projections import names, rights


class AccountWrite(Write):
    needs = "admin"

    account: Account = Field(description="The account's name.")

    def check(self) -> None:
        if self.account == OWNER:
            raise Invalid(f"{OWNER} is built in, and its rights never change", "account")

    def introduce(self, call: Call) -> tuple[Decision, str]:
        """A decision that names the account and the scope where the ledger lacks them, and the account's pseudonym."""
        account, generation = names.current_account(call.sql, call.services.pseudonyms, self.account)
        decision = call.decision()
        if names.naming_stream(call.sql, account) is None:
            decision.add(AccountNamed, present(account=account, generation=generation), {"name": self.account}, ROOT)
        return decision, account


class Grant(AccountWrite):
    """Give an account a role here and below, in place of its grant on this exact scope."""

    example = {"scope": "acme/alice", "account": "support-bot", "role": "writer"}

    role: RoleName = Field(description="Each role includes those before it.")
    read_only: Flag = Field(default=False, description="The role's reads and no writes, for auditors and analysts.")

    def decide(self, call: Call) -> Decision:
        decision, account = self.introduce(call)
        decision.add(RoleGranted, {"account": account, "role": self.role, "read_only": self.read_only})
        return decision


class Revoke(AccountWrite):
    """Take away an account's grant on this exact scope. What it did stands."""

    example = {"scope": "acme/alice", "account": "support-bot"}

    def decide(self, call: Call) -> Decision:
        account = call.account(self.account)
        if not any(grant.scope == call.scope for grant in rights.grants_over(call.sql, account, call.scope)):
            raise call.missing("grant for", self.account, "account")
        decision = call.decision(stores=False)
        decision.add(RoleRevoked, {"account": account})
        return decision


class GrantView(Model):
    scope: str
    account: str
    role: Role
    read_only: bool


class GrantPage(Page):
    items: list[GrantView]


class Grants(Listing):
    """List the grants here and below."""

    needs = "admin"
    example = {"scope": "acme"}

    def read(self, call: Call) -> GrantPage:
        found = rights.grants_under(call.sql, call.scope, self.resume("", ""), self.limit + 1)
        rows, cursor = self.cut(found, lambda row: row[:2])
        items = [
            GrantView(scope=path, account=name, role=role, read_only=bool(flag)) for path, name, role, flag in rows
        ]
        return GrantPage(position=call.position, items=items, next_cursor=cursor)


class GrantMethods:
    grant = method(Grant)
    revoke = method(Revoke)
    grants = method(Grants)
