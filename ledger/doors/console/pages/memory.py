"""One memory: what it says, why it is or is not visible, and all that has happened to it."""

from typing import Any, NamedTuple

from starlette.responses import Response

from ledger.domain.errors import Invalid, LedgerError, NotFound
from ledger.domain.events.memories import MemoryWritten
from ledger.doors.console.graph import neighbourhood
from ledger.doors.console.visit import Visit, includes, redirect
from ledger.operations.audit.history import Step

_EVENTS_A_PAGE = 25
_COMPARED = ("layer", "bucket", "salience", "origin", "metadata", "about", "kind", "coordinates")


class Entry(NamedTuple):
    """An event of a timeline. A later revision comes with the text that it replaced, and the fields that it changed."""

    event: Step
    earlier_text: str | None = None
    changed: tuple[tuple[str, Any, Any], ...] = ()


def steps(visit: Visit, scope: str, events: list[Step]) -> list[Entry]:
    found = []
    for event in events:
        if event.type == MemoryWritten.type and event.content and event.facts["revision"] > 1:
            before, after = (
                visit.ledger.get_record(scope, id=event.content["id"], as_of=position).record
                for position in (event.position - 1, event.position)
            )
            fields = ((name, getattr(before, name), getattr(after, name)) for name in _COMPARED)
            found.append(Entry(event, before.text, tuple(field for field in fields if field[1] != field[2])))
        else:
            found.append(Entry(event))
    return found


def _audit(visit: Visit, scope: str, **which: Any) -> dict[str, Any]:
    history = visit.ledger.history(scope, **which, reverse=True, limit=_EVENTS_A_PAGE, cursor=visit.text("events"))
    exposure = visit.ledger.exposure(scope, **which, reverse=True, limit=10, cursor=visit.text("receipts"))
    return {"history": history, "timeline": steps(visit, scope, history.items), "exposure": exposure}


def _by_stream(visit: Visit, scope: str, stream: int) -> Response:
    """The log names a memory by its stream, which is all that is left of one that was erased."""
    first = visit.ledger.history(scope, stream=stream, limit=1).items
    if first and first[0].content and "id" in first[0].content:
        return redirect(visit.memory_url(first[0].scope, first[0].content["id"]))
    return visit.render("erased.html", stream=stream, audit=_audit(visit, scope, stream=stream))


def _explanation(visit: Visit, scope: str, id: str) -> dict[str, Any]:
    seen_from = (visit.text("seen_from") or "").strip() or None
    try:
        return {"why": visit.ledger.explain(scope, id=id, seen_from=seen_from, as_of=visit.at), "fault": None}
    except LedgerError as error:
        if seen_from is None:
            raise
        return {"why": visit.ledger.explain(scope, id=id, as_of=visit.at), "fault": error.message}


def memory(visit: Visit) -> Response:
    scope, id = visit.owning_scope, visit.text("id")
    if id is None:
        if (stream := visit.number("stream")) is None:
            raise Invalid("is required", "id")
        return _by_stream(visit, scope, stream)
    # Noted before anything is read, so that no change can slip between what is shown and what is acted on.
    rights = visit.ledger.standing(scope)
    try:
        seen = visit.ledger.inspect(scope, id=id, as_of=visit.at)
    except NotFound:
        if visit.at is None:
            raise
        return visit.render("unborn.html", 404, record=visit.ledger.get_record(scope, id=id).record)
    case = visit.ledger.dossier(scope, id=id, as_of=visit.at).case
    audit = None
    if includes(rights.role, "steward"):
        audit = _audit(visit, scope, id=id) | _explanation(visit, scope, id)
    return visit.render(
        "memory.html",
        record=seen.record,
        seen=seen,
        case=case,
        audit=audit,
        inherited=rights.role is None,
        drawn=rights.position,
        graph=neighbourhood(visit, seen, case),
    )
