"""Reviewing claims and procedures, provided that each is still as the page showed it."""

from typing import Any

from ledger.domain.errors import Conflict, Invalid, LedgerError
from ledger.doors.console.forms import Done, Form, PartlyDone
from ledger.doors.console.legibility import distinct
from ledger.doors.console.messages import plain
from ledger.doors.console.visit import Visit
from ledger.doors.wording import counted

# What each review did, with a place for the id and for a challenge's number.
REVIEWS = {
    "admit": "admitted {}",
    "reject": "rejected {}",
    "challenge": "challenged {}",
    "refute": "refuted challenge {number} to {}",
    "withdraw": "withdrew challenge {number} to {}",
    "retract": "retracted {}",
    "promote": "promoted {}",
    "approve_procedure": "approved {}",
    "reject_procedure": "rejected {}",
}


def _own_fields(op: str, number: str, form: Form) -> dict[str, Any]:
    match op:
        case "admit":
            return {"supersedes": form.getlist("supersedes")}
        case "refute" | "withdraw":
            return {"challenge": Form({"challenge": number}).number("challenge")}
        case "promote":
            return {"stance": form.text("stance")}
        case "challenge" if form.text("ref") or form.text("digest"):
            return {"evidence_refs": [{name: form.text(name) or "" for name in ("kind", "ref", "digest")}]}
        case "approve_procedure":
            return {"action_tool": form.text("action_tool"), "precondition": form.json("precondition")}
    return {}


def _drawn(form: Form) -> int:
    """Return the position that the form's page reflected."""
    if (drawn := form.number("drawn")) is None:
        raise Invalid("the form is incomplete; reload the page")
    return drawn


def review(visit: Visit, form: Form) -> Done:
    op, _, number = form["action"].partition(" ")
    id = form.get("id", "")
    fields = {"scope": form.exact("in"), "id": id, "ground": form.text("ground"), "unchanged_since": _drawn(form)}
    result = visit.perform(op, **fields, **_own_fields(op, number, form))
    status = result.record.status if op.endswith("_procedure") else result.status
    return Done(
        f"You {REVIEWS[op].format(distinct(id, 80), number=number)}. It is now {status}.",
        visit.target_here(place=form.place("place")),
        form.number("stream"),
    )


def _decide_one(visit: Visit, scope: str, id: str, accept: bool, fields: dict[str, Any]) -> None:
    case = visit.ledger.dossier(scope, id=id).case
    if case.record.layer == "procedural":
        # The bindings are those that its card began with.
        bindings = case.approved.model_dump(include={"action_tool", "precondition"}) if accept and case.approved else {}
        visit.perform("approve_procedure" if accept else "reject_procedure", scope=scope, id=id, **fields, **bindings)
    elif accept and case.replaces and case.record.status == "candidate":
        raise Conflict("it asks to retire another claim for good, so decide it on its own card")
    elif accept and case.record.status == "suspended":
        raise Conflict("it is suspended until its challenges are answered")
    else:
        visit.perform(
            "admit" if accept else "reject", scope=scope, id=id, **fields, **({"supersedes": []} if accept else {})
        )


def review_many(visit: Visit, form: Form) -> Done:
    """Give each ticked case the same verdict and ground. One that is refused does not stop the rest."""
    accept = form["action"] == "accept_many"
    fields = {"ground": form.text("ground"), "unchanged_since": _drawn(form)}
    if not (ticked := form.getlist("cases")):
        raise Invalid("tick the cases to decide first")
    if fields["ground"] is None:
        raise Invalid("is required", "ground")
    refused = []
    for case in ticked:
        # A tick's value begins with the position that its case has waited since, and no path or id holds a tab.
        scope, _, id = case.partition("\t")[2].partition("\t")
        try:
            _decide_one(visit, scope, id, accept, fields)
        except LedgerError as error:
            if error.path == "ground" or error.code == "unavailable":
                raise
            refused.append(f"{distinct(id, 80)}: {plain(error)}")
    verdict = f"You {'accepted' if accept else 'rejected'} {counted(len(ticked) - len(refused), 'case')}."
    if refused:
        raise PartlyDone(verdict, refused)
    return Done(verdict, visit.target_here(place=None))
