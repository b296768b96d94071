"""The log, and what has changed since a moment."""

from starlette.responses import Response

from ledger.domain.events import EVENT_TYPES
from ledger.doors.console.visit import Visit
from ledger.doors.console.wording import memory_stream

_EVENTS_A_PAGE = 50
# The log has no index by account, so one page looks this far back for an account's events and offers to go on.
_SEARCHED_A_PAGE = 100_000
_RECENT_EVENTS = 100


def log(visit: Visit) -> Response:
    actor, type = (visit.text("actor") or "").strip() or None, visit.text("type")
    through = min(visit.standing.position, visit.number("through") or visit.standing.position)
    after = max(through - _SEARCHED_A_PAGE, 0) if actor else 0
    page = visit.ledger.log(
        visit.scope,
        after=after,
        through=through,
        actor=actor,
        types=[type] if type else None,
        reverse=True,
        limit=_EVENTS_A_PAGE,
    )
    older = page.items[-1].position - 1 if page.next_cursor else after
    named = visit.ledger.identify(visit.scope, streams=list(filter(None, map(memory_stream, page.items))))
    ids = {each.stream: each.id for each in named.items}
    return visit.render("log.html", events=page.items, ids=ids, older=older, types=sorted(EVENT_TYPES))


def changes(visit: Visit) -> Response:
    """From the moment travelled to, or else from a little while ago, up to the present."""
    start = max(visit.standing.latest - _RECENT_EVENTS, 0) if visit.at is None else visit.at
    page = visit.ledger.diff(visit.scope, from_=start, cursor=visit.text("cursor"), limit=25)
    return visit.render("changes.html", start=visit.ledger.standing(visit.scope, as_of=start), page=page)
