"""One memory's events, the status that each led to, and the words for them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ledger.domain.claim import Claim
from ledger.domain.events import Event, claims, erasures, repairs
from ledger.domain.events.memories import (
    MemoryReinstated,
    MemoryRetired,
    MemorySuperseded,
    MemoryWritten,
    ProcedureApproved,
    ProcedureExplained,
    ProcedureRejected,
)
from ledger.domain.memory import MemoryRow, changed_state, revision_state
from ledger.domain.times import parse_micros
from ledger.log import reading
from ledger.log.sql import Sql

ERASED = "erased"

_PHRASES = {
    ProcedureApproved.type: "approved revision {revision}",
    ProcedureRejected.type: "rejected revision {revision}",
    MemoryRetired.type: "retired it",
    MemorySuperseded.type: "replaced it with another memory",
    repairs.MemoryWithheld.type: "withheld it, since a source fell",
    repairs.MemoryReleased.type: "released it, since its sources stand again",
    repairs.WritesVoided.type: "took back writes to it, in revert {revert}",
    repairs.WritesRestored.type: "undid revert {revert}",
    claims.ClaimProposed.type: "proposed it",
    claims.ClaimAdmitted.type: "admitted it",
    claims.ClaimRejected.type: "rejected it",
    claims.ChallengeRefuted.type: "refuted challenge {challenge}",
    claims.ChallengeWithdrawn.type: "withdrew challenge {challenge}",
    claims.ClaimRetracted.type: "retracted it",
    claims.ClaimPromoted.type: "promoted it to a stance",
    claims.ClaimSuperseded.type: "replaced it with another claim",
    erasures.MemoryDeleted.type: "deleted it",
    erasures.ScopeForgotten.type: "forgot its scope",
    erasures.AccountForgotten.type: "forgot the account that proposed it",
}

# These events hold only the ground of the event before them, and are no step of their own.
_GROUNDS = (ProcedureExplained.type, MemoryReinstated.type)
# For a step of two events, by the type of the event that is shown: the other event's offset and type.
_COMPANIONS = {
    MemoryWritten.type: (1, MemoryReinstated.type),
    claims.ClaimPromoted.type: (-1, claims.StanceNamed.type),
    ProcedureApproved.type: (1, ProcedureExplained.type),
    ProcedureRejected.type: (1, ProcedureExplained.type),
}


def step_content(sql: Sql, events: Sequence[Event]) -> dict[int, Any]:
    """Return the content that is not erased, by position, with a promotion's stance and a verdict's ground."""
    content = reading.content_at(sql, [event["position"] for event in events])
    paired = {event["position"]: _COMPANIONS[event["type"]] for event in events if event["type"] in _COMPANIONS}
    nearby = reading.events_at(sql, [position + offset for position, (offset, _) in paired.items()])
    for position, (offset, kind) in paired.items():
        if (other := nearby.get(position + offset)) and other["type"] == kind and other["content"]:
            content[position] = content.get(position, {}) | other["content"]
    return content


def phrase(event: Event) -> str:
    """Say what the actor did, in fixed words and numbers."""
    kind, facts = event["type"], event["facts"]
    if kind == MemoryWritten.type and "copies" in facts:
        verb = "returned it to" if "stand_in" in facts else "reinstated"
        return f"{verb} the revision at position {facts['copies']}, as revision {facts['revision']}"
    if kind == MemoryWritten.type:
        verb = "published" if "staged" in facts else "recorded" if "request" in facts else "wrote"
        return f"{verb} revision {facts['revision']}{', a correction' if 'correction' in facts else ''}"
    if kind == claims.ClaimChallenged.type:
        return f"raised challenge {facts['challenge']}, {'with' if facts['evidenced'] else 'without'} evidence"
    return _PHRASES[kind].format_map(facts)


def claim_steps(sql: Sql, stream: int, through: int) -> list[tuple[Event, str]]:
    """List a claim's envelopes up to a position, each with the status that it led to. A promotion is one step."""
    positions = [position for position in reading.stream_positions(sql, stream) if position <= through]
    steps = claim_statuses(reading.envelopes_at(sql, positions).values())
    return [(event, status) for event, _, status in steps if event["type"] != claims.StanceNamed.type]


def claim_statuses(events: Iterable[Event]) -> Iterator[tuple[Event, str | None, str]]:
    """Yield each event, with its claim's status before and after it. A claim's events must begin with its first."""
    folded: dict[int, Claim] = {}
    for event in events:
        stream = event["stream"]
        before = folded[stream].status if stream in folded else None
        if before is None:
            folded[stream] = Claim.blank(stream, event["scope"])
        folded[stream].replay([event])
        yield event, before, folded[stream].status


def memory_steps(sql: Sql, stream: int, after_version: int, most: int) -> list[tuple[Event, str]]:
    """List up to `most` events of a memory with their statuses, after the events since the revision before them."""
    events = list(reading.events_at(sql, reading.stream_positions(sql, stream, after_version, most)).values())
    # A revision replaces all state, so the fold can begin at one.
    while events and events[0]["type"] != MemoryWritten.type:
        earlier = min(events[0]["version"] - 1, 16)
        positions = reading.stream_positions(sql, stream, events[0]["version"] - 1 - earlier, earlier)
        before = list(reading.events_at(sql, positions).values())
        start = max((index for index, event in enumerate(before) if event["type"] == MemoryWritten.type), default=0)
        events = before[start:] + events
    return [step for step in memory_statuses(events) if step[0]["type"] not in _GROUNDS]


def memory_statuses(events: Iterable[Event]) -> Iterator[tuple[Event, str]]:
    """Yield each event, with the status that it led to. A memory's events must begin with a revision."""
    states: dict[int, MemoryRow] = {}
    for event in events:
        is_revision = event["type"] == MemoryWritten.type
        state = states[event["stream"]] = (
            revision_state(event) if is_revision else changed_state(states[event["stream"]], event)
        )
        yield event, state.status_at(parse_micros(event["time"]))
