"""Acting on a claim or a procedure, provided that it is still as the page showed it."""

from typing import Any

from starlette.responses import Response

from ledger.domain.errors import Conflict, Invalid, LedgerError, NotFound
from ledger.doors.console.pages.memory import Entry, steps
from ledger.doors.console.visit import Visit, includes, local_url, redirect
from ledger.doors.decoding import decode
from ledger.operations.catalogue import named
from ledger.operations.stewardship.inbox import MOST_REPLACED


def _precondition(visit: Visit) -> Any:
    typed = (visit.text("precondition") or "").strip()
    try:
        return decode(typed) if typed else None
    except Invalid as error:
        raise Invalid(error.message, "precondition") from None


def _evidence(visit: Visit) -> list[dict[str, str]] | None:
    ref, digest = ((visit.text(name) or "").strip() for name in ("ref", "digest"))
    return [{"kind": visit.text("kind") or "url", "ref": ref, "digest": digest}] if ref or digest else None


def _request(visit: Visit) -> tuple[str, dict[str, Any]]:
    """The operation that the pressed button stands for, and its own fields."""
    ground = {"ground": visit.text("ground")}
    match (visit.text("action") or "").split():
        case ["admit"]:
            return "admit", ground | {"supersedes": visit.fields.getlist("supersedes")}
        case ["reject" | "retract" as op]:
            return op, ground
        case ["refute" | "withdraw" as op, number] if number.isdecimal() and len(number) < 19:
            return op, ground | {"challenge": int(number)}
        case ["promote"]:
            return "promote", ground | {"stance": visit.text("stance")}
        case ["challenge"]:
            return "challenge", ground | {"evidence_refs": _evidence(visit)}
        case ["approve_procedure"]:
            tool = (visit.text("action_tool") or "").strip() or None
            return "approve_procedure", ground | {"action_tool": tool, "precondition": _precondition(visit)}
        case ["reject_procedure"]:
            return "reject_procedure", ground
    raise Invalid("is not something that a review can do", "action")


def review(visit: Visit) -> Response:
    scope, id, drawn = visit.owning_scope, visit.text("id"), visit.number("drawn")
    if id is None or drawn is None:
        raise Invalid("the form is incomplete; draw the page again")
    try:
        op, fields = _request(visit)
        visit.ledger.perform(named(op).parse({"scope": scope, "id": id, "unchanged_since": drawn, **fields}))
    except (Conflict, Invalid, NotFound) as error:
        return _refused(visit, scope, id, drawn, error)
    place = visit.number("then")
    back = local_url(visit.request, visit.text("back") or "", done=visit.number("stream") or 0)
    return redirect(back if place is None else f"{back}#item-{place}")


def _changes(visit: Visit, scope: str, id: str, drawn: int, now: int) -> list[Entry] | None:
    """What has happened to a memory since the page was drawn. None if it has been deleted."""
    try:
        latest = visit.ledger.history(scope, id=id, reverse=True, limit=25).items
    except (Invalid, NotFound):
        return None
    return steps(visit, scope, [event for event in latest if drawn < event.position <= now])


def _refused(visit: Visit, scope: str, id: str, drawn: int, error: LedgerError) -> Response:
    """Shows the item as it now is, what has happened to it and to those it would replace, and what was typed."""
    now = visit.ledger.dossier(scope, id=id)
    changes = {}
    if includes(visit.ledger.standing(scope).role, "steward"):
        concerned = [id, *visit.fields.getlist("supersedes")[:MOST_REPLACED]]
        changes = {
            each: found for each in concerned if (found := _changes(visit, scope, each, drawn, now.position)) != []
        }
    return visit.render(
        "refused.html",
        409 if isinstance(error, Conflict) else 422,
        error=error,
        changed=bool(changes) or error.path == "unchanged_since",
        case=now.case,
        drawn=now.position,
        changes=changes,
    )
