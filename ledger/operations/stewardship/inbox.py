"""What waits for a steward, with all that bears on the decision."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from ledger.domain.events import Event
from ledger.domain.events.claims import ChallengeRefuted, ChallengeWithdrawn, ClaimChallenged
from ledger.domain.fields import ANY_CASE, Name
from ledger.domain.status import FINAL
from ledger.engine.call import Call
from ledger.engine.operation import HistoricalRead, Model, Result
from ledger.engine.paging import Listing, Page
from ledger.log import reading
from ledger.operations.views import MemoryView, views
from projections import memories, names, stewardship_queries
from projections.memories import MemoryRow
from projections.stewardship_queries import WAITING

MOST_CHALLENGES = 20
MOST_REPLACED = 50


class OpenChallenge(Model):
    challenge: int
    author: str
    ground: str | None
    evidence_refs: list[dict[str, str]]
    evidenced: bool
    position: int
    time: str


class Case(Model):
    """A memory, and what a steward weighs in deciding on it."""

    record: MemoryView
    since: int = Field(description="The position at which it got its status.")
    time: str = Field(description="The time of that position.")
    challenges: list[OpenChallenge] = Field(description=f"Up to {MOST_CHALLENGES} open ones, the evidenced first.")
    open_challenges: int
    replaces: list[MemoryView] = Field(
        description=f"Up to {MOST_REPLACED} claims that it asks to replace and that are not yet final."
    )
    approved: MemoryView | None = Field(description="For a draft, the procedure as it was last approved.")


def _open_challenges(call: Call, claims: Sequence[MemoryRow]) -> dict[int, list[Event]]:
    """Their envelopes, by stream."""
    positions = reading.positions_of_streams(call.sql, [claim.stream for claim in claims])
    raised: dict[int, dict[int, Event]] = {claim.stream: {} for claim in claims}
    for event in reading.envelopes_at(call.sql, [each for each in positions if each <= call.position]).values():
        if event["type"] == ClaimChallenged.type:
            raised[event["stream"]][event["facts"]["challenge"]] = event
        elif event["type"] in (ChallengeRefuted.type, ChallengeWithdrawn.type):
            del raised[event["stream"]][event["facts"]["challenge"]]
    return {
        stream: sorted(events.values(), key=lambda event: not event["facts"]["evidenced"])
        for stream, events in raised.items()
    }


def _challenge_views(call: Call, events: Sequence[Event]) -> list[OpenChallenge]:
    if not events:
        return []
    content = reading.content_at(call.sql, [event["position"] for event in events])
    authors = names.account_names(call.sql, {event["actor"] for event in events})
    return [
        OpenChallenge(
            **{"ground": None, "evidence_refs": [], **content.get(event["position"], {}), **event["facts"]},
            author=authors[event["actor"]],
            position=event["position"],
            time=event["time"],
        )
        for event in events
    ]


def _replaceable(call: Call, claim: MemoryRow, ids: list[str]) -> list[MemoryView]:
    if not ids or claim.status in FINAL:
        return []
    found = memories.by_ids(call.sql, claim.scope, ids, call.as_of)
    return views(call, [row for _, row in sorted(found.items()) if row.status not in FINAL][:MOST_REPLACED])


def _is_callers(call: Call, challenge: Event) -> bool:
    within: str = challenge["facts"].get("within", challenge["scope"])
    return challenge["actor"] == call.actor and within.startswith(call.confinement)


def cases(call: Call, rows: Sequence[MemoryRow]) -> list[Case]:
    began = reading.envelopes_at(call.sql, [row.since for row in rows])
    disputes = _open_challenges(call, [row for row in rows if row.sort == "claim" and row.status not in FINAL])
    found = []
    for row, record in zip(rows, views(call, rows), strict=True):
        inherited = not call.holds("reader", row.scope)
        challenges = [each for each in disputes.get(row.stream, []) if not inherited or _is_callers(call, each)]
        approved = stewardship_queries.last_approved(call.sql, row) if row.status == "draft" else None
        found.append(
            Case(
                record=record,
                since=row.since,
                time=began[row.since]["time"],
                challenges=_challenge_views(call, challenges[:MOST_CHALLENGES]),
                open_challenges=len(challenges),
                replaces=[] if inherited else _replaceable(call, row, record.supersedes),
                approved=approved and views(call, [approved])[0],
            )
        )
    return found


class InboxPage(Page):
    items: list[Case]
    counts: dict[str, int] = Field(description="How many wait in each status, on all pages and whatever `status` is.")


class Inbox(Listing, HistoricalRead):
    """List the candidates, suspended claims and draft procedures here and below, longest waiting first."""

    needs = "steward"
    example = {"scope": "acme", "status": "suspended"}

    status: Annotated[Literal["candidate", "suspended", "draft"], ANY_CASE] | None = Field(
        default=None, description="Only this status."
    )

    def read(self, call: Call) -> InboxPage:
        (after,) = self.resume(0)
        statuses = [self.status] if self.status else WAITING
        found = stewardship_queries.longest_waiting(call.sql, call.scope, statuses, after, self.limit + 1, call.as_of)
        rows, cursor = self.cut(found, lambda row: [row.since])
        counts = {each: stewardship_queries.count_status(call.sql, call.scope, each, call.as_of) for each in WAITING}
        return InboxPage(position=call.position, items=cases(call, rows), counts=counts, next_cursor=cursor)


class DossierResult(Result):
    case: Case


class Dossier(HistoricalRead):
    """Read one memory as the inbox would give it, whatever its status. An inheritor sees only its own challenges."""

    upward = True
    example = {"scope": "acme", "id": "sys:refunds"}

    id: Name = Field(description="The memory's id.")

    def read(self, call: Call) -> DossierResult:
        return DossierResult(position=call.position, case=cases(call, [call.find(self.id)])[0])
