"""What a batch's next writes will read, fetched for all of them in a few queries."""

from collections.abc import Collection, Hashable, Sequence

from ledger.domain.events import Event
from ledger.domain.memory import MemoryRow
from ledger.log import reading
from ledger.log.sql import Sql
from projections import idempotency, lineage, memories

# These bound the memory that is held. Larger things are read when they are asked for.
_MOST_CONTENT_BYTES = 8_192
_MOST_EVENTS_OF_A_KEY = 4


class LookAhead:
    """Each method answers from what was fetched, and reads the rest from the database."""

    def __init__(self) -> None:
        self.unused: set[Hashable] = set()
        """The (scope, id) pairs and key pseudonyms that name nothing."""
        self._rows: dict[Hashable, MemoryRow] = {}
        self._key_positions: dict[Hashable, int] = {}
        self._events: dict[int, Event] = {}
        self._salts: dict[int, bytes] = {}
        self._outside_lineage: set[int] = set()

    def fetch(self, sql: Sql, ids: Sequence[tuple[str, str]], keys: list[str]) -> None:
        self.drop_all()
        rows, last_positions = memories.by_scopes_and_ids(sql, ids), idempotency.positions_of(sql, keys)
        self._rows.update(rows.items())
        self._key_positions.update(last_positions.items())
        self.unused.update(ids, keys)
        self.unused.difference_update(rows, last_positions)
        keyed = [
            position
            for last, event in reading.envelopes_at(sql, last_positions.values()).items()
            if (count := event["idempotency"]["events"]) <= _MOST_EVENTS_OF_A_KEY
            for position in range(last - count + 1, last + 1)
        ]
        if wanted := {*keyed, *(row.written for row in rows.values())}:
            self._events = reading.events_at(sql, wanted.difference(reading.larger(sql, wanted, _MOST_CONTENT_BYTES)))
            self._salts = reading.salts_at(sql, keyed)
        streams = {row.stream for row in rows.values()}
        self._outside_lineage = streams - lineage.involved(sql, streams)

    def drop(self, subject: Hashable) -> None:
        """Drops what was known of an id or a key that has been written."""
        self.unused.discard(subject)
        self._rows.pop(subject, None)

    def note_sources(self, event: Event) -> None:
        self._outside_lineage.difference_update([event["stream"]], [source for source, *_ in event["facts"]["sources"]])

    def drop_all_but_unused(self) -> None:
        """For after an event that may change any memory, or erase. Only a write of its own puts an id to use."""
        self._rows, self._key_positions, self._events, self._salts, self._outside_lineage = {}, {}, {}, {}, set()

    def drop_all(self) -> None:
        self.unused.clear()
        self.drop_all_but_unused()

    def memory(self, sql: Sql, scope: str, id: str, as_of: int | None) -> MemoryRow | None:
        if (scope, id) in self.unused:
            return None
        return self._rows.get((scope, id)) or memories.by_id(sql, scope, id, as_of)

    def memories(self, sql: Sql, scope: str, ids: Collection[str]) -> dict[str, MemoryRow]:
        """By id, for those that exist."""
        if not (self.unused or self._rows):
            return memories.by_ids(sql, scope, ids)
        known = {id: row for id in ids if (row := self._rows.get((scope, id)))}
        return known | memories.by_ids(
            sql, scope, [id for id in ids if id not in known and (scope, id) not in self.unused]
        )

    def key_position(self, sql: Sql, key: str) -> int | None:
        """Where the first write with this key ended."""
        if key in self.unused:
            return None
        return self._key_positions.get(key) or idempotency.positions_of(sql, [key]).get(key)

    def events_at(self, sql: Sql, positions: Sequence[int]) -> dict[int, Event]:
        """By position, in order. The caller must not change them."""
        if all(position in self._events for position in positions):
            return {position: self._events[position] for position in sorted(positions)}
        return reading.events_at(sql, positions)

    def salts_at(self, sql: Sql, positions: Sequence[int]) -> bytes:
        """The salts of these events, which all have content, joined."""
        salts = (
            self._salts if all(position in self._salts for position in positions) else reading.salts_at(sql, positions)
        )
        return b"".join([salts[position] for position in positions])

    def any_in_lineage(self, sql: Sql, streams: Collection[int]) -> bool:
        """Whether any of these memories has ever had, or been, a source."""
        return not self._outside_lineage.issuperset(streams) and bool(lineage.involved(sql, streams))
