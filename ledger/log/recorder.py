"""Appending to the log, on the connection of the transaction that holds the write lock."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, NamedTuple, cast

import orjson
from eventsourcing.persistence import AggregateRecorder, StoredEvent

from ledger.domain.events import Event
from ledger.domain.fields import MAX_POSITION
from ledger.log import reading
from ledger.log.mapper import LoggedEvent
from ledger.log.sql import Row, Sql
from ledger.log.tree import Frontier

SALT_SIZE = 16
_FOLLOW_EVENTS = 64
_SELECT = "SELECT position, hashes, type, envelope FROM events"
# With its limit as a parameter, PostgreSQL would plan it afresh for each write.
_FROM_LAST_KNOWN = f"{_SELECT} WHERE position >= ? ORDER BY position LIMIT {_FOLLOW_EVENTS}"
_NEVER = datetime.min.replace(tzinfo=UTC)


class Keyed(NamedTuple):
    """What a keyed write leaves for its retries: the key's pseudonym, the call as canonical JSON, and its outcome."""

    key: str
    request: bytes
    outcome: dict[str, Any]


def commitment(salt: bytes, body: bytes) -> str:
    return sha256(salt + body).hexdigest()


def fingerprint(salts: bytes, request: bytes) -> str:
    """Salted with every salt of the write, so that erasing any part of it also ends the means to test a guess at it."""
    return sha256(salts + request).hexdigest()[:32]


def _fresh_salts() -> Iterator[bytes]:
    """One system call serves many events. A forked process gets a new recorder, so it shares none."""
    while True:
        pool = os.urandom(256 * SALT_SIZE)
        for start in range(0, len(pool), SALT_SIZE):
            yield pool[start : start + SALT_SIZE]


def event_row(event: Event, hashes: bytes, envelope: bytes) -> Row:
    return (
        event["position"],
        event["stream"],
        event["version"],
        event["type"],
        event["actor"],
        event["scope"],
        hashes,
        envelope,
    )


class Recorder(AggregateRecorder):
    """Gives events their positions and seals them. Rows wait in memory until `flush`, so a batch costs two inserts."""

    def __init__(self) -> None:
        self.sql: Sql
        self.frontier = Frontier()
        self.last_time = _NEVER
        self.unflushed: list[Event] = []
        self._salts = _fresh_salts()
        self._last_row: Row | None = None
        self._event_rows: list[Row] = []
        self._content_rows: list[Row] = []

    def resume(self, sql: Sql) -> set[str] | None:
        """Joins a new transaction. Returns the types of what others appended since, or None if it cannot tell."""
        self.sql = sql
        rows = sql.rows(_FROM_LAST_KNOWN, [self.frontier.size])
        if rows and rows[0][:2] == self._last_row and len(rows) < _FOLLOW_EVENTS:
            for _, hashes, _, _ in rows[1:]:
                self.frontier.follow(hashes)
            types: set[str] | None = {row[2] for row in rows[1:]}
            if not types:
                return types
        else:
            rows = sql.rows(f"{_SELECT} ORDER BY position DESC LIMIT 1")
            self.frontier, types = Frontier.stored(sql, rows[0][0] if rows else 0), None
        if rows:
            self._last_row = rows[-1][:2]
            self.last_time = datetime.fromisoformat(orjson.loads(rows[-1][3])["time"])
        return types

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> None:
        """Appends the events of one operation. `keyed`, if given, marks the last of them."""
        keyed: Keyed | None = kwargs.get("keyed")
        frontier, salts = self.frontier, []
        last = frontier.size + len(stored_events)
        for stored in stored_events:
            event = cast(LoggedEvent, stored).event
            event["position"] = position = frontier.size + 1
            if stored.state:
                salts.append(salt := next(self._salts))
                event["commitment"] = commitment(salt, stored.state)
                self._content_rows.append((position, salt, stored.state))
            if keyed and position == last:
                event["idempotency"] = {
                    "key": keyed.key,
                    "events": len(stored_events),
                    "fingerprint": fingerprint(b"".join(salts), keyed.request),
                    "outcome": keyed.outcome,
                }
            content = cast(dict[str, Any], event).pop("content")
            envelope = orjson.dumps(event)
            event["content"] = content
            self._event_rows.append(event_row(event, frontier.append(envelope), envelope))
            self.unflushed.append(event)

    def flush(self) -> list[Event]:
        """Writes the waiting rows, and returns their events."""
        events, self.unflushed = self.unflushed, []
        self.sql.insert("events", self._event_rows)
        self.sql.insert("content", self._content_rows)
        self._last_row = (self.frontier.size, self._event_rows[-1][-2])
        self._event_rows, self._content_rows = [], []
        return events

    def select_events(
        self,
        originator_id: Any,
        *,
        gt: int | None = None,
        lte: int | None = None,
        desc: bool = False,
        limit: int | None = None,
    ) -> list[LoggedEvent]:
        """The flushed envelopes of one stream."""
        positions = reading.stream_positions(
            self.sql, originator_id, gt or 0, MAX_POSITION if lte is None else lte - (gt or 0)
        )
        envelopes = reading.envelopes_at(self.sql, positions).values() if positions else ()
        return list(map(LoggedEvent, envelopes))[:: -1 if desc else 1][:limit]
