"""Which events a revert selects."""

from collections.abc import Sized

from ledger.domain.errors import Invalid
from ledger.domain.events import Event, claims, memories, repairs
from ledger.domain.history import SORTS
from ledger.engine.call import Call
from ledger.log import finding, reading

MAX_SELECTED = 100_000

VOIDABLE = {*SORTS, memories.MemoryRetired.type, memories.MemorySuperseded.type}
JUDGEMENTS = {
    kind.type
    for kind in (
        claims.ClaimAdmitted,
        claims.ClaimRejected,
        claims.ChallengeRefuted,
        claims.ClaimPromoted,
        claims.ClaimRetracted,
        claims.ClaimSuperseded,
        memories.ProcedureApproved,
        memories.ProcedureRejected,
    )
}
_STAGED = memories.MemoryStaged.type
_TYPES = sorted({*VOIDABLE, *JUDGEMENTS, _STAGED, claims.ClaimProposed.type, claims.ClaimChallenged.type})


def selected_events(call: Call, wanted: finding.Selection, after: int, through: int) -> list[Event]:
    """Return the selected envelopes, in order: for a staged copy, its own while it waits, and then its revision's."""
    sql, by_writer = call.sql, wanted.actors is not None or wanted.runs is not None
    found = finding.find(sql, wanted._replace(types=_TYPES), after, through, 2 * MAX_SELECTED + 1)
    _require_at_most(2 * MAX_SELECTED, found)
    events = reading.envelopes_at(sql, found)
    reverts = finding.Selection(types=[repairs.RevertMade.type, repairs.RevertUndone.type])
    of_reverts = {
        each["time"] for each in reading.envelopes_at(sql, finding.find(sql, reverts, after, through)).values()
    }
    # A published copy counts as the work of whoever staged it, not of whoever published it.
    selected = {
        position: event
        for position, event in events.items()
        if event["type"] != _STAGED
        and event["time"] not in of_reverts
        and "stand_in" not in event["facts"]
        and not (by_writer and "staged" in event["facts"])
    }
    copies = [position for position, event in events.items() if event["type"] == _STAGED]
    earlier = finding.find(sql, wanted._replace(types=[_STAGED]), 0, after) if by_writer and after else []
    published = []
    for copy, revision in sql.rows("SELECT stream, published FROM staged WHERE stream IN [?]", [copies + earlier]):
        if copy > after and not revision:
            selected[copy] = events[copy]
        elif copy > after or after < revision <= through:
            published.append(revision)
    selected |= reading.envelopes_at(sql, published)
    _require_at_most(MAX_SELECTED, selected)
    return [selected[position] for position in sorted(selected)]


def _require_at_most(most: int, events: Sized) -> None:
    if len(events) > most:
        raise Invalid(f"this selects more than {MAX_SELECTED:,} events; narrow it with `after` and `through`")


def author_of(event: Event) -> str:
    author: str = event["facts"]["author"] if "staged" in event["facts"] else event["actor"]
    return author
