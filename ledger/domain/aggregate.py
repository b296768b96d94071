"""The base of every aggregate."""

from datetime import datetime
from typing import Any, NamedTuple, Self

from eventsourcing.domain import BaseAggregate

from ledger.domain.events import DomainEvent


class Decision(NamedTuple):
    """Who decides, when, and the events so far. An operation's aggregates share it, to keep its events in order."""

    actor: str
    time: datetime
    events: list[Any]


class Aggregate(BaseAggregate[Any]):
    """One stream. State is folded from envelopes alone, so an erasure never changes it.

    Used as it is, it suits a stream with no rules of its own, such as a grant or a message.
    """

    @classmethod
    def at(cls, stream: int, version: int, scope: str, decision: Decision) -> Self:
        """A blank aggregate, ready for the event after `version`."""
        aggregate = object.__new__(cls)
        aggregate.__base_init__(stream, version, decision.time)
        aggregate.scope = scope
        aggregate.start()
        aggregate.join(decision)
        return aggregate

    def start(self) -> None:
        """Sets the state that precedes every event."""
        self.scope: str

    def join(self, decision: Decision) -> None:
        self.decision = decision
        self._pending_events = decision.events

    def apply(self, event: DomainEvent) -> None:
        """Folds one event into the state."""

    def emit(self, kind: type[DomainEvent], **fields: Any) -> None:
        """As `trigger_event`, with the decision's actor and time, and without its four copies of the fields."""
        fields["originator_id"], fields["originator_version"] = self._id, self._version + 1
        fields["actor"], fields["timestamp"], _ = self.decision
        fields["scope"] = self.scope
        event = kind.__pydantic_validator__.validate_python(fields)
        event.mutate(self)
        self._pending_events.append(event)
