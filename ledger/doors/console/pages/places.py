"""The pages that look at a whole scope."""

from typing import get_args

from starlette.responses import Response

from ledger.domain.fields import LayerName
from ledger.doors.console import charts
from ledger.doors.console.visit import Visit, redirect
from ledger.operations.stewardship.browsing import MOST_COUNTED

LAYERS = get_args(LayerName)
_STACKED = (
    "admitted",
    "approved",
    "promoted",
    "superseded",
    "retracted",
    "rejected",
    "suspended",
    "draft",
    "candidate",
)


def home(visit: Visit) -> Response:
    """Leads to where the account's work is."""
    if entrances := visit.standing.entrances:
        if len(entrances) > 1:
            return visit.render("entrances.html")
        return redirect(visit.url("", scope=entrances[0]))
    if visit.standing.role is None:
        return visit.render("entrances.html")
    return redirect(visit.url("inbox" if visit.reads_as("steward") else "browse"))


def inbox(visit: Visit) -> Response:
    page = visit.perform("inbox", "status", "cursor", limit=20)
    visit.waiting = page.counts
    return visit.render("inbox.html", page=page)


def overview(visit: Visit) -> Response:
    points = visit.ledger.status_counts(visit.scope, points=41, as_of=visit.at).points
    oldest = visit.ledger.inbox(visit.scope, limit=1, as_of=visit.at)
    visit.waiting = oldest.counts
    return visit.render(
        "overview.html",
        latest=points[-1].counts if points else None,
        oldest=oldest.items[0] if oldest.items else None,
        statuses=charts.stacked(points, _STACKED),
        backlog=charts.stacked(points, ("draft", "candidate")),
        disputes=charts.stacked(points, ("suspended",)),
        disputed=visit.ledger.inbox(visit.scope, status="suspended", limit=5, as_of=visit.at).items,
    )


def browse(visit: Visit) -> Response:
    inherited = visit.text("show") == "visible"
    return visit.render(
        "browse.html",
        inherited=inherited,
        page=visit.perform("record_page" if inherited else "inventory_page", "layer", "cursor", limit=50),
        children=visit.ledger.scopes(visit.scope, limit=30, cursor=visit.text("scopes"), as_of=visit.at),
        layers=LAYERS,
        most_counted=MOST_COUNTED,
    )


def recall(visit: Visit) -> Response:
    """A trial is nobody's exposure, so it writes no receipt."""
    found = prompt = None
    if (visit.text("query") or "").strip():
        found = visit.perform("recall", "query", "layer", receipt=False)
        prompt = visit.perform("context", "query", receipt=False)
    return visit.render("recall.html", found=found, prompt=prompt, layers=LAYERS)
