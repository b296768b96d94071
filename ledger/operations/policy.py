"""Setting and reading a scope's policy, and the checks that it calls for."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import Field

from ledger.domain.decision import Decision
from ledger.domain.errors import Conflict, Forbidden
from ledger.domain.events.rights import PolicySet
from ledger.domain.fields import ANY_CASE, Flag
from ledger.domain.policy import KeepKey, Receipts
from ledger.domain.scopes import ROOT, pseudonym_lineage
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Model, Operation, Result, Write
from projections import names, policies

KeepDays = dict[Annotated[KeepKey, ANY_CASE], Annotated[int, Field(strict=True, ge=0, le=365_000)]]


class Settings(Model):
    guarded: Flag | None = Field(
        default=None, description="On this exact scope, only a steward changes memories. Others propose claims."
    )
    four_eyes: Flag | None = Field(default=None, description="Nobody admits or approves what they wrote.")
    receipts: Annotated[Receipts, ANY_CASE] | None = Field(default=None, description="Which recalls leave a receipt.")
    hold: Flag | None = Field(default=None, description="A legal hold: nothing here or below is erased.")
    keep_days: KeepDays | None = Field(
        default=None, description="Days until a sweep erases, by layer, `transcript`, `retired` or `expired`."
    )


class _SettingsOperation(Settings, Operation):
    pass


def _own_settings(call: Call) -> dict[str, Any]:
    return dict(policies.settings_over(call.sql, call.scope, call.position)).get(call.scope, {})


class SetPolicy(Write, _SettingsOperation):
    """Replace this scope's settings; absent ones become unset. They hold below too, and the strictest wins."""

    needs = "admin"
    example = {"scope": "acme", "guarded": True, "keep_days": {"transcript": 90}}

    def decide(self, call: Call) -> Decision:
        facts = {name: value for name in Settings.model_fields if (value := getattr(self, name)) is not None}
        is_above = call.scope != ROOT and call.holds("admin", pseudonym_lineage(call.scope)[1], write=True)
        held_from_above = "from_above" in _own_settings(call)
        if held_from_above and not (self.hold or is_above):
            raise Forbidden(
                f"an admin of a higher scope set the hold on {call.path!r}; only such an admin lifts it", "hold"
            )
        if self.hold and (is_above or held_from_above):
            facts["from_above"] = True
        decision = call.decision()
        decision.add(PolicySet, facts)
        return decision


class PolicyInForce(Result):
    guarded: bool
    four_eyes: bool
    receipts: Receipts
    hold: bool
    keep_days: dict[str, int]
    own: Settings = Field(description="What this exact scope sets, which `set_policy` would replace.")


class GetPolicy(HistoricalRead):
    """Read the policy in force here, from this scope and its ancestors."""

    reads_subtree = False
    example = {"scope": "acme/alice"}

    def read(self, call: Call) -> PolicyInForce:
        policy = call.policy()
        return PolicyInForce(
            position=call.position,
            guarded=policy.guarded,
            four_eyes=policy.four_eyes,
            receipts=policy.receipts or "shared",
            hold=policy.held_by is not None,
            keep_days=dict(policy.keep_days),
            own=Settings(**_own_settings(call)),
        )


def require_second_pair_of_eyes(call: Call, author: str, what: str) -> None:
    if author == call.actor and call.policy().four_eyes:
        raise Forbidden(f"{call.path!r} requires four eyes, so another steward must review this account's {what}")


def require_no_hold(call: Call, scopes: Iterable[str], *, below: bool = False) -> None:
    """Refuses an erasure that would reach these scopes and, with `below`, their subtrees."""
    for scope in sorted(set(scopes)):
        lower = (
            [where for where, facts in policies.settings_below(call.sql, scope) if facts.get("hold")] if below else []
        )
        if holder := call.policy(scope).held_by or min(lower, default=None):
            known = call.scope.startswith(holder) or call.holds("reader", holder)
            name = repr(names.scope_names(call.sql, [holder])[holder]) if known else "another tenant's scope"
            raise Conflict(f"this erasure would reach {name}, which is under a legal hold")


class PolicyMethods:
    set_policy = method(SetPolicy)
    policy = method(GetPolicy)
