"""Grants, tokens, policy, forgetting and reverting."""

from typing import Any

from ledger.domain.errors import Conflict, Invalid
from ledger.domain.scopes import ROOT
from ledger.doors.console.actions.curating import require_consent
from ledger.doors.console.addresses import tidy_scope
from ledger.doors.console.forms import Done, Form, fingerprint
from ledger.doors.console.legibility import distinct, typeable
from ledger.doors.console.pages.repair import selection
from ledger.doors.console.preconditions import changed
from ledger.doors.console.visit import Visit
from ledger.doors.wording import counted
from ledger.engine.call import Call
from ledger.operations.policy import GetPolicy
from ledger.operations.repair.plan import Reverted


def _typed_scope(form: Form) -> str:
    """An empty box must not stand for the root."""
    if (typed := form.text("scope")) is None:
        raise Invalid("is required", "scope")
    return tidy_scope(typed)


def grant(visit: Visit, form: Form) -> Done:
    scope, account, role = _typed_scope(form), form.text("account"), form.text("role")
    read_only = bool(form.text("read_only"))
    visit.perform("grant", scope=scope, account=account, role=role, read_only=read_only)
    return Done(f"{distinct(account or '', 80)} is now {role}{', read-only,' * read_only} on {distinct(scope, 80)}.")


def revoke(visit: Visit, form: Form) -> Done:
    scope, account = form.get("in", ""), form.get("account", "")
    visit.perform("revoke", scope=scope, account=account)
    return Done(f"You revoked the grant of {distinct(account, 80)} on {distinct(scope, 80)}.")


def create_token(visit: Visit, form: Form) -> Done:
    made = visit.ledger.create_token(form.text("account") or "", scope=_typed_scope(form), expires=form.time("expires"))
    return Done(f"You made token {made.id}, for {distinct(made.account, 80)}.", secret=made.token)


def revoke_token(visit: Visit, form: Form) -> Done:
    id = form.number("token") or 0
    visit.ledger.revoke_token(id, scope=visit.scope)
    return Done(f"You revoked token {id}.")


def set_policy(visit: Visit, form: Form) -> Done:
    """The form replaces every setting, so one drawn before another admin's change would undo that change."""

    def same_policy(call: Call) -> None:
        if fingerprint(GetPolicy(scope=call.path).read(call).own) != form.text("revision"):
            raise changed()

    flags = {name: True for name in ("guarded", "four_eyes", "hold") if form.text(name)}
    days = {
        name.removeprefix("days_"): form.number(name) for name in form if name.startswith("days_") and form.text(name)
    }
    if any(form.changed(f"days_{key}") for key in days):
        require_consent(form)
    visit.perform_checked(
        "set_policy", check_state=same_policy, **flags, receipts=form.text("receipts"), keep_days=days or None
    )
    return Done(f"You set the policy of {distinct(visit.scope, 80)}.")


def sweep(visit: Visit, form: Form) -> Done:
    require_consent(form)
    swept = visit.perform("sweep")
    return Done(f"You swept {counted(swept.memories, 'memory', 'memories')} and {counted(swept.messages, 'message')}.")


def _confirmed(form: Form, name: str) -> dict[str, Any]:
    """Check the typed name, and return the counts that the page showed for the ledger to check."""
    if typeable(form.get("confirmation", "")) != typeable(name):
        raise Invalid("does not match, so nothing was erased", "confirmation")
    if (counts := form.json("counts")) is None:
        raise Invalid("the form is incomplete; reload the page")
    return {"expected_counts": counts}


def forget(visit: Visit, form: Form) -> Done:
    confirmed = _confirmed(form, visit.scope)
    if not visit.standing.exists:
        raise Invalid("there is no such scope, so there is nothing to forget")
    forgot = visit.perform("forget", **confirmed)
    return Done("You forgot the scope.", visit.target("receipt", position=forgot.position))


def forget_account(visit: Visit, form: Form) -> Done:
    account = visit.query.text("account") or ""
    forgot = visit.perform("forget_account", scope=ROOT, account=account, **_confirmed(form, account))
    return Done("You forgot the account.", visit.target("receipt", scope=ROOT, position=forgot.position))


def revert(visit: Visit, form: Form) -> Done:
    """Take back the writes that the plan selected, provided that the plan is still the one shown."""
    chosen = selection(visit.query)
    fields = chosen | {"ground": form.text("ground")}
    if "undo" not in chosen and chosen["through"] is None:
        fields["through"] = form.number("through")

    def same_plan(plan: Reverted) -> None:
        if fingerprint(plan, "position") != form.text("plan"):
            raise Conflict("the plan changed while you were reading. Look at it as it is now, and decide again")

    done = visit.perform_checked("revert", check_result=same_plan, **fields)
    message = "You undid the revert." if "undo" in chosen else "You reverted those writes."
    return Done(message, visit.target("receipt", position=done.position))
