"""Each change of status, from envelopes alone, so that no erasure alters the answer."""

from collections.abc import Iterator, Sequence
from typing import Any

from ledger.domain.events import CLAIM_EVENTS, Event
from ledger.domain.memory import STATE_EVENTS
from ledger.log import reading
from ledger.log.sql import Sql
from ledger.operations.audit.story import claim_statuses, memory_statuses

Change = tuple[Event, str, str | None, str]
"""An event, the sort of thing that it is about, and the status before and after it."""


def status_changes(sql: Sql, events: Sequence[Event]) -> list[dict[str, Any]]:
    """The changes that a batch of the log made. An ordinary memory's first revision counts as none."""
    revised = {event["stream"] for event in events if _may_change_a_memory(event)}
    of_memories = _from_their_start(sql, [event for event in events if event["stream"] in revised])
    of_claims = _from_their_start(sql, [event for event in events if event["type"] in CLAIM_EVENTS])
    changes = [
        *_of_memories(of_memories),
        *((event, "claim", old, new) for event, old, new in claim_statuses(of_claims)),
    ]
    return [
        {**event, "sort": sort, "previous": previous, "status": status}
        for event, sort, previous, status in sorted(changes, key=lambda change: change[0]["position"])
        if status != previous and (previous or status != "published") and event["position"] >= events[0]["position"]
    ]


def _may_change_a_memory(event: Event) -> bool:
    facts = event["facts"]
    is_unusual = event["version"] > 1 or facts.get("layer") == "procedural"
    return is_unusual and event["type"] in STATE_EVENTS and facts.get("sort", "memory") == "memory"


def _from_their_start(sql: Sql, events: list[Event]) -> list[Event]:
    """The envelopes of these events, after those that came before on their streams."""
    if not events:
        return []
    first = events[0]["position"]
    older = list({event["stream"] for event in events if event["stream"] < first})
    earlier = reading.envelopes_at(sql, [at for at in reading.positions_of_streams(sql, older) if at < first])
    return [*earlier.values(), *(event | {"content": None} for event in events)]


def _of_memories(events: list[Event]) -> Iterator[Change]:
    statuses, procedures = dict[int, str](), set[int]()
    for event, status in memory_statuses(events):
        stream = event["stream"]
        if event["facts"].get("layer") == "procedural":
            procedures.add(stream)
        yield event, "procedure" if stream in procedures else "memory", statuses.get(stream), status
        statuses[stream] = status
