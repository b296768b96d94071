"""Each change in the status of a claim or a procedure, from envelopes alone, so that no erasure alters the answer."""

from collections.abc import Sequence
from typing import Any

from ledger.domain.events import CLAIM_EVENTS, Event
from ledger.domain.events.memories import MemoryWritten, ProcedureApproved, ProcedureRejected
from ledger.domain.status import written_status
from ledger.log import reading
from ledger.log.sql import Sql
from ledger.operations.audit.story import claim_statuses

_REVIEWED = {ProcedureApproved.type: "approved", ProcedureRejected.type: "rejected"}


class StatusChanges:
    def __init__(self, procedures: dict[int, str]) -> None:
        """`procedures` has the latest status of each stream that has ever been one."""
        self._procedures = procedures

    def among(self, sql: Sql, events: Sequence[Event]) -> list[dict[str, Any]]:
        """Give it each batch of the log in turn."""
        changes = [*self._of_procedures(events), *_of_claims(sql, [e for e in events if e["type"] in CLAIM_EVENTS])]
        return sorted(changes, key=lambda change: change["position"])

    def _of_procedures(self, events: Sequence[Event]) -> list[dict[str, Any]]:
        changes, known, written = [], self._procedures, MemoryWritten.type
        for event in events:
            if event["type"] != written:
                status = _REVIEWED.get(event["type"])
            elif event["facts"]["layer"] == "procedural" or event["stream"] in known:
                status = written_status(event["facts"]["layer"])
            else:
                continue
            previous = known.get(event["stream"], "published" if event["version"] > 1 else None)
            if status and status != previous:
                known[event["stream"]] = status
                changes.append({**event, "sort": "procedure", "previous": previous, "status": status})
        return changes


def _of_claims(sql: Sql, events: list[Event]) -> list[dict[str, Any]]:
    if not events:
        return []
    first = events[0]["position"]
    older = list({event["stream"] for event in events if event["stream"] < first})
    earlier = reading.envelopes_at(sql, [at for at in reading.positions_of_streams(sql, older) if at < first])
    return [
        {**event, "sort": "claim", "previous": previous, "status": status}
        for event, previous, status in claim_statuses([*earlier.values(), *events])
        if status != previous and event["position"] >= first
    ]
