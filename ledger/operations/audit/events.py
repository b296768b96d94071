"""Reading the log itself."""

import re
from collections.abc import Collection, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ledger.domain.events import EVENT_TYPES, Event
from ledger.domain.events.memories import MemoryWritten
from ledger.domain.fields import ANY_CASE, Account, AnyText, Count, Flag, Name
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import Model, Read, Result
from ledger.engine.paging import Listing, Page
from ledger.log import finding, reading
from ledger.log.sql import Sql
from projections import names, staging
from projections.event_names import EventNames

_ACCOUNT, _RUN = re.compile("~[a-z2-7]{24}"), re.compile("~[a-z2-7]{16}")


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
    run: str | None = Field(default=None, description="The run that its operation was labelled with.")
    idempotency: dict[str, Any] | None = Field(default=None, description="On the last event of a keyed write.")


def event_fields(sql: Sql, events: Collection[Event]) -> list[dict[str, Any]]:
    """Return the fields of each event's view."""
    named = EventNames(sql, events)
    return [
        {
            **event,
            "scope": named.scope(event),
            "actor": named.account(event, event["actor"]),
            "account": (account := event["facts"].get("account")) and named.account(event, account),
            "run": named.run(event),
        }
        for event in events
    ]


def accounts_called(call: Call, name: str) -> list[str]:
    """Return the pseudonyms to search for, given an account's name or, as reads may show it, its pseudonym."""
    account = call.account(name)
    is_pseudonym = _ACCOUNT.fullmatch(name) and not names.naming_stream(call.sql, account)
    return [name if is_pseudonym else account]


def runs_called(call: Call, labels: Sequence[str]) -> list[str]:
    """Return the pseudonyms to search for, given runs' labels. A label that looks like a pseudonym counts as both."""
    return [*map(call.services.pseudonyms.run, labels), *filter(_RUN.fullmatch, labels)]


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
    actor: Account | None = Field(
        default=None,
        description="Only what this account did, or staged and another published; its name or its pseudonym.",
    )
    run: Name | None = Field(default=None, description="Only this run; its label or its pseudonym.")
    reverse: Flag = Field(default=False, description="Newest first.")
    through: Count | None = Field(default=None, description="Only events up to this position.")

    def read(self, call: Call) -> EventPage:
        after, through = self.after, call.head if self.through is None else min(self.through, call.head)
        if self.cursor is not None:
            (last,) = self.resume(0)
            after, through = (after, min(through, last - 1)) if self.reverse else (max(after, last), through)
        wanted = finding.Selection(
            call.scope,
            self.types,
            None if self.actor is None else accounts_called(call, self.actor),
            None if self.run is None else runs_called(call, [self.run]),
        )
        found = finding.find(call.sql, wanted, after, through, self.limit + 1, newest_first=self.reverse)
        if wanted.actors and (self.types is None or MemoryWritten.type in self.types):
            found += staging.published_for(call.sql, wanted, after, through, self.limit + 1, newest_first=self.reverse)
            found = sorted(set(found), reverse=self.reverse)
        positions, cursor = self.cut(found, lambda position: [position])
        events = reading.events_at(call.sql, positions)
        items = [EventView(**fields) for fields in event_fields(call.sql, [events[position] for position in positions])]
        return EventPage(position=call.position, items=items, next_cursor=cursor)


class Bookmark(Result):
    run: str | None = Field(default=None, description="The run that the handle or the token gives its calls, if any.")


class Position(Read):
    """Note where the log ends, to pass later as `since` or `as_of`."""

    upward = True
    reads_subtree = False
    example = {"scope": "acme/alice"}

    def read(self, call: Call) -> Bookmark:
        return Bookmark(position=call.position, run=call.caller.run)


class EventMethods:
    log = method(Log)
    position = method(Position)
