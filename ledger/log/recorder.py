"""Appending to the log, on the connection of the transaction that holds the write lock."""

import os
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple, cast

from orjson import dumps

from ledger.domain.events import EVENT_TYPES, Event
from ledger.domain.times import parse_micros
from ledger.log import journal, reading
from ledger.log.database import Database
from ledger.log.envelopes import USUAL_FACTS, hashed_bytes
from ledger.log.journal_lines import REPEATED
from ledger.log.sql import Row, Sql
from ledger.log.tree import SEAL_SIZE, Frontier, leaf_hash

SALT_SIZE = 16

_FOLLOW_EVENTS = 64
_CACHED_HEADERS = 100_000
_LABELS = {name: kind.label for name, kind in EVENT_TYPES.items()}
_BEFORE_ALL_TIME = -(2**62)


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


class Recorder:
    """Seals events and stores them. Rows wait in memory until `flush`, so a batch costs a few inserts."""

    def __init__(self) -> None:
        self.sql: Sql
        self.frontier = Frontier()
        self.last_time = _BEFORE_ALL_TIME
        self.unflushed: list[Event] = []
        self._salts = _fresh_salts()
        self._last_seal = b""
        self._headers: dict[tuple[str, str, str], int] = {}
        self._leaves: list[bytes] = []
        self._header_rows: list[Row] = []
        self._envelope_rows: list[Row] = []
        self._content_rows: list[Row] = []
        # The journal may lack events after this position: this recorder's own, or those of a process that crashed.
        self._journal_behind: int | None = None
        self._appended = self._appended_repeated = False

    def resume(self, sql: Sql, last: Row | None) -> set[str] | None:
        """Joins a transaction whose log ends with `last`, a position and its seal.

        Returns the types of what others have appended since, or None if it cannot tell.
        """
        self.sql, known = sql, self.frontier.size
        head, seal = last or (0, b"")
        self._appended = self._appended_repeated = False
        if head and (head, seal) == (known, self._last_seal):
            return set()
        near = 0 < known < head <= known + _FOLLOW_EVENTS
        events = list(reading.envelopes_at(sql, range(known, head + 1) if near else [head]).values())
        leaves = [leaf_hash(hashed_bytes(event)) for event in events]
        followed = near and leaves[0][:SEAL_SIZE] == self._last_seal
        if followed:
            self.frontier.extend(leaves[1:])
        else:
            self.frontier, self._headers = Frontier.stored(sql, head), {}
        self._last_seal = seal
        if events:
            self.last_time = parse_micros(events[-1]["time"])
        types = {event["type"] for event in events[1:]} if followed else None
        if self._journal_behind is None and (types is None or not REPEATED.isdisjoint(types)):
            self._journal_behind = min(known, head)
        return types

    def append(self, events: Sequence[Event], time: int, keyed: Keyed | None = None) -> None:
        """Appends the events of one operation. `keyed`, if given, marks the last of them."""
        salts = []
        for event in events:
            digest = b""
            if (content := event["content"]) is not None:
                # Each of orjson's results keeps a far larger buffer, and SQLite binds a bytearray sooner.
                body, salt = bytearray(dumps(content)), next(self._salts)
                digest = sha256(salt + body).digest()
                event["commitment"] = digest.hex()
                salts.append(salt)
                self._content_rows.append((event["position"], 1, salt, content.get(_LABELS[event["type"]]) or "", body))
            if keyed and event is events[-1]:
                event["idempotency"] = {
                    "key": keyed.key,
                    "events": len(events),
                    "fingerprint": fingerprint(b"".join(salts), keyed.request),
                    "outcome": keyed.outcome,
                }
            self._add_envelope(event, time, digest)
        self.last_time = time

    def append_sealed(self, event: Event, salt: bytes | None, body: bytes | None) -> None:
        """Appends an event that another ledger or format sealed, with its salt and body unless they were erased."""
        if body is not None:
            label = (event["content"] or {}).get(_LABELS[event["type"]])
            self._content_rows.append((event["position"], 1, salt, label or "", body))
        self.last_time = parse_micros(event["time"])
        self._add_envelope(event, self.last_time, bytes.fromhex(event["commitment"] or ""))

    def _add_envelope(self, event: Event, time: int, digest: bytes) -> None:
        # As `hashed_bytes`, without the copy.
        content = cast("dict[str, Any]", event).pop("content")
        leaf = leaf_hash(dumps(event))
        event["content"] = content
        facts, header = event["facts"], (event["scope"], event["type"], event["actor"])
        self._envelope_rows.append(
            (
                event["position"],
                self._headers.get(header) or self._find_or_add_header(header, event["position"]),
                time,
                event["stream"],
                event["version"],
                "" if facts == USUAL_FACTS else dumps(facts).decode(),
                digest,
                event.get("run", ""),
                dumps(event["idempotency"]).decode() if "idempotency" in event else "",
                leaf[:SEAL_SIZE],
            )
        )
        self._leaves.append(leaf)
        self.unflushed.append(event)

    def _find_or_add_header(self, header: tuple[str, str, str], position: int) -> int:
        """A header's number is the position of the first event that had it."""
        number = self.sql.value("SELECT header FROM headers WHERE scope = ? AND type = ? AND actor = ?", header)
        if number is None:
            self._header_rows.append((position, *header))
        return self._headers.setdefault(header, number or position)

    def flush(self) -> list[Event]:
        """Writes the waiting rows, and returns their events."""
        events, self.unflushed = self.unflushed, []
        if self._header_rows:
            self.sql.insert("headers", self._header_rows)
        if len(self._headers) > _CACHED_HEADERS:
            self._headers.clear()
        self.sql.insert("envelopes", self._envelope_rows)
        self.sql.insert("content_rows", self._content_rows)
        self.sql.insert("tree_nodes", self.frontier.extend(self._leaves))
        self._last_seal, self._appended = self._leaves[-1][:SEAL_SIZE], True
        if not REPEATED.isdisjoint([event["type"] for event in events]):
            self._appended_repeated = True
            if self._journal_behind is None:
                self._journal_behind = events[0]["position"] - 1
        self._leaves, self._header_rows, self._envelope_rows, self._content_rows = [], [], [], []
        return events

    def after_commit(self, database: Database) -> None:
        """Brings the journal up to date before an erasure is answered, or a retry of one, which appends nothing."""
        is_due = self._appended_repeated or not self._appended
        if is_due and self._journal_behind is not None and journal.try_to_catch_up(database, self._journal_behind):
            self._journal_behind = None
