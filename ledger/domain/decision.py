"""The events that one operation decides on, before they are appended."""

from collections.abc import Sequence
from typing import Any

from ledger.domain.events import DomainEvent, Event
from ledger.domain.roles import OWNER


class Decision:
    """One operation's events, in order. They share a time, which no other operation's events have."""

    __slots__ = (
        "actor",
        "aggregates",
        "deferrable",
        "events",
        "names",
        "outcome",
        "position",
        "relations",
        "run",
        "scope",
        "time",
    )

    def __init__(self, position: int, time: str, actor: str, scope: str, run: str | None = None) -> None:
        self.position = position
        """The position of the last event so far, or else the end of the log."""
        self.time = time
        self.actor = actor
        self.scope = scope
        self.run = run
        self.events: list[Event] = []
        self.names = 0
        """How many of the first events only name the scope or the run. Alone, they are not worth logging."""
        self.outcome: dict[str, Any] = {}
        """What the result needs besides the events. A keyed write logs it, so there it holds no content."""
        self.deferrable = True
        """False if the next operation must find these events folded, whatever their types."""
        self.relations: Sequence[tuple[str, str]] = ()
        """The subjects that stand for the relations that it records, whose events hold no id."""
        self.aggregates: list[Any] = []
        """The aggregates that took part, each in the state that its events leave."""

    def add(
        self,
        kind: type[DomainEvent],
        facts: dict[str, Any],
        content: Any = None,
        scope: str | None = None,
        after: tuple[int, int] | None = None,
    ) -> Event:
        """Adds an event on a new stream, or `after` a (stream, version)."""
        self.position = position = self.position + 1
        event: Event = {
            "position": position,
            "time": self.time,
            "type": kind.type,
            "actor": self.actor,
            "scope": scope or self.scope,
            "stream": after[0] if after else position,
            "version": after[1] + 1 if after else 1,
            "facts": facts,
            "commitment": None,
            "content": content,
        }
        if self.run:
            event["run"] = self.run
        self.events.append(event)
        return event

    def continue_as_ledger(self) -> None:
        """Logs the remaining events as `owner` and in no run: they follow from the rules, and may be in any scope."""
        self.actor, self.run = OWNER, None

    def first(self, kind: type[DomainEvent]) -> Event:
        for event in self.events:
            if event["type"] == kind.type:
                return event
        raise LookupError(kind.type)


def present(**facts: Any) -> dict[str, Any]:
    """The facts that have a value."""
    return {name: value for name, value in facts.items() if value}
