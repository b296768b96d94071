"""What every event has, as an aggregate sees it and as the log holds it."""

from datetime import datetime
from typing import Any, ClassVar, NotRequired

from eventsourcing.domain import CanMutateAggregate
from pydantic import BaseModel, ConfigDict
from typing_extensions import TypedDict

EVENT_TYPES: dict[str, type["DomainEvent"]] = {}


class DomainEvent(BaseModel, CanMutateAggregate[Any]):
    """An event, as an aggregate decides it.

    A subclass's own fields are its facts, which are permanent, but for `content`, which can be erased. So a fact is a
    fixed word, a count, a stream or a pseudonym, and all that a caller typed goes in `content`.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    type: ClassVar[str]
    """The name under which it is stored, which outlives any move of the class."""
    fact_names: ClassVar[tuple[str, ...]]

    originator_id: int
    originator_version: int
    timestamp: datetime
    actor: str
    scope: str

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
    idempotency: NotRequired[Idempotency]
    content: Any
