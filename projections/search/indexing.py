"""Makes segments from the log's content, and stores and reads them."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ledger.domain.events.claims import ClaimProposed
from ledger.domain.events.graph import EvidenceRecorded
from ledger.domain.events.memories import MemoryWritten
from ledger.domain.scopes import pseudonym_lineage
from ledger.log.sql import Sql
from projections.search import storage
from projections.search.arrays import Ints, locate
from projections.search.segment import Segment
from projections.search.sources import Recent, batches
from projections.search.visible import NEVER, Area, Visible, versions

VERSION = 1
"""Raise it whenever terms, entries or their encoding change. Segments of another version are replaced."""

# A stored segment of which less than this share is still wanted costs more to read than to replace.
_WORTH_READING = 0.25
# Texts with this many terms in all are stored, however few they are.
_TAIL_TERMS = 16_000
_PAGE_BYTES, _BLOCKS_AT_ONCE = 4096, 32

HOLD_TEXT = [MemoryWritten.type, ClaimProposed.type, EvidenceRecorded.type]


class Unstored(NamedTuple):
    """A new segment of one scope, and the stored ones that it makes needless."""

    scope: str
    positions: list[int]
    body: bytes
    replaces: list[tuple[int, bytes]]

    @classmethod
    def of(cls, scope: str, segment: Segment, replaces: list[tuple[int, bytes]]) -> "Unstored":
        body = segment.encode()
        # The slack lets a block be used again when its segment loses an entry to erasure and gains a few.
        return cls(scope, segment.entries.position.tolist(), body + bytes(-len(body) % _PAGE_BYTES), replaces)


class Gathering:
    """Gets the segments that hold some positions of an area: stored ones where it can, and new ones for the rest.

    `visible` has all the area's positions to search, in order. New segments that are worth storing join `unstored`.
    """

    def __init__(
        self, sql: Sql, area: Area, visible: Ints, unstored: list[Unstored], recent: Recent | None = None
    ) -> None:
        self._recent = recent
        self._sql, self._area, self._visible, self._unstored = sql, area, visible, unstored
        self._worn: dict[str, list[tuple[int, bytes]]] = {}
        self.tail: list[int] = []
        """Afterwards, the positions that have been analysed, but are too few to store."""

    def segments(self, missing: Ints, tail: list[int]) -> Iterator[Segment]:
        """`tail` is what an earlier gathering left. It is analysed again with the missing ones, once they are many."""
        blocks, stored = self.stored(missing)[0], [missing[:0]]
        for start in range(0, len(blocks), _BLOCKS_AT_ONCE):
            select = "SELECT body FROM search_blocks WHERE block IN [?] AND kept = 1"
            for body in self._sql.column(select, [blocks[start : start + _BLOCKS_AT_ONCE]]):
                if segment := Segment.decode(body):
                    stored.append(segment.entries.position)
                    yield segment
        new: list[int] = missing[~locate(np.sort(np.concatenate(stored)), missing)[1]].tolist()
        if tail and len(tail) + len(new) >= storage.FEWEST_STORED:
            every = np.union1d(tail, np.array(new, np.int64))
            every = every[locate(self._visible, every)[1]]
            new, tail = every[~locate(self.stored(every)[1], every)[1]].tolist() if len(every) else [], []
        self.tail = list(tail)
        for scope, positions in self._by_scope(new):
            for segment in map(Segment.of, batches(self._sql, positions, self._recent)):
                if scope and (len(segment) >= storage.FEWEST_STORED or segment.entries.length.sum() >= _TAIL_TERMS):
                    self._unstored.append(Unstored.of(scope, segment, self._worn.pop(scope, [])))
                else:
                    self.tail += segment.entries.position.tolist()
                yield segment

    def stored(self, wanted: Ints) -> tuple[list[int], Ints]:
        """Return the blocks that are worth reading for some positions, and all the positions that they hold, sorted."""
        condition, values = self._area.condition()
        select = f"SELECT block, scope, first, version, members FROM search_segments WHERE {condition} AND last >= ?"
        blocks, held, self._worn = [], [wanted[:0]], {}
        for block, scope, first, version, members in self._sql.rows(select, [*values, int(wanted[0])]):
            positions = np.frombuffer(members, "<u4").astype(np.int64) + first
            if version != VERSION or locate(self._visible, positions)[1].mean() < _WORTH_READING:
                self._worn.setdefault(scope, []).append((block, members))
            elif locate(wanted, positions)[1].any():
                blocks.append(block)
                held.append(positions)
        return blocks, np.sort(np.concatenate(held))

    def _by_scope(self, positions: list[int]) -> list[tuple[str | None, list[int]]]:
        """In a subtree, the scopes with few of the positions go together, under None."""
        if not self._area.below or len(positions) < storage.FEWEST_STORED:
            return [(None if self._area.below else self._area.scope, positions)]
        groups = defaultdict[str, list[int]](list)
        for position, scope in sorted(
            self._sql.rows("SELECT position, scope FROM events WHERE position IN [?]", [positions])
        ):
            groups[scope].append(position)
        few = sorted(position for group in groups.values() if len(group) < storage.FEWEST_STORED for position in group)
        return [
            *((scope, group) for scope, group in groups.items() if len(group) >= storage.FEWEST_STORED),
            (None, few),
        ]


def unindexed(sql: Sql, scope: str, after: int) -> tuple[Ints, Ints]:
    """Return the positions that a scope has to search, and those after `after` that no stored segment holds."""
    area = Area(scope)
    visible = Visible.read(sql, area, versions(sql, [area], pseudonym_lineage(scope))[0]).positions(-NEVER)
    later = visible[visible > after]
    return visible, later[~locate(Gathering(sql, area, visible, []).stored(later)[1], later)[1]] if len(
        later
    ) else later


def storable(sql: Sql, scope: str, visible: Ints, missing: Ints, recent: Recent | None) -> list[Unstored]:
    unstored: list[Unstored] = []
    deque(Gathering(sql, Area(scope), visible, unstored, recent).segments(missing, []), maxlen=0)
    return unstored


def is_sound(sql: Sql, block: int) -> bool:
    """Whether a stored segment is what its entries' content gives. One of another version is never read."""
    select = "SELECT scope, first, last, version, members, body FROM search_segments JOIN search_blocks USING (block)"
    ((scope, first, last, version, members, body),) = sql.rows(f"{select} WHERE block = ?", [block])
    positions = storage.members_of(first, members[: len(members) // 4 * 4])
    texts = (
        "SELECT count(*) FROM events JOIN content USING (position) WHERE position IN [?] AND scope = ? AND type IN [?]"
    )
    if not positions or positions[-1] != last or sql.value(texts, [positions, scope, HOLD_TEXT]) != len(positions):
        return False
    return version != VERSION or [
        each.encode().ljust(len(body), b"\0") for each in map(Segment.of, batches(sql, positions))
    ] == [body]


def store(sql: Sql, segment: Unstored, *, maybe_erased: bool) -> None:
    """Store a segment under the write lock, unless some of it was erased or stored since it was made."""
    first, last = segment.positions[0], segment.positions[-1]
    kept = "SELECT count(*) FROM content WHERE position IN [?]"
    if maybe_erased and sql.value(kept, [segment.positions]) < len(segment.positions):
        return
    select = """SELECT block, first, members FROM search_segments
        WHERE scope = ? AND ((last >= ? AND first <= ?) OR block IN [?])"""
    replaced, new = dict(segment.replaces), set(segment.positions)
    others = sql.rows(select, [segment.scope, first, last, list(replaced)])
    # A block's number may have gone to another segment meanwhile.
    needless = {block for block, _, members in others if replaced.get(block) == members}
    if last - first < 2**32 and all(
        block in needless or new.isdisjoint(storage.members_of(*rest)) for block, *rest in others
    ):
        storage.drop_segments(sql, list(needless))
        storage.add_segment(sql, segment.scope, VERSION, segment.positions, segment.body)
