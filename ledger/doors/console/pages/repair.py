"""Reverting: where to begin, the plan, and the receipt that a revert or an erasure leaves."""

from typing import Any

from starlette.responses import PlainTextResponse, Response

from ledger.domain.errors import Invalid, NotFound
from ledger.domain.events.repairs import RevertMade
from ledger.doors.console.addresses import is_pseudonym, read_moment, redirect
from ledger.doors.console.event_lines import REVERTS
from ledger.doors.console.forms import Form
from ledger.doors.console.pages.past import events
from ledger.doors.console.visit import Visit
from ledger.operations.repair.plan import LeftAlone
from ledger.operations.stewardship.outcomes import OperationOutcome

_CHANGES_A_PAGE = 25
# A dry run needs a ground too, and logs none.
_DRY_RUN = "A dry run"


def repair(visit: Visit) -> Response:
    return visit.render("repair.html", reverts=events(visit.without("at"), types=REVERTS, limit=20))


def selection(query: Form) -> dict[str, Any]:
    """Read which writes a revert takes back, or which revert it undoes, from its page's address."""
    if undo := query.number("undo"):
        return {"undo": undo}
    run, after, through = query.exact("run"), query.text("after"), query.text("through")
    return {
        "actor": query.text("actor"),
        "runs": run and [run],
        "after": after and read_moment(after, at_end=False),
        "through": through and read_moment(through),
    }


def plan(visit: Visit) -> Response:
    """Show a dry run."""
    if visit.as_of is not None:
        return redirect(visit.here(at=None))
    visit.require("steward")

    def dry_run() -> Any:
        chosen = selection(visit.query)
        if all(value is None for name, value in chosen.items() if name != "through"):
            raise Invalid("name an account, a run, or the moment after which to take writes back")
        return visit.perform("revert", **chosen, ground=_DRY_RUN, dry_run=True)

    plan = visit.filtered(dry_run) if visit.filters else None
    return visit.render("revert.html", plan=plan, first=visit.query.number("start") or 0, most=_CHANGES_A_PAGE)


def _left(visit: Visit, outcome: OperationOutcome) -> list[LeftAlone]:
    """Find what a revert that stands has left to look at, by a dry run of the same selection."""
    event = outcome.event
    if event.type != RevertMade.type or outcome.undone_at or is_pseudonym(event.scope):
        return []
    chosen = {"actor": event.facts.get("account"), "runs": event.facts.get("runs")}
    window = {"after": event.facts["after"], "through": event.facts["through"]}
    return visit.ledger.revert(event.scope, **chosen, **window, ground=_DRY_RUN, dry_run=True).left


def receipt(visit: Visit) -> Response:
    """Say what an erasure or a revert did. Everything on the page comes from the ledger, and none from its address."""
    outcome = visit.perform("outcome", position=visit.query.number("position"))
    changes = None
    if outcome.event.type in REVERTS:
        span = {"from": outcome.first - 1, "to": outcome.last}
        changes = visit.perform("diff", **span, limit=_CHANGES_A_PAGE, cursor=visit.query.text("cursor"))
    return visit.render(
        "receipt.html", outcome=outcome, event=outcome.event, changes=changes, left=_left(visit, outcome)
    )


def proof(visit: Visit) -> Response:
    """Download a proof that a receipt's event is in the log. It holds the envelope, and no content."""
    position = visit.perform("outcome", position=visit.query.number("position")).event.position
    if visit.host.checkpoint is None:
        raise NotFound("this server has no signing key, so it gives no proofs")
    download = {"Content-Disposition": f'attachment; filename="event-{position}.tlog-proof"'}
    return PlainTextResponse(visit.host.owner.prove(position, visit.host.checkpoint()), headers=download)
