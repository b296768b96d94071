"""One memory: what it says, why it is or is not visible, what it touched, and all that has happened to it."""

from typing import Any

from starlette.responses import Response

from ledger.domain.errors import Invalid, LedgerError, NotFound
from ledger.doors.console import graph
from ledger.doors.console.addresses import redirect, tidy_scope
from ledger.doors.console.timeline import EVENTS_A_PAGE, entries
from ledger.doors.console.visit import Visit


def _audit(visit: Visit, scope: str, **which: Any) -> dict[str, Any]:
    query = visit.query
    history = visit.ledger.history(scope, **which, reverse=True, limit=EVENTS_A_PAGE, cursor=query.text("events"))
    exposure = visit.ledger.exposure(
        scope, **which, descendants=not query.text("alone"), reverse=True, limit=10, cursor=query.text("receipts")
    )
    return {"history": history, "timeline": entries(visit, scope, history.items), "exposure": exposure}


def _by_stream(visit: Visit, scope: str, stream: int) -> Response:
    """The log names a memory by its stream, which is all that is left of one that was erased."""
    for named in visit.ledger.identify(scope, streams=[stream]).items:
        return redirect(visit.memory_url(named.scope, named.id))
    return visit.render("erased.html", stream=stream, audit=_audit(visit, scope, stream=stream))


def _explanation(visit: Visit, scope: str, id: str) -> dict[str, Any]:
    typed = visit.query.text("seen_from")
    try:
        why = visit.read("explain", scope=scope, id=id, seen_from=typed and tidy_scope(typed))
    except LedgerError as error:
        if typed is None:
            raise
        return {"why": visit.read("explain", scope=scope, id=id), "fault": error}
    return {"why": why, "fault": None}


def _inherited_in_the_past(visit: Visit, scope: str, id: str) -> Response:
    """An ancestor's past is for its own stewards. Others see the memory only as their scope then inherited it."""
    try:
        case = visit.read("dossier", id=id, inherited_from=scope).case
    except NotFound:
        return visit.render("absent.html", 404, id=id, first=None)
    return visit.render("memory.html", case=case, seen=None, audit=None, drawn=None, graph=None, lineage=None)


def memory(visit: Visit) -> Response:
    scope, id = visit.owning_scope, visit.query.exact("id")
    if id is None:
        if (stream := visit.query.number("stream")) is None:
            raise Invalid("is required", "id")
        return _by_stream(visit, scope, stream)
    # Noted before anything is read, so that no change can slip between what is shown and what is acted on.
    drawn = visit.standing.latest
    steward = visit.reads_as("steward", scope)
    if visit.at is not None and not steward:
        return _inherited_in_the_past(visit, scope, id)
    try:
        seen = visit.read("inspect", scope=scope, id=id)
    except NotFound:
        if visit.at is None:
            raise
        return visit.render("absent.html", 404, id=id, first=visit.ledger.history(scope, id=id, limit=1).items[0])
    case = visit.read("dossier", scope=scope, id=id, similar=visit.as_of is None).case
    return visit.render(
        "memory.html",
        case=case,
        seen=seen,
        audit=_audit(visit, scope, id=id) | _explanation(visit, scope, id) if steward else None,
        drawn=drawn,
        graph=graph.neighbourhood(visit, seen, case),
        lineage=graph.lineage(visit, seen.record) if visit.reads_as("reader", scope) else None,
    )
