"""The log as the `eventsourcing` library reads it, so that its notification readers and projections follow a ledger."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice, takewhile
from typing import Any, NoReturn, cast

import orjson
from eventsourcing.application import Application
from eventsourcing.domain import DomainEventProtocol
from eventsourcing.persistence import (
    ApplicationRecorder,
    InfrastructureFactory,
    Mapper,
    Notification,
    ProgrammingError,
    StoredEvent,
    Subscription,
    Transcoder,
)
from eventsourcing.popo import POPOFactory
from eventsourcing.utils import Environment, register_topic, resolve_topic

from ledger.api.ledger import MAX_PAGE, Ledger
from ledger.api.paging import every_item
from ledger.domain.events import EVENT_TYPES, DomainEvent
from ledger.domain.scopes import ROOT
from ledger.log import reading
from ledger.operations.audit.events import EventView

for _name, _kind in EVENT_TYPES.items():
    register_topic(_name, _kind)
    # The library knows ids that are a UUID or a str, and passes the second sort through as they are.
    _kind.originator_id_type = str


def _types(topics: Sequence[str]) -> list[str] | None:
    """A topic is a type of event, or what `get_topic` gives for its class."""
    return [resolve_topic(topic).type for topic in topics] or None


def _notification(event: EventView) -> Notification:
    state = {"position": event.position, "timestamp": event.time, "actor": event.actor, "scope": event.scope}
    state |= {"run": event.run, "content": event.content, **event.facts}
    return Notification(cast(Any, event.stream), event.version, event.type, orjson.dumps(state), event.position)


class LedgerRecorder(ApplicationRecorder):
    """Reads the events of a scope and below through `log`, so the handle's rights apply and erased content is absent.

    recorder = LedgerRecorder(ledger, "acme")
    recorder.select_notifications(start=1, limit=100)
    """

    def __init__(self, ledger: Ledger, scope: str = ROOT) -> None:
        self.ledger, self.scope = ledger, scope

    def select_notifications(
        self,
        start: int | None,
        limit: int,
        stop: int | None = None,
        topics: Sequence[str] = (),
        *,
        inclusive_of_start: bool = True,
    ) -> list[Notification]:
        after, page = max((start or 0) - inclusive_of_start, 0), min(limit, MAX_PAGE)
        events = every_item(self.ledger.log, self.scope, after=after, types=_types(topics), limit=page)
        wanted = takewhile(lambda event: stop is None or event.position <= stop, events)
        return [_notification(event) for event in islice(wanted, max(limit, 0))]

    def max_notification_id(self) -> int | None:
        return next((event.position for event in self.ledger.log(self.scope, reverse=True, limit=1).items), None)

    def subscribe(self, gt: int | None = None, topics: Sequence[str] = ()) -> "LedgerSubscription":
        return LedgerSubscription(self, gt, topics)

    def select_events(
        self,
        originator_id: Any,
        *,
        gt: int | None = None,
        lte: int | None = None,
        desc: bool = False,
        limit: int | None = None,
    ) -> list[Notification]:
        """Return the events of one stream. It needs direct access to the database."""
        with self.ledger.engine.database.reading() as sql:
            positions = reading.stream_positions(sql, originator_id)[gt:lte]
        events = (each for at in positions[:: -1 if desc else 1] for each in self.select_notifications(at, 1, at))
        return list(islice((each for each in events if each.originator_id == originator_id), limit))

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> NoReturn:
        raise ProgrammingError("a ledger decides its own events; call one of its operations, such as `remember`")


class LedgerSubscription(Subscription[LedgerRecorder]):
    def __init__(self, recorder: LedgerRecorder, gt: int | None, topics: Sequence[str]) -> None:
        super().__init__(recorder, gt, topics)
        self._feed = recorder.ledger.subscribe(recorder.scope, after=gt, types=_types(topics))

    def __next__(self) -> Notification:
        return _notification(next(self._feed))

    def stop(self) -> None:
        super().stop()
        self._feed.close()


class _Transcoder(Transcoder):
    def encode(self, obj: Any) -> bytes:
        return orjson.dumps(obj)

    def decode(self, data: bytes) -> Any:
        state = orjson.loads(data)
        return state | {"timestamp": datetime.fromisoformat(state["timestamp"])}


class _Mapper(Mapper[Any]):
    def to_domain_event(self, stored_event: StoredEvent) -> DomainEventProtocol[Any]:
        """Add the absent facts, and pydantic's slots, to the event that the library has resolved and upcast."""
        upcast = super().to_domain_event(stored_event)
        event = cast("type[DomainEvent]", type(upcast)).model_construct(**vars(upcast))
        vars(event).update(vars(upcast))
        return event


class LedgerApplication(Application[Any]):
    """A read-only application over the ledger that `MEMORY_LEDGER_DB` names, in `env` or in the environment.

    with LedgerApplication(env={"MEMORY_LEDGER_DB": "memory.db"}) as app:
        notifications = list(NotificationLogReader(app.notification_log).read(start=1))
    """

    log_section_size = MAX_PAGE
    recorder: LedgerRecorder

    def construct_factory(self, env: Environment) -> InfrastructureFactory[Any]:
        # `PERSISTENCE_MODULE` may be set for a projection's view. It says nothing about the ledger.
        return POPOFactory(env)

    def construct_mapper(self) -> Mapper[Any]:
        return _Mapper(_Transcoder())

    def construct_recorder(self) -> LedgerRecorder:
        """Override it to follow one scope, or a ledger over HTTP."""
        return LedgerRecorder(Ledger.open(self.env.get("MEMORY_LEDGER_DB"), create=False))

    def close(self) -> None:
        super().close()
        self.recorder.ledger.close()
