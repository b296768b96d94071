"""A memory's events, each revision beside the one that it replaced."""

from contextlib import suppress
from typing import NamedTuple

from ledger.domain.errors import Invalid, LedgerError, NotFound
from ledger.domain.events.memories import MemoryWritten
from ledger.doors.console.forms import Form
from ledger.doors.console.visit import Visit
from ledger.operations.audit.history import Step
from ledger.operations.stewardship.cases import MOST_REPLACED
from ledger.operations.views import MemoryView

EVENTS_A_PAGE = 25


class Entry(NamedTuple):
    event: Step
    before: MemoryView | None = None
    after: MemoryView | None = None
    """Both are given for a revision after the first, unless one of the two was erased."""


def _entry(visit: Visit, scope: str, event: Step) -> Entry:
    if event.type == MemoryWritten.type and event.content and event.facts["revision"] > 1:
        with suppress(NotFound):
            before, after = (
                visit.ledger.get_record(scope, id=event.content["id"], as_of=moment).record
                # Any position inside an operation stands for the moment before it, and its time for the moment after.
                for moment in (event.position - 1, event.time)
            )
            return Entry(event, before, after)
    return Entry(event)


def entries(visit: Visit, scope: str, events: list[Step]) -> list[Entry]:
    return [_entry(visit, scope, event) for event in events]


def changes_since_drawn(visit: Visit, form: Form) -> dict[str, list[Entry] | None]:
    """Tell what has happened to a form's memory, and to the claims that it would retire. None: it was deleted."""
    changes: dict[str, list[Entry] | None] = {}
    with suppress(LedgerError):
        scope, id, drawn = form.exact("in"), form.exact("id"), form.number("drawn")
        if scope is None or id is None or drawn is None or not visit.reads_as("steward", scope):
            return {}
        for each in (id, *form.getlist("supersedes")[:MOST_REPLACED]):
            try:
                latest = visit.ledger.history(scope, id=each, reverse=True, limit=EVENTS_A_PAGE).items
            except (Invalid, NotFound):
                changes[each] = None
                continue
            if since := [event for event in latest if event.position > drawn]:
                changes[each] = entries(visit, scope, since)
    return changes
