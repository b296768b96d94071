"""A memory with all that bears on a steward's decision about it."""

from collections.abc import Sequence

from pydantic import Field

from ledger.domain.events import Event
from ledger.domain.events.claims import ChallengeRefuted, ChallengeWithdrawn, ClaimChallenged
from ledger.domain.status import FINAL
from ledger.engine.call import Call
from ledger.engine.operation import Model
from ledger.log import reading
from ledger.operations.views import MemoryView, views
from projections import memories, names, status_queries
from projections.memories import MemoryRow

MOST_CHALLENGES = 20
MOST_REPLACED = 50
MOST_SIMILAR = 3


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
    since: int = Field(description="The position at which it got its status, or became unsupported.")
    time: str = Field(description="The time of that position.")
    challenges: list[OpenChallenge] = Field(description=f"Up to {MOST_CHALLENGES} open ones, the evidenced first.")
    open_challenges: int
    own_challenges: list[int] = Field(description=f"The numbers of up to {MOST_CHALLENGES} that the caller raised.")
    replaces: list[MemoryView] = Field(
        description=f"Up to {MOST_REPLACED} claims that it asks to replace and that are not yet final."
    )
    replaced: list[MemoryView] = Field(description="The claims that it asks to replace and that are final already.")
    rivals: list[MemoryView] = Field(description="The other claims, not yet final, that took the place of those.")
    unsupported: bool = Field(description="Whether a memory that its evidence names has gone since its verdict.")
    similar: list[MemoryView] = Field(
        description=f"If asked for, up to {MOST_SIMILAR} admitted claims like a candidate, most alike first."
    )
    approved: MemoryView | None = Field(description="For a draft, the procedure as it was last approved.")


def _open_challenges(call: Call, claims: Sequence[MemoryRow]) -> dict[int, list[Event]]:
    """Return the envelopes of each claim's open challenges, by its stream."""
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


def _succession(call: Call, claim: MemoryRow, ids: list[str]) -> dict[str, list[MemoryView]]:
    """Sort the claims that a claim asks to replace into the fields `replaces`, `replaced` and `rivals`."""
    asked = {} if claim.status in FINAL or not ids else memories.by_ids(call.sql, claim.scope, ids, call.as_of)
    rows = [row for _, row in sorted(asked.items())]
    successors = {row.superseded_by for row in rows if row.superseded_by} - {
        claim.stream,
        *(row.stream for row in rows),
    }
    fields = {
        "replaces": [row for row in rows if row.status not in FINAL],
        "replaced": [row for row in rows if row.status in FINAL and row.superseded_by != claim.stream],
        "rivals": [
            row
            for row in sorted(memories.by_streams(call.sql, successors, call.as_of).values())
            if row.status not in FINAL
        ],
    }
    return {name: views(call, found[:MOST_REPLACED]) for name, found in fields.items()}


def _similar(call: Call, candidate: MemoryRow, text: str, shown: set[int | None]) -> list[MemoryView]:
    """Rank the admitted claims of the candidate's scope and above, less those that its case already shows."""
    from ledger.operations.recall.search import Search

    search = Search(call, text, scope=candidate.scope)
    streams = [hit.stream for hit in search.best(search.among(bucket="system"), MOST_SIMILAR + len(shown))]
    rows = memories.by_streams(call.sql, streams, call.as_of)
    alike = [rows[stream] for stream in streams if stream in rows and stream not in shown]
    return views(call, [row for row in alike if row.status == "admitted"][:MOST_SIMILAR])


def _is_callers(call: Call, challenge: Event) -> bool:
    within: str = challenge["facts"].get("within", challenge["scope"])
    return challenge["actor"] == call.actor and within.startswith(call.confinement)


def cases(call: Call, rows: Sequence[MemoryRow], unsupported: dict[int, int], *, similar: bool) -> list[Case]:
    """Build a case for each row. `unsupported` gives, by stream, the position at which a claim's evidence went."""
    since = {row.stream: unsupported.get(row.stream, row.since) for row in rows}
    began = reading.envelopes_at(call.sql, set(since.values()))
    disputes = _open_challenges(call, [row for row in rows if row.sort == "claim" and row.status not in FINAL])
    found = []
    for row, record in zip(rows, views(call, rows), strict=True):
        inherited = not call.holds("reader", row.scope)
        own = [each for each in disputes.get(row.stream, []) if _is_callers(call, each)]
        challenges = own if inherited else disputes.get(row.stream, [])
        succession = _succession(call, row, [] if inherited else record.supersedes)
        shown = {view.stream for listed in succession.values() for view in listed}
        compared = similar and row.status == "candidate" and not inherited
        approved = status_queries.last_approved(call.sql, row) if row.status == "draft" else None
        found.append(
            Case(
                record=record,
                since=since[row.stream],
                time=began[since[row.stream]]["time"],
                unsupported=row.stream in unsupported,
                challenges=_challenge_views(call, challenges[:MOST_CHALLENGES]),
                open_challenges=len(challenges),
                own_challenges=[each["facts"]["challenge"] for each in own[:MOST_CHALLENGES]],
                **succession,
                similar=_similar(call, row, record.text, shown) if compared else [],
                approved=approved and views(call, [approved])[0],
            )
        )
    return found
