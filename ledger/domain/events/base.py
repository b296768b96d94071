"""What every event has, as an aggregate sees it and as the log holds it."""

from datetime import datetime
from typing import Any, ClassVar, NotRequired

from eventsourcing.domain import CanMutateAggregate
from pydantic import BaseModel, ConfigDict
from typing_extensions import TypedDict

EVENT_TYPES: dict[str, type["DomainEvent"]] = {}


class DomainEvent(BaseModel, CanMutateAggregate[Any]):
    """A type of event: its schema, and the typed form that aggregates fold.

    A subclass's own fields are its facts, which are permanent, but for `content`, which can be erased. So a fact is a
    fixed word, a count, a stream or a pseudonym, and all that a caller typed goes in `content`.
    """

    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid")

    type: ClassVar[str]
    """The name under which it is stored, which outlives any move of the class."""
    fact_names: ClassVar[tuple[str, ...]]
    label: ClassVar[str | None] = None
    """The field of its content by which read models name and sort it."""

    originator_id: int
    originator_version: int
    timestamp: datetime
    actor: str
    scope: str
    position: int

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        cls.fact_names = tuple(name for name in cls.model_fields if name not in {*DomainEvent.model_fields, "content"})
        if "type" in vars(cls):
            EVENT_TYPES[cls.type] = cls

    def apply(self, aggregate: Any) -> None:
        aggregate.apply(self)


class Idempotency(TypedDict):
    """Marks the last event of a keyed write."""

    key: str
    events: int
    fingerprint: str
    outcome: dict[str, Any]


class Event(TypedDict):
    """An event, as the log holds it: its envelope, and its content unless it has none or that was erased."""

    position: int
    time: str
    type: str
    actor: str
    scope: str
    stream: int
    version: int
    facts: dict[str, Any]
    commitment: str | None
    run: NotRequired[str]
    idempotency: NotRequired[Idempotency]
    content: Any


def domain_event(event: Event) -> DomainEvent:
    """The event as an aggregate folds it: from its envelope alone."""
    fields = {
        "originator_id": event["stream"],
        "originator_version": event["version"],
        "timestamp": event["time"],
        "actor": event["actor"],
        "scope": event["scope"],
        "position": event["position"],
        **event["facts"],
    }
    typed: DomainEvent = EVENT_TYPES[event["type"]].__pydantic_validator__.validate_python(fields)
    return typed
