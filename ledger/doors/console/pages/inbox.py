"""The inbox and the overview: what waits for review, and how that has changed."""

from contextlib import suppress
from typing import Any

from starlette.responses import Response

from ledger.domain.errors import LedgerError
from ledger.doors.console import charts
from ledger.doors.console.addresses import redirect
from ledger.doors.console.forms import Place
from ledger.doors.console.visit import Visit
from ledger.operations.stewardship.cases import Case
from ledger.operations.stewardship.inbox import InboxPage

CASES_A_PAGE = 20
AGES: dict[str, dict[str, int]] = {
    "under an hour": {"max_age": 3600},
    "under a day": {"max_age": 86400},
    "over a day": {"min_age": 86400},
    "over a week": {"min_age": 7 * 86400},
    "over a month": {"min_age": 30 * 86400},
}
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


def _page(visit: Visit, **fields: Any) -> InboxPage:
    filters = {name: visit.query.text(name) for name in ("status", "author", "kind")}
    page: InboxPage = visit.read(
        "inbox", limit=CASES_A_PAGE, **filters, **AGES.get(visit.query.get("age", ""), {}), **fields
    )
    return page


def _start_of_page_ending(visit: Visit, end: Place | None) -> Place | None:
    """Find where the page begins that holds the last cases before a place. None if it is the first page."""
    page = _page(visit, end=end, reverse=True)
    return _place(page.items[-1]) if page.next_cursor else None


def _place(case: Case) -> Place:
    return Place(case.since, case.record.stream or 0)


def _with_refused_case(visit: Visit, cases: list[Case]) -> dict[Place, Case]:
    """Key the cases by place. A case whose form was just refused keeps its place, even if it no longer waits."""
    placed = {_place(case): case for case in cases}
    if visit.refusal:
        form = visit.refusal.form
        with suppress(LedgerError):
            case = visit.perform("dossier", scope=form.exact("in"), id=form.exact("id"), similar=True).case
            if case.record.stream == form.number("stream"):
                placed = {place: each for place, each in placed.items() if place.stream != case.record.stream}
                placed[form.place("place") or _place(case)] = case
    return dict(sorted(placed.items()))


def inbox(visit: Visit) -> Response:
    """Show the cases from the place `start` on. The focus goes to the first one at or after `place`."""
    start, place = visit.query.place("start"), visit.query.place("place")
    if end := visit.query.place("end"):
        return redirect(visit.here(start=_start_of_page_ending(visit, end), end=None, place=end))
    page = visit.filtered(lambda: _page(visit, start=start, similar=visit.as_of is None))
    if page and page.ahead and not page.items and not visit.refusal:
        return redirect(visit.here(start=_start_of_page_ending(visit, None), place=place or start))
    cases = _with_refused_case(visit, page.items if page else [])
    if visit.refusal:
        with suppress(LedgerError):
            place = visit.refusal.form.place("place") or place
    last = _place(page.items[-1]) if page and page.next_cursor else None
    return visit.render(
        "inbox.html",
        page=page,
        cases=list(cases.items()),
        focus=min((each for each in cases if each >= place), default=max(cases)) if place and cases else None,
        next=last and Place(last.since, last.stream + 1),
        ages=list(AGES),
    )


def overview(visit: Visit) -> Response:
    by_time = visit.query.text("spacing") == "time"
    points = visit.read("status_counts", points=41, spacing="time" if by_time else "activity").points
    oldest = visit.read("inbox", limit=1)
    visit.waiting = oldest.counts
    return visit.render(
        "overview.html",
        by_time=by_time,
        waiting=oldest.counts,
        latest=points[-1].counts if points else None,
        oldest=oldest.items[0] if oldest.items else None,
        statuses=charts.stacked(points, _STACKED),
        backlog=charts.stacked(points, ("draft", "candidate")),
        disputes=charts.stacked(points, ("suspended",)),
        disputed=visit.read("inbox", status="suspended", limit=5).items,
    )
