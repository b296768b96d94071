"""The second pass over a log: each event is well formed, and has exactly the content that it should."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

import orjson

from ledger.domain.events import EVENT_TYPES, Event, domain_event
from ledger.log import reading
from ledger.log.recorder import SALT_SIZE, commitment
from ledger.log.sql import Row, Sql
from ledger.maintenance.progress import Progress
from ledger.maintenance.verify.erased import Erased
from ledger.maintenance.verify.fault import Fault, is_mishap, suspecting

_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", re.ASCII)
_HAS_CONTENT = {kind: "content" in model.model_fields for kind, model in EVENT_TYPES.items()}
_REMEMBERED_SHAPES = 4_096

T = TypeVar("T")
Check = Callable[[Event], None]


def readable(sql: Sql, read: Callable[[Sql, int, int], list[T]], after: int, through: int) -> list[T]:
    """Reads a range of the log, and closes in on a row that cannot be read."""
    try:
        return read(sql, after, through)
    except Exception as error:
        if is_mishap(error):
            raise
        if through == after + 1:
            raise Fault("its row cannot be read", position=through) from None
    middle = (after + through) // 2
    return readable(sql, read, after, middle) + readable(sql, read, middle, through)


def rows_between(sql: Sql, after: int, through: int) -> list[Row]:
    """Each event's envelope, then its label, salt and content as stored."""
    return readable(sql, _rows_between, after, through)


def _rows_between(sql: Sql, after: int, through: int) -> list[Row]:
    query = "SELECT position, label, salt, body FROM content WHERE position > ? AND position <= ?"
    content = {row[0]: row[1:] for row in sql.rows(query, [after, through])}
    events = reading.envelopes_between(sql, after, through)
    return [(event, *content.get(event["position"], (None, None, None))) for event in events]


def replay(
    sql: Sql, size: int, fold: Callable[[list[Event]], None], progress: Progress, also: Check | None = None
) -> None:
    """Checks and folds a log whose seals hold, a batch at a time. Raises a Fault at the first bad event."""
    reader, after = EventReader(sql, size, also), 0
    while after < size:
        start, after = after, reading.batch_end(sql, after, size)
        events = [reader.read(row) for row in rows_between(sql, start, after)]
        with suspecting(start + 1, after):
            fold(events)
        progress(after, size)


class EventReader:
    """Reads each row of a log in turn. `also` is a further check on each sound event."""

    def __init__(self, sql: Sql, size: int, also: Check | None = None) -> None:
        self._erased = Erased(sql, size)
        self._also = also
        self._time = ""
        self._sound_facts: set[tuple[str, bytes]] = set()

    def read(self, row: Row) -> Event:
        try:
            event: Event = row[0]
            self._check_envelope(event)
            event["content"] = self._content(event, row[2], row[3])
            if event["content"] and row[1] != (event["content"].get(EVENT_TYPES[event["type"]].label) or ""):
                raise Fault("its label differs from its content, so it was edited")
            if self._also:
                self._also(event)
        except Fault as fault:
            fault.position = row[0]["position"]
            raise
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Fault("it is not a well-formed event", position=row[0]["position"]) from None
        return event

    def _check_envelope(self, event: Event) -> None:
        kind = event["type"]
        if kind not in EVENT_TYPES:
            raise Fault(f"its type, {kind[:100]!r}, is unknown to this release")
        if (time := event["time"]) != self._time:
            if time < self._time or not _STAMP.fullmatch(time):
                raise Fault("its time is malformed, or before that of the event before it")
            datetime.fromisoformat(time)
            self._time = time
        # Most events repeat a few sets of facts, and validating one costs more than all the other checks.
        if (shape := (kind, orjson.dumps(event["facts"]))) not in self._sound_facts:
            domain_event(event)
            if len(self._sound_facts) < _REMEMBERED_SHAPES and len(shape[1]) < 200:
                self._sound_facts.add(shape)

    def _content(self, event: Event, salt: Any, body: Any) -> Any:
        if (event["commitment"] is not None) != _HAS_CONTENT[event["type"]]:
            raise Fault(f"a {event['type']} should {'' if event['commitment'] is None else 'not '}have a commitment")
        erasure = self._erased.by(event)
        if body is None:
            if event["commitment"] and not erasure:
                raise Fault("its content is missing, and no event erased it")
            return None
        if erasure:
            raise Fault(f"its content is there, though the event at {erasure} erased it")
        sealed = type(salt) is type(body) is bytes and len(salt) == SALT_SIZE
        if not sealed or commitment(salt, body) != event["commitment"]:
            raise Fault("its content does not match its commitment, so it was edited")
        return orjson.loads(body)
