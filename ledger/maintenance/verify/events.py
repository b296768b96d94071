"""The second pass over a log: each event is well formed, has the content that it should, and obeyed the rules."""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from ledger.domain.events import EVENT_TYPES, Event
from ledger.domain.events.rights import AccountNamed, ScopeNamed
from ledger.log import reading
from ledger.log.database import Row, Sql
from ledger.log.mapper import domain_event
from ledger.log.pseudonyms import Pseudonyms
from ledger.log.recorder import SALT_SIZE, commitment
from ledger.maintenance.verify.claims import Claims
from ledger.maintenance.verify.erased import Erased
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.roles import Roles
from ledger.maintenance.verify.streams import CLAIM_EVENTS, Streams

_ROWS = """SELECT e.position, e.stream, e.version, e.type, e.actor, e.scope, e.envelope, c.salt, c.body
    FROM events e LEFT JOIN content c ON c.position = e.position
    WHERE e.position > ? AND e.position <= ? ORDER BY e.position"""
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", re.ASCII)
_HAS_CONTENT = {kind: "content" in model.model_fields for kind, model in EVENT_TYPES.items()}
_REMEMBERED_SHAPES = 4_096


def checked_batches(sql: Sql, size: int, secret: bytes) -> Iterator[list[Event]]:
    """The events of a log whose seals hold, a batch at a time. Raises a Fault at the first bad one."""
    checker, after = _Checker(sql, size, secret), 0
    while after < size:
        start, after = after, reading.batch_end(sql, after, size)
        yield [checker.read(row) for row in sql.rows(_ROWS, [start, after])]


class _Checker:
    def __init__(self, sql: Sql, size: int, secret: bytes) -> None:
        self._pseudonyms = Pseudonyms(secret)
        self._erased = Erased(sql, size)
        self._roles = Roles()
        self._streams = Streams(size, self._roles)
        self._claims = Claims(sql, self._roles)
        self._time = ""
        self._sound_facts: set[tuple[str, bytes]] = set()

    def read(self, row: Row) -> Event:
        try:
            event: Event = orjson.loads(row[6])
            self._check_envelope(event, row)
            self._streams.check(event)
            self._roles.check(event)
            if event["type"] in CLAIM_EVENTS:
                self._claims.check(event)
            event["content"] = self._content(event, row[7], row[8])
            self._check_name(event)
        except Fault as fault:
            fault.position = row[0]
            raise
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Fault("it is not a well-formed event", position=row[0]) from None
        return event

    def _check_envelope(self, event: Event, row: Row) -> None:
        kind = event["type"]
        if row[:6] != (event["position"], event["stream"], event["version"], kind, event["actor"], event["scope"]):
            raise Fault("the row's look-up columns differ from its envelope")
        if kind not in EVENT_TYPES:
            raise Fault(f"its type, {kind[:100]!r}, is unknown to this release")
        if (time := event["time"]) != self._time:
            if time < self._time or not _STAMP.fullmatch(time):
                raise Fault("its time is malformed, or before that of the event before it")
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

    def _check_name(self, event: Event) -> None:
        if event["type"] == ScopeNamed.type and event["content"]:
            matches = self._pseudonyms.scope(event["content"]["name"]) == event["scope"]
        elif event["type"] == AccountNamed.type and event["content"]:
            matches = self._pseudonyms.account(event["content"]["name"]) == event["facts"]["account"]
        else:
            return
        if not matches:
            raise Fault("the name does not give its pseudonym under the ledger's secret")
