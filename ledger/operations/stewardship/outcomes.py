"""What an erasure or a revert did, read back from the log."""

from typing import Annotated

from pydantic import Field

from ledger.domain.errors import NotFound
from ledger.domain.events import Event
from ledger.domain.events.erasures import ERASURES, ScopeForgotten
from ledger.domain.events.repairs import RevertMade, RevertUndone
from ledger.domain.fields import MAX_POSITION
from ledger.engine.call import Call
from ledger.engine.erasure.scrub import pending_erasures
from ledger.engine.operation import Read, Result
from ledger.log import finding, reading
from ledger.operations.audit.events import EventView, event_fields
from projections import scope_queries


class OperationOutcome(Result):
    event: EventView = Field(description="The erasure, the revert or the undo.")
    first: int = Field(description="The first position of its operation.")
    last: int = Field(description="The last, which is the one that the operation returned.")
    exact: bool = Field(description="Whether its scope is this one, and not one below, even if the name is erased.")
    counts: dict[str, int] = Field(description="For a `forget`, what the scope held.")
    complete: bool | None = Field(description="For an erasure, whether its bytes have left the files by now.")
    remains: list[str] = Field(description="For an erasure, the known copies that the ledger cannot reach.")
    undone_at: int | None = Field(description="For a revert, where it was undone.")
    runs: list[str] = Field(description="For a revert, the runs that it selected; a pseudonym where the label is gone.")


class Outcome(Read):
    """Say what an erasure or a revert of this scope or below did, and how it stands now."""

    needs = "steward"
    example = {"scope": "acme", "position": 42}

    position: Annotated[int, Field(strict=True, ge=1, le=MAX_POSITION)] = Field(
        description="The position of any event of that operation."
    )

    def read(self, call: Call) -> OperationOutcome:
        after, through = reading.operation_around(call.sql, self.position) if self.position <= call.head else (0, 0)
        wanted = finding.Selection(call.scope, types=[*ERASURES, RevertMade.type, RevertUndone.type])
        found = reading.events_at(call.sql, finding.find(call.sql, wanted, after, through, 1_000)).values()
        # A revert may also discard staging, and a forget may first delete descendants.
        event = min(found, key=_importance, default=None)
        if event is None:
            raise NotFound(f"nothing in {call.path!r} was erased or reverted at position {self.position}")
        erasure, forget = event["type"] in ERASURES, event["type"] == ScopeForgotten.type
        undoings = reading.stream_positions(call.sql, event["stream"], 1) if event["type"] == RevertMade.type else []
        return OperationOutcome(
            position=call.position,
            event=EventView(**event_fields(call.sql, [event])[0]),
            first=after + 1,
            last=through,
            exact=event["scope"] == call.scope,
            counts={name: count for name, count in event["facts"].items() if forget and type(count) is int},
            complete=event["position"] not in pending_erasures(call.sql) if erasure else None,
            remains=call.services.database.remains() if erasure else [],
            undone_at=min(undoings, default=None),
            runs=scope_queries.run_labels(call.sql, call.scope, event["facts"].get("runs", [])),
        )


def _importance(event: Event) -> tuple[bool, bool, int]:
    return event["type"] in ERASURES, event["type"] != ScopeForgotten.type, event["position"]
