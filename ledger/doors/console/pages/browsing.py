"""What a scope holds: its memories, profile, transcript and staging, and two ways to search them."""

from collections import Counter
from typing import Any

from starlette.responses import Response

from ledger.api.paging import every_item
from ledger.domain.scopes import lineage
from ledger.doors.console.addresses import redirect
from ledger.doors.console.visit import Visit
from ledger.operations.stewardship.browsing import MOST_COUNTED

_ROWS_A_PAGE = 50
_STATUSES = (
    *("published", "approved", "admitted", "draft", "candidate", "suspended", "rejected"),
    *("retired", "superseded", "expired", "stale", "reverted", "retracted", "promoted"),
)


def home(visit: Visit) -> Response:
    """Lead to where the account's work is."""
    entrances = visit.standing.entrances
    if len(entrances) == 1:
        return redirect(visit.url("", scope=entrances[0]))
    if visit.standing.role is None:
        return visit.render("entrances.html")
    return redirect(visit.url("inbox" if visit.reads_as("steward") else "browse"))


def _beside_tree(visit: Visit, template: str, **values: Any) -> Response:
    children = visit.read("scopes", limit=30, cursor=visit.query.text("scopes"))
    return visit.render(template, children=children, most_counted=MOST_COUNTED, **values)


def _paging(visit: Visit) -> dict[str, Any]:
    return {"limit": _ROWS_A_PAGE, "cursor": visit.query.text("cursor")}


def browse(visit: Visit) -> Response:
    inherited = visit.query.text("show") == "visible"
    page = visit.read(
        "record_page" if inherited else "inventory_page", layer=visit.query.text("layer"), **_paging(visit)
    )
    return _beside_tree(visit, "browse.html", inherited=inherited, page=page)


def profile(visit: Visit) -> Response:
    return _beside_tree(visit, "profile.html", profile=visit.read("profile").fields)


def transcript(visit: Visit) -> Response:
    return _beside_tree(visit, "transcript.html", page=visit.read("transcript", **_paging(visit)))


def staging(visit: Visit) -> Response:
    page = visit.perform("batches", **_paging(visit))
    # Discarding a batch also erases the batches of the same name in the scopes below.
    reach: Counter[tuple[str, str | None]] = Counter()
    for each in every_item(visit.ledger.batches, visit.scope):
        reach.update({(scope, each.batch): each.count for scope in lineage(each.scope)})
    return _beside_tree(visit, "staging.html", page=page, reach=reach)


def search(visit: Visit) -> Response:
    """Rank the subtree's visible memories by words or, with no words, list its memories in any status."""
    query = visit.query

    def find() -> Any:
        filters = {"subtree": True, "layer": query.text("layer"), "where": query.json("where")}
        if not query.text("query"):
            return visit.read("inventory_page", status=query.text("status"), **filters, **_paging(visit))
        times = {name: query.time(name) for name in ("after", "before")}
        words = {"query": query["query"], "about": query.text("about")}
        return visit.read("recall", **words, **times, **filters, limit=_ROWS_A_PAGE, receipt=False)

    ranked = query.text("query") is not None
    unused = [name for name in (("status",) if ranked else ("about", "after", "before")) if query.text(name)]
    return visit.render(
        "search.html", found=visit.filtered(find), ranked=ranked, unused=unused, most=_ROWS_A_PAGE, statuses=_STATUSES
    )


def recall(visit: Visit) -> Response:
    """Try a query as an agent would. Nobody is exposed by a trial, so it asks for no receipt."""
    found = prompt = None
    if visit.query.text("query"):
        fields = {"query": visit.query["query"], "layer": visit.query.text("layer"), "receipt": False}
        found, prompt = visit.read("recall", **fields), visit.read("context", **fields)
    return visit.render("recall.html", found=found, prompt=prompt)
