"""Embeddings: a byte for each dimension, filed under the position of the text that they stand for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ledger.log.sql import Sql
from projections.search.cards import VISIBLE
from projections.search.postings import Postings

# Small enough that the floats of one block stay in the processor's cache.
_ROWS_PER_PRODUCT = 256


def packed(vectors: NDArray[np.float32]) -> list[bytes]:
    """Only a vector's direction counts, so each is scaled to fill its bytes."""
    peaks = np.abs(vectors).max(axis=1, keepdims=True)
    return [row.tobytes() for row in np.rint(vectors / np.where(peaks, peaks, 1) * 127).astype(np.int8)]


def store(sql: Sql, model: str, vectors: Mapping[int, bytes], streams: list[int]) -> int:
    """Keeps those of the memories' vectors whose text is still current. Earlier revisions' stay, for `as_of`."""
    current = sql.column("SELECT written FROM memories WHERE stream IN [?]", [streams])
    fresh = [position for position in current if position in vectors]
    sql.execute("DELETE FROM vectors WHERE position IN [?]", [fresh])
    sql.insert("vectors", [(position, model, vectors[position]) for position in fresh])
    return len(fresh)


class Vectors:
    """The vectors of some postings' cards. A row is filled once and then never changes, so threads share them."""

    def __init__(self, part: Postings, width: int) -> None:
        self._heads = part.heads
        self._rows = np.zeros((len(part.heads), width), np.int8)
        self._scales = np.zeros(len(part.heads), np.float32)
        self._lacking = part.heads["flags"] & VISIBLE != 0
        self.size = self._rows.nbytes

    def lacking(self) -> dict[int, int]:
        """The stream of each visible memory that has no vector here, by the position of its text."""
        if not self._lacking.any():
            return {}
        heads = self._heads[self._lacking]
        return dict(zip(heads["position"].tolist(), heads["stream"].tolist(), strict=True))

    def load(self, sql: Sql, model: str) -> None:
        if self._lacking.any():
            select = "SELECT position, vector FROM vectors WHERE position IN [?] AND model = ?"
            self.fill(sql.rows(select, [self._heads["position"][self._lacking].tolist(), model]))

    def fill(self, vectors: Sequence[tuple[Any, ...]]) -> None:
        """Takes pairs of a position and its vector."""
        if not vectors:
            return
        positions, blobs = zip(*vectors, strict=True)
        order = self._heads["position"].argsort()
        cards = order[self._heads["position"][order].searchsorted(positions)]
        rows = np.frombuffer(b"".join(blobs), np.int8).reshape(len(cards), -1)
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.int32))
        self._rows[cards], self._scales[cards] = rows, 1 / np.maximum(lengths, 1)
        self._lacking[cards] = False

    def cosines(self, query: NDArray[np.float32]) -> NDArray[np.float32]:
        """With a query vector of length 1. A card with no vector gets 0."""
        products = np.empty(len(self._rows), np.float32)
        for start in range(0, len(products), _ROWS_PER_PRODUCT):
            block = slice(start, start + _ROWS_PER_PRODUCT)
            np.vecdot(self._rows[block].astype(np.float32), query, out=products[block])
        return products * self._scales
