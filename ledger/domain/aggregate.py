"""The base of every aggregate."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Self

from eventsourcing.domain import BaseAggregate

from ledger.domain.decision import Decision
from ledger.domain.events import DomainEvent, Event, domain_event

_NEVER = datetime.min.replace(tzinfo=UTC)


class Aggregate(BaseAggregate[Any]):
    """A stream that has rules. Its state is folded from envelopes alone, so an erasure never changes it."""

    scope: str
    decision: Decision

    @classmethod
    def blank(cls, stream: int, scope: str) -> Self:
        """The aggregate before its first event."""
        aggregate = object.__new__(cls)
        aggregate.__base_init__(stream, 0, _NEVER)
        aggregate.scope = scope
        aggregate.start()
        return aggregate

    def start(self) -> None:
        """Sets the state that precedes every event."""

    def apply(self, event: DomainEvent) -> None:
        """Folds one event into the state."""

    def replay(self, events: Iterable[Event]) -> Self:
        for event in events:
            domain_event(event).mutate(self)
        return self

    def join(self, decision: Decision) -> Self:
        """Makes the aggregate's commands add their events to a decision."""
        self.decision = decision
        decision.aggregates.append(self)
        return self

    def emit(self, kind: type[DomainEvent], content: Any = None, **facts: Any) -> None:
        self.replay([self.decision.add(kind, facts, content, self.scope, (self.id, self.version))])
