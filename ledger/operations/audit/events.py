"""Reading the log itself."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ledger.domain.events import EVENT_TYPES, Event
from ledger.domain.fields import ANY_CASE, Account, AnyText, Count, Flag
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import Model, Read, Result
from ledger.engine.paging import Listing, Page
from ledger.log import reading
from ledger.log.sql import Sql
from projections import names


class EventView(Model):
    """An event, with names where the ledger still has them and pseudonyms elsewhere."""

    position: int
    time: str
    type: str
    actor: str
    scope: str
    stream: int
    version: int
    facts: dict[str, Any]
    commitment: str | None = Field(description="Null if the event never had content.")
    content: dict[str, Any] | None = Field(description="Null once erased.")
    account: str | None = Field(default=None, description="The account that a grant, a token or an erasure is about.")
    idempotency: dict[str, Any] | None = Field(default=None, description="On the last event of a keyed write.")


def event_fields(sql: Sql, events: Collection[Event]) -> list[dict[str, Any]]:
    """The fields of each event's view."""
    scopes = names.scope_names(sql, {event["scope"] for event in events})
    subjects = {event["facts"]["account"] for event in events if "account" in event["facts"]}
    accounts = names.account_names(sql, subjects | {event["actor"] for event in events})
    return [
        {
            **event,
            "scope": scopes[event["scope"]],
            "actor": accounts[event["actor"]],
            "account": accounts.get(event["facts"].get("account", "")),
        }
        for event in events
    ]


def _event_type(name: str) -> str:
    if name not in EVENT_TYPES:
        raise ValueError(f"should be one of {', '.join(sorted(EVENT_TYPES))}")
    return name


EventTypes = Annotated[list[Annotated[AnyText, AfterValidator(_event_type), ANY_CASE]], Field(max_length=100)]


class EventPage(Page):
    items: list[EventView]


class Log(Listing):
    """List the events of the scope and below, oldest first."""

    needs = "steward"
    example = {"scope": "acme", "types": ["claim.admitted"]}

    after: Count = Field(default=0, description="Only events after this position.")
    types: EventTypes | None = Field(default=None, description="Only these types of event.")
    actor: Account | None = Field(default=None, description="Only what this account did; its name or its pseudonym.")
    reverse: Flag = Field(default=False, description="Newest first.")
    through: Count | None = Field(default=None, description="Only events up to this position.")

    def run(self, call: Call) -> EventPage:
        after, through = self.after, call.head if self.through is None else min(self.through, call.head)
        if self.cursor is not None:
            (last,) = self.resume(0)
            after, through = (after, min(through, last - 1)) if self.reverse else (max(after, last), through)
        found = reading.find_positions(
            call.sql,
            call.scope,
            after=after,
            through=through,
            limit=self.limit + 1,
            types=self.types,
            actors=None if self.actor is None else [self.actor, call.services.pseudonyms.account(self.actor)],
            newest_first=self.reverse,
        )
        positions, cursor = self.cut(found, lambda position: [position])
        events = reading.events_at(call.sql, positions)
        items = [EventView(**fields) for fields in event_fields(call.sql, [events[position] for position in positions])]
        return EventPage(position=call.position, items=items, next_cursor=cursor)


class Position(Read):
    """Note where the log ends, to pass later as `since` or `as_of`."""

    upward = True
    reads_subtree = False
    example = {"scope": "acme/alice"}

    def run(self, call: Call) -> Result:
        return Result(position=call.position)


class EventMethods:
    log = method(Log)
    position = method(Position)
