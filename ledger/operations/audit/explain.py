"""Why a memory is visible, or hidden."""

from pydantic import Field

from ledger.domain.events import Event, claims, repairs
from ledger.domain.events.memories import MemoryRetired, MemorySuperseded, ProcedureApproved, ProcedureRejected
from ledger.domain.fields import Name, Scope
from ledger.domain.scopes import lineage
from ledger.domain.status import FINAL
from ledger.engine.call import Call
from ledger.engine.operation import HistoricalRead, Result
from ledger.log import reading
from ledger.operations.audit import story
from projections import memories, names, staging
from projections.event_names import EventNames
from projections.lineage import sources_at
from projections.memories import MemoryRow
from projections.status import VERDICTS

_CHANGED_SOURCE = "has changed its text, or lost the revision that was used."
_MOST_EVENTS_TOLD = 5
_LEADS = {
    "published": "It is published",
    "draft": "It is a draft, and awaits a steward's review",
    "candidate": "It is a candidate, and awaits a steward's verdict",
    "suspended": "It is suspended while a challenge with evidence is open",
    "retired": "It is retired, until its next revision",
    "reverted": "It is reverted: every revision is void",
    "expired": "It has passed its expires_at",
    "stale": "It is stale, since a source that it was derived from has fallen",
}
_REASSESSMENTS = (repairs.WritesVoided.type, repairs.WritesRestored.type)
# Beside the revision itself, the last event of these types decides each status of a memory.
_DECIDED_BY = {
    "published": _REASSESSMENTS,
    "approved": (ProcedureApproved.type,),
    "rejected": (ProcedureRejected.type,),
    "retired": (MemoryRetired.type, *_REASSESSMENTS),
    "superseded": (MemorySuperseded.type, *_REASSESSMENTS),
    "reverted": _REASSESSMENTS,
    "stale": (repairs.MemoryWithheld.type,),
}


class Explanation(Result):
    visible: bool
    status: str | None = Field(description="`staged` if only a staged copy waited; null if it was not yet written.")
    reason: str
    because: list[int] = Field(description="The positions of the events that decide it.")


class Explain(HistoricalRead):
    """Say whether a memory is visible, and which events decide that."""

    needs = "steward"
    example = {"scope": "acme", "id": "sys:refunds", "seen_from": "acme/alice"}

    id: Name = Field(description="The memory's id, in this exact scope.")
    seen_from: Scope | None = Field(default=None, description="The scope of the reader. By default, the memory's own.")

    def read(self, call: Call) -> Explanation:
        if (row := call.memory(self.id)) is None:
            return self._unwritten(call)
        events = _deciding_for_claim(call, row) if row.sort == "claim" else _deciding_for_memory(call, row)
        status, fallen = row.status_at(call.now), _fallen_sources(call, row)
        final = ", which is final" if row.sort == "claim" and status in FINAL else ""
        reason = f"{_LEADS.get(status, f'It is {status}{final}')}: {_tell(call, events)}.{_tell_sources(call, fallen)}"
        inherited = call.path in lineage(self.seen_from or call.path)
        if not inherited:
            reason = f"{self.seen_from!r} is not {call.path!r} or below it, so it sees nothing of that scope. {reason}"
        because = sorted({event["position"] for event in events} | {source.since for source in fallen})
        visible = row.visible_at(call.now) and inherited
        return Explanation(position=call.position, visible=visible, status=status, reason=reason, because=because)

    def _unwritten(self, call: Call) -> Explanation:
        copies = sorted(staging.copies(call.sql, call.scope, self.id))
        status, because = None, [copy for copy in copies if copy <= call.position]
        if because:
            status, reason = "staged", f"It is staged, at position {because[0]}, and has not been published."
        elif later := memories.by_id(call.sql, call.scope, self.id):
            because, reason = [later.stream], f"It did not exist yet: it was first written at position {later.stream}."
        elif copies:
            because, reason = copies[:1], f"It did not exist yet: it was first staged at position {copies[0]}."
        else:
            raise call.missing("memory", self.id)
        return Explanation(position=call.position, visible=False, status=status, reason=reason, because=because)


def _deciding_for_memory(call: Call, row: MemoryRow) -> list[Event]:
    """Return the event of the current revision, and then the last event since that led to the status, if any."""
    revision = reading.envelopes_at(call.sql, [row.written])[row.written]
    later = [at for at in reading.stream_positions(call.sql, row.stream, revision["version"]) if at <= row.since]
    types = _DECIDED_BY.get(row.status_at(call.now), ())
    deciding = [event for event in reading.envelopes_at(call.sql, later).values() if event["type"] in types]
    return [revision, *deciding[-1:]]


def _deciding_for_claim(call: Call, row: MemoryRow) -> list[Event]:
    events = [event for event, _ in story.claim_steps(call.sql, row.stream, call.position)]
    if row.status in FINAL:
        return events[-1:]
    verdict = next((event for event in reversed(events) if event["type"] in VERDICTS), events[0])
    if row.status in ("candidate", "rejected"):
        return [verdict]
    disputes, answers = dict[int, Event](), []
    for event in events:
        if event["type"] == claims.ClaimChallenged.type:
            if event["facts"]["evidenced"]:
                disputes[event["facts"]["challenge"]] = event
        elif disputes.pop(event["facts"].get("challenge", 0), None):
            answers.append(event)
    # An admitted claim stands because each challenge with evidence was closed.
    return sorted([verdict, *(disputes.values() or answers)], key=lambda event: event["position"])


def _fallen_sources(call: Call, row: MemoryRow) -> list[MemoryRow]:
    """List the fallen sources of a stale memory, as far as the caller may read them."""
    edges = sources_at(call.sql, [row.written]).get(row.written, []) if row.status == "stale" else []
    found = memories.by_streams(call.sql, [edge.source for edge in edges], call.as_of)
    return [
        each
        for edge in edges
        if (each := found.get(edge.source)) and call.may_read(each) and not each.stands_for(edge.text)
    ]


def _tell_sources(call: Call, fallen: list[MemoryRow]) -> str:
    paths = names.scope_names(call.sql, {source.scope for source in fallen})
    return "".join(
        f" Its source {source.id!r} in {paths[source.scope]!r} "
        + (_CHANGED_SOURCE if source.sound and not source.stale else f"is {source.status}.")
        for source in fallen[:_MOST_EVENTS_TOLD]
    )


def _tell(call: Call, events: list[Event]) -> str:
    told = events[:_MOST_EVENTS_TOLD]
    actors = EventNames(call.sql, told)
    clauses = [
        f"{actors.account(event, event['actor'])} {story.phrase(event)} (position {event['position']})"
        for event in told
    ]
    if untold := len(events) - len(told):
        clauses.append(f"and {untold:,} more")
    return "; ".join(clauses)
