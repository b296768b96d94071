"""Between an aggregate's events and the log's."""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class LoggedEvent(StoredEvent):
    """`state` is the content as JSON; it is empty when there is none, and when loading an aggregate."""

    event: Event


class OrjsonTranscoder(Transcoder):
    def encode(self, obj: Any) -> bytes:
        return orjson.dumps(obj)

    def decode(self, data: bytes) -> Any:
        return orjson.loads(data)


class EventMapper(Mapper[Any]):
    """Splits an event into envelope and content, under its stable type name."""

    def to_stored_event(self, domain_event: DomainEventProtocol[Any]) -> LoggedEvent:
        decided = cast(DomainEvent, domain_event)
        fields = decided.__dict__
        content = fields.get("content")
        event: Event = {
            "position": 0,
            "time": _stamp(decided.timestamp),
            "type": decided.type,
            "actor": decided.actor,
            "scope": decided.scope,
            "stream": decided.originator_id,
            "version": decided.originator_version,
            "facts": {name: fields[name] for name in decided.fact_names if fields[name] is not None},
            "commitment": None,
            "content": content,
        }
        state = b"" if content is None else self.transcoder.encode(content)
        return LoggedEvent(cast(Any, decided.originator_id), decided.originator_version, decided.type, state, event)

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
