"""Brings a process's copy of the index up to a snapshot: from what it has cached, what is stored, and the log."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ledger.domain.scopes import pseudonym_lineage
from ledger.log.sql import Sql
from projections.search.arrays import Ints, locate
from projections.search.cache import Cache
from projections.search.corpus import Corpus
from projections.search.indexing import Gathering, Unstored
from projections.search.segment import Piece, Segment
from projections.search.sources import Recent
from projections.search.visible import Area, Version, Visible, versions

# Merging takes several times its result in memory.
_MERGED_BYTES = 12 * 2**20
_SMALL_SEGMENT, _CURRENT_SHARE = 256, 0.75


class Snapshot(NamedTuple):
    sql: Sql
    head: int
    now: int
    """The time, in microseconds, at which expiry is judged."""
    as_of: int | None
    recent: Recent | None


class AreaIndex(NamedTuple):
    version: Version
    steady: tuple[int, int]
    """The times between which nothing in it expires."""
    visible: Visible
    pieces: list[Piece]
    tail: list[int]
    """The positions that were analysed by this process and not stored."""

    @property
    def size(self) -> int:
        return self.visible.memories.nbytes + sum(piece.segment.size for piece in self.pieces)

    def holds_at(self, now: int) -> bool:
        return self.steady[0] <= now < self.steady[1]


class _Assembled(NamedTuple):
    head: int
    indexes: dict[Area, AreaIndex]
    corpus: Corpus


def corpus_of(snapshot: Snapshot, cache: Cache, areas: Sequence[Area], unstored: list[Unstored]) -> Corpus:
    """Return what the areas hold, of which the first is the deepest. New segments worth storing join `unstored`."""
    key = ("corpus", *areas)
    known: _Assembled | None = cache.get(key) if snapshot.as_of is None else None
    if known and known.head == snapshot.head and all(each.holds_at(snapshot.now) for each in known.indexes.values()):
        indexes = known.indexes
    else:
        found = zip(areas, versions(snapshot.sql, areas, pseudonym_lineage(areas[0].scope)), strict=True)
        indexes = {
            area: _index_of(snapshot, cache.get(area), area, version, unstored)
            for area, version in found
            if version.restated
        }
    if known and list(map(id, known.indexes.values())) == list(map(id, indexes.values())):
        corpus = known.corpus
    else:
        pieces = [piece for index in indexes.values() for piece in index.pieces]
        corpus = Corpus(pieces, [index.visible.links for index in indexes.values()])
    if snapshot.as_of is None and not (known and known.head > snapshot.head):
        # A corpus may be the last to hold an old version of what it inherits. Corpora share an inherited segment, so
        # it is counted in one entry, which is renewed with each of them and therefore outlasts them all.
        inherited = [index for area, index in indexes.items() if area != areas[0]]
        size = corpus.size + sum(index.visible.memories.nbytes for index in inherited)
        cache.put(
            (key, _Assembled(snapshot.head, indexes, corpus), size),
            *((id(piece.segment), None, piece.segment.size) for index in inherited for piece in index.pieces),
            *((area, index, index.size) for area, index in indexes.items()),
        )
    return corpus


def _index_of(
    snapshot: Snapshot, known: AreaIndex | None, area: Area, version: Version, unstored: list[Unstored]
) -> AreaIndex:
    sql, _, now, as_of, recent = snapshot
    if known is None or as_of is not None:
        visible = Visible.read(sql, area, version, as_of)
    elif known.version != version:
        visible = known.visible.updated(sql, area, known.version, version)
    elif known.holds_at(now):
        return known
    else:
        visible = known.visible
    wanted = _Wanted(visible.positions(now))
    pieces = [wanted.take_from(piece.segment) for piece in (known.pieces if known else ())]
    tail = known.tail if known and not area.below else []
    if len(missing := wanted.missing()):
        gathering = Gathering(sql, area, wanted.positions, unstored if as_of is None else [], recent)
        pieces += _merged_in_turn(map(wanted.take_from, gathering.segments(missing, tail if as_of is None else [])))
        tail = gathering.tail
    pieces = [piece for piece in pieces if piece.current.any()]
    return AreaIndex(version, visible.steady_between(now), visible, _tidied(pieces) if as_of is None else pieces, tail)


class _Wanted:
    """The positions to search. Segments may overlap, so each position is taken from the first that holds it."""

    def __init__(self, positions: Ints) -> None:
        self.positions = positions
        self._taken = np.zeros(len(positions), np.bool_)

    def take_from(self, segment: Segment) -> Piece:
        places, current = locate(self.positions, segment.entries.position)
        current[current] = ~self._taken[places[current]]
        self._taken[places[current]] = True
        return Piece(segment, current)

    def missing(self) -> Ints:
        return self.positions[~self._taken]


def _merged_in_turn(pieces: Iterable[Piece]) -> Iterator[Piece]:
    group, size = [], 0
    for piece in pieces:
        group.append(piece)
        size += piece.segment.size
        if size >= _MERGED_BYTES:
            yield Piece.merged(group)
            group, size = [], 0
    if group:
        yield Piece.merged(group) if len(group) > 1 else group[0]


def _tidied(pieces: list[Piece]) -> list[Piece]:
    """Keep segments few, and mostly current, so that neither many writes nor hidden memories slow a search."""
    tidy: list[Piece] = []
    for piece in pieces:
        group = [piece]
        while tidy and len(tidy[-1].segment) <= max(_SMALL_SEGMENT, 8 * sum(len(each.segment) for each in group)):
            if sum(each.segment.size for each in (tidy[-1], *group)) > _MERGED_BYTES:
                break
            group.insert(0, tidy.pop())
        tidy.append(Piece.merged(group) if len(group) > 1 or piece.current.mean() < _CURRENT_SHARE else piece)
    return tidy
