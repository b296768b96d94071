"""What happened to one memory."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from ledger.domain.errors import Invalid, NotFound
from ledger.domain.events import Event, claims
from ledger.domain.events.erasures import ERASURES
from ledger.domain.events.memories import MemoryWritten
from ledger.domain.fields import MAX_POSITION, Flag, Name
from ledger.engine.call import Call
from ledger.engine.paging import Listing, Page
from ledger.log import reading
from ledger.operations.audit import story
from ledger.operations.audit.events import EventView, event_fields
from projections import erasures, memories
from projections.event_names import EventNames

_BEGINNINGS = (MemoryWritten.type, claims.ClaimProposed.type)


class OfOneMemory(Listing):
    """A steward's listing about one memory, which is named by its id or its stream."""

    needs = "steward"

    id: Name | None = Field(default=None, description="The memory's id, in this exact scope.")
    stream: Annotated[int, Field(strict=True, ge=1, le=MAX_POSITION)] | None = Field(
        default=None, description="In place of `id`, the stream of a memory here or below, even a deleted one."
    )
    reverse: Flag = Field(default=False, description="Newest first.")

    def check(self) -> None:
        if self.id is None and self.stream is None:
            raise Invalid("is required, or `stream` for a deleted memory", "id")
        if self.id is not None and self.stream is not None:
            raise Invalid("cannot be given with an id", "stream")

    def first_event(self, call: Call) -> Event:
        stream = self.stream or call.find(self.id or "").stream
        first = reading.envelopes_at(call.sql, [stream]).get(stream)
        # One answer for every miss, so that a steward learns nothing about another scope's streams.
        if not (
            first and first["version"] == 1 and first["type"] in _BEGINNINGS and first["scope"].startswith(call.scope)
        ):
            raise NotFound(f"{call.path!r} has no memory on stream {stream}", "stream")
        return first


class Step(EventView):
    actor: str | None = Field(description="Null for an erasure made above the caller's own subtree.")  # type: ignore[assignment]
    status: str = Field(description="The status that it led to; `erased` for the event that erased the memory.")
    summary: str = Field(description="What the actor did, such as `refuted challenge 2`.")
    author: str | None = Field(default=None, description="Who staged a published revision, or wrote a copied one.")
    superseded_by: str | None = Field(default=None, description="The id of the memory or claim that took over.")


class HistoryPage(Page):
    items: list[Step]


class History(OfOneMemory):
    """Tell one memory's story, oldest first: each event, and the status that it led to."""

    example = {"scope": "acme", "id": "sys:refunds"}

    def read(self, call: Call) -> HistoryPage:
        low, high = self._bounds()
        first = self.first_event(call)
        steps = self._steps(call, first, low, high)
        erasure = erasures.erased_at(call.sql, first["scope"], first["stream"])
        if erasure and high > MAX_POSITION:
            # An erasure is on a stream of its own, and sorts after every version of the memory.
            steps.append((MAX_POSITION, reading.envelopes_at(call.sql, [erasure])[erasure], story.ERASED))
        page, cursor = self.cut(steps[:: -1 if self.reverse else 1], lambda step: step[:1])
        return HistoryPage(position=call.position, items=_views(call, [step[1:] for step in page]), next_cursor=cursor)

    def _bounds(self) -> tuple[int, int]:
        """Return the versions between which this page lies, both left out."""
        if self.cursor is None:
            return 0, MAX_POSITION + 1
        (last,) = self.resume(0)
        return (0, last) if self.reverse else (last, MAX_POSITION + 1)

    def _steps(self, call: Call, first: Event, low: int, high: int) -> list[tuple[int, Event, str]]:
        """Read enough of the steps between two versions to fill the page, oldest first, each with its version."""
        stream = first["stream"]
        if first["type"] == claims.ClaimProposed.type:
            steps = story.claim_steps(call.sql, stream, call.head)
        else:
            # A verdict on a procedure and its ground are two events, and one step.
            enough = 2 * self.limit + 2
            if self.reverse:
                low = max(min(high - 1, reading.last_versions(call.sql, [stream])[stream]) - enough, 0)
            steps = story.memory_steps(call.sql, stream, low, enough)
        return [(event["version"], event, status) for event, status in steps if low < event["version"] < high]


def _views(call: Call, steps: Sequence[tuple[Event, str]]) -> list[Step]:
    events = [event for event, _ in steps]
    content = story.step_content(call.sql, events)
    facts = [event["facts"] for event in events]
    named = EventNames(call.sql, events)
    replacing = [each.get("by") or each.get("state", {}).get("by", 0) for each in facts]
    successors = memories.by_streams(call.sql, replacing)
    views = []
    for (event, status), fields, by in zip(steps, event_fields(call.sql, events), replacing, strict=True):
        position, successor = event["position"], successors.get(by)
        fields["content"] = content.get(position)
        if event["type"] in ERASURES and not call.holds("steward", event["scope"]):
            # An erasure made higher up also counts or names what other tenants held.
            fields |= {"actor": None, "account": None, "facts": {}}
        author = named.account(event, event["facts"]["author"]) if "author" in event["facts"] else None
        views.append(
            Step(
                **fields,
                status=status,
                summary=story.phrase(event),
                author=author,
                superseded_by=successor and successor.id,
            )
        )
    return views
