"""Embeddings: a byte for each dimension, stored under the position of the text that they stand for."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ledger.log.sql import Sql
from projections.search.arrays import Ints, Mask
from projections.search.segment import Segment

# Small enough that the floats of one block stay in the processor's cache.
_ROWS_PER_PRODUCT = 256
_VECTORS_PER_READ = 10_000
_STORED = """SELECT v.position, b.body FROM search_vectors v JOIN search_blocks b ON b.block = v.block
    WHERE v.position IN [?] AND b.kept = 1"""


def packed(vectors: NDArray[np.float32]) -> list[bytes]:
    """Scale each vector to fill its bytes, since only its direction counts."""
    peaks = np.abs(vectors).max(axis=1, keepdims=True)
    return [row.tobytes() for row in np.rint(vectors / np.where(peaks, peaks, 1) * 127).astype(np.int8)]


class Vectors:
    """The vectors of a segment's entries. A row is filled once and then never changes, so threads share them."""

    def __init__(self, segment: Segment, width: int, epoch: str) -> None:
        self.epoch = epoch
        self._positions = segment.entries.position
        self._order = self._positions.argsort()
        self._rows = np.zeros((len(segment), width), np.int8)
        self._scales = np.zeros(len(segment), np.float32)
        self.size = self._rows.nbytes + 12 * len(segment)

    @classmethod
    def of(cls, segment: Segment, width: int, epoch: str) -> "Vectors":
        known: Vectors | None = segment.derived.get("vectors")
        if known is None or known.epoch != epoch:
            known = segment.derived["vectors"] = cls(segment, width, epoch)
        return known

    def lacking(self, wanted: Mask) -> Ints:
        """Return the positions of the wanted entries that have no vector here."""
        return self._positions.compress(wanted & (self._scales == 0))

    def load(self, sql: Sql, wanted: Mask) -> None:
        lacking = self.lacking(wanted)
        for start in range(0, len(lacking), _VECTORS_PER_READ):
            self.fill(dict(sql.rows(_STORED, [lacking[start : start + _VECTORS_PER_READ].tolist()])))

    def fill(self, vectors: Mapping[int, bytes]) -> None:
        """Take vectors by position. A stored one may have padding after it."""
        if vectors:
            entries = self._order[self._positions.searchsorted(list(vectors), sorter=self._order)]
            width = self._rows.shape[1]
            rows = np.frombuffer(b"".join([vector[:width] for vector in vectors.values()]), np.int8).reshape(-1, width)
            self._rows[entries] = rows
            self._scales[entries] = 1 / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.int32)), 1)

    def cosines(self, query: NDArray[np.float32]) -> NDArray[np.float32]:
        """Compare with a query vector of length 1. An entry with no vector gets 0."""
        products = np.empty(len(self._rows), np.float32)
        for start in range(0, len(products), _ROWS_PER_PRODUCT):
            block = slice(start, start + _ROWS_PER_PRODUCT)
            np.vecdot(self._rows[block].astype(np.float32), query, out=products[block])
        return products * self._scales
