"""One pass over a log: each event is sealed and well formed, and has exactly the content that it should."""

from collections.abc import Callable
from typing import Any

import orjson

from ledger.domain.events import EVENT_TYPES, Event, domain_event
from ledger.domain.events.memories import MemoryWritten
from ledger.engine.pacing import collector_paused
from ledger.log import reading
from ledger.log.envelopes import USUAL_FACTS
from ledger.log.recorder import SALT_SIZE, commitment
from ledger.log.sql import Row, Sql
from ledger.log.tree import Frontier
from ledger.maintenance.progress import Progress
from ledger.maintenance.verify.erased import Erased
from ledger.maintenance.verify.fault import Fault, suspecting
from ledger.maintenance.verify.seals import check_ends, check_seals, readable, sealed_envelopes

_HAS_CONTENT = {kind: "content" in model.model_fields for kind, model in EVENT_TYPES.items()}
_LABELS = {kind: model.label for kind, model in EVENT_TYPES.items()}
_REMEMBERED_SHAPES = 4_096

Check = Callable[[Event], None]


def replay(
    sql: Sql, size: int, fold: Callable[[list[Event]], None], progress: Progress, also: Check | None = None
) -> bytes:
    """Checks and folds a log, a batch at a time, and returns its root. Raises a Fault at the first bad event."""

    def fold_batch(events: list[Event], stored: dict[int, Row]) -> None:
        with suspecting(events[0]["position"], events[-1]["position"]):
            fold(events)

    return CheckedLog(sql, size, also).read(fold_batch, progress)


class CheckedLog:
    """Reads a log from its start. `also` is a further check on each sound event."""

    def __init__(self, sql: Sql, size: int, also: Check | None = None) -> None:
        self._frontier = Frontier()
        self._sql = sql
        self._size = size
        self._also = also
        self._time = ""
        self._sound_facts: set[tuple[str, bytes]] = set()

    def read(self, take: Callable[[list[Event], dict[int, Row]], None], progress: Progress) -> bytes:
        """Hands over each batch of events, with its stored rows of content by position. Returns the root."""
        sql, size = self._sql, self._size
        try:
            erased = Erased(sql, size)
            while (after := self._frontier.size) < size:
                through = reading.batch_end(sql, after, size)
                with collector_paused():
                    take(*self._checked(after, through, erased))
                progress(through, size)
        except Fault:
            # A later envelope that was edited or dropped may be the cause, as an erasure would be of missing content.
            check_seals(sql)
            raise
        check_ends(sql, size)
        return self._frontier.root()

    def _checked(self, after: int, through: int, erased: Erased) -> tuple[list[Event], dict[int, Row]]:
        events = sealed_envelopes(self._sql, self._frontier, through)
        stored = {row[0]: row for row in readable(self._sql, _content_rows, after, through)}
        time, written, also = self._time, MemoryWritten.type, self._also
        for event in events:
            try:
                if event["time"] < time:
                    raise Fault("its time is before that of the event before it")
                time = event["time"]
                if event["facts"] != USUAL_FACTS or event["type"] != written:
                    self._check_facts(event)
                event["content"] = _content(event, stored.get(event["position"]), erased.by(event))
                if also:
                    also(event)
            except Fault as fault:
                fault.position = fault.position or event["position"]
                raise
            except (ValueError, LookupError, TypeError, AttributeError):
                raise Fault("it is not a well-formed event", position=event["position"]) from None
        self._time = time
        return events, stored

    def _check_facts(self, event: Event) -> None:
        kind = event["type"]
        if kind not in EVENT_TYPES:
            raise Fault(f"its type, {kind[:100]!r}, is unknown to this release")
        # Most events repeat a few sets of facts, and validating one costs more than all the other checks.
        if (shape := (kind, orjson.dumps(event["facts"]))) not in self._sound_facts:
            domain_event(event)
            if len(self._sound_facts) < _REMEMBERED_SHAPES and len(shape[1]) < 200:
                self._sound_facts.add(shape)


def _content_rows(sql: Sql, after: int, through: int) -> list[Row]:
    return sql.rows(
        "SELECT position, label, salt, body FROM content WHERE position > ? AND position <= ?", [after, through]
    )


def _content(event: Event, row: Row | None, erasure: int) -> Any:
    if (event["commitment"] is not None) != _HAS_CONTENT[event["type"]]:
        raise Fault(f"a {event['type']} should {'' if event['commitment'] is None else 'not '}have a commitment")
    if row is None:
        if event["commitment"] and not erasure:
            raise Fault("its content is missing, and no event erased it")
        return None
    if erasure:
        raise Fault(f"its content is there, though the event at {erasure} erased it")
    _, label, salt, body = row
    sealed = type(salt) is type(body) is bytes and len(salt) == SALT_SIZE
    if not sealed or commitment(salt, body) != event["commitment"]:
        raise Fault("its content does not match its commitment, so it was edited")
    content = orjson.loads(body)
    if label != (content.get(_LABELS[event["type"]]) or ""):
        raise Fault("its label differs from its content, so it was edited")
    return content
