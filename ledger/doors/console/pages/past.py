"""The log, as a whole and for one account or run, and what has changed since a moment."""

from typing import Any

from starlette.responses import Response

from ledger.api.ledger import MAX_PAGE
from ledger.domain.errors import Invalid
from ledger.domain.events import EVENT_TYPES
from ledger.doors.console.event_lines import ERASURES, RECEIPT, memory_stream
from ledger.doors.console.visit import Visit
from ledger.operations.stewardship.browsing import NamedStream

_EVENTS_A_PAGE = 50
_SHOWN_A_RECEIPT = 15
_RECENT_EVENTS = 100
_NOT_WRITES = (RECEIPT, "scope.named", "account.named", "run.named")


def _identified(visit: Visit, streams: list[int]) -> dict[int, NamedStream]:
    batches = (streams[start : start + MAX_PAGE] for start in range(0, len(streams), MAX_PAGE))
    return {each.stream: each for batch in batches for each in visit.ledger.identify(visit.scope, streams=batch).items}


def events(visit: Visit, *, limit: int = _EVENTS_A_PAGE, **filters: Any) -> dict[str, Any]:
    """Read a page of the log, newest first, with the memories that its events name. `event` asks for one, in full."""
    only = visit.query.number("event")
    through = min(visit.standing.position, only or visit.query.number("older") or visit.standing.position)
    page = visit.perform("log", through=through, reverse=True, limit=1 if only else limit, **filters)
    shown = {
        event.position: [stream for stream, _ in event.facts["items"][: None if only else _SHOWN_A_RECEIPT]]
        for event in page.items
        if event.type == RECEIPT
    }
    streams = {*filter(None, map(memory_stream, page.items)), *(each for listed in shown.values() for each in listed)}
    return {
        "events": page.items,
        "shown": shown,
        "memories": _identified(visit, list(streams)),
        "older": page.items[-1].position - 1 if page.next_cursor and not only else None,
    }


def log(visit: Visit) -> Response:
    actor, run, type = visit.query.text("actor"), visit.query.exact("run"), visit.query.text("type")
    found = visit.filtered(lambda: events(visit, actor=actor, run=run, types=type and [type]))
    return visit.render("log.html", found=found, types=sorted(EVENT_TYPES))


def activity(visit: Visit) -> Response:
    """Show all that one account, or one run, wrote and was shown."""
    who: dict[str, Any] = {"actor": visit.query.text("actor"), "run": visit.query.exact("run")}
    if who[subject := "run" if visit.page == "run" else "actor"] is None:
        raise Invalid("is required", subject)
    saw = visit.query.text("show") == "saw"
    types = [RECEIPT] if saw else [each for each in EVENT_TYPES if each not in _NOT_WRITES]
    return visit.render("activity.html", found=events(visit, **who, types=types), saw=saw, **who)


def changes(visit: Visit) -> Response:
    """Compare the present with the moment travelled to, or else with a little while ago."""
    since = max(visit.standing.latest - _RECENT_EVENTS, 0) if visit.as_of is None else visit.as_of
    start = visit.ledger.standing(visit.scope, as_of=since)
    page = visit.ledger.diff(visit.scope, from_=since, cursor=visit.query.text("cursor"), limit=25)
    erased = events(visit.without("at"), after=start.position, types=ERASURES, limit=10)
    return visit.render("changes.html", start=start, page=page, erased=erased)
