"""Between an aggregate's events and the log's."""

from datetime import datetime
from functools import lru_cache
from typing import Any, cast

import orjson
from eventsourcing.domain import DomainEventProtocol
from eventsourcing.persistence import Mapper, StoredEvent, Transcoder

from ledger.domain.events import EVENT_TYPES, DomainEvent, Event
from ledger.domain.times import stamp

# The events of one operation share a time.
_stamp = lru_cache(maxsize=1)(stamp)


class LoggedEvent(StoredEvent):
    """`state` is the content as JSON; it is empty when there is none, and when loading an aggregate."""

    event: Event

    def __init__(self, event: Event, state: bytes = b"") -> None:
        # One update, where a frozen dataclass would make a slow call for each field.
        self.__dict__.update(
            originator_id=event["stream"],
            originator_version=event["version"],
            topic=event["type"],
            state=state,
            event=event,
        )


class OrjsonTranscoder(Transcoder):
    def encode(self, obj: Any) -> bytes:
        return orjson.dumps(obj)

    def decode(self, data: bytes) -> Any:
        return orjson.loads(data)


class EventMapper(Mapper[Any]):
    """Splits an event into envelope and content, under its stable type name."""

    def to_stored_event(self, domain_event: DomainEventProtocol[Any]) -> LoggedEvent:
        kind = cast("type[DomainEvent]", type(domain_event))
        fields = domain_event.__dict__
        facts = {}
        for name in kind.fact_names:
            if (fact := fields[name]) is not None:
                facts[name] = fact
        content = fields.get("content")
        event: Event = {
            "position": 0,
            "time": _stamp(fields["timestamp"]),
            "type": kind.type,
            "actor": fields["actor"],
            "scope": fields["scope"],
            "stream": fields["originator_id"],
            "version": fields["originator_version"],
            "facts": facts,
            "commitment": None,
            "content": content,
        }
        return LoggedEvent(event, b"" if content is None else self.transcoder.encode(content))

    def to_domain_event(self, stored_event: StoredEvent) -> DomainEvent:
        return domain_event(cast(LoggedEvent, stored_event).event)


def domain_event(event: Event) -> DomainEvent:
    """The event as an aggregate folds it: from its envelope alone."""
    return EVENT_TYPES[event["type"]](
        originator_id=event["stream"],
        originator_version=event["version"],
        timestamp=datetime.fromisoformat(event["time"]),
        actor=event["actor"],
        scope=event["scope"],
        **event["facts"],
    )
