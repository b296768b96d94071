"""Orders a subtree's items by how well they answer a query. Items are named by where they were written."""

import threading
from base64 import b64decode, b64encode
from collections.abc import Sequence
from itertools import chain

import numpy as np

from ledger.domain.errors import Invalid
from ledger.doors.langgraph.items.stored import IS_ITEM
from ledger.engine.call import Call
from ledger.log import reading
from ledger.operations.recall.search import Search
from projections.search.loading import scopes_under

Scores = dict[int, float]
"""Best first."""

_FLOAT = np.dtype("<f4")
_CACHED_BYTES = 256 * 2**20
_BYTES_PER_ENTRY = 200
_ITEMS_AT_ONCE = 1024


def unit_vector(embedding: Sequence[float], dims: int | None) -> bytes:
    vector = np.asarray(embedding, np.float64)
    if vector.ndim != 1 or len(vector) != (dims or len(vector) or 1):
        raise Invalid(f"returned a vector of shape {vector.shape}, and dims is {dims}", "index.embed")
    if not np.isfinite(length := np.linalg.norm(vector)):
        raise Invalid("returned a vector that is not finite", "index.embed")
    return (vector / (length or 1)).astype(_FLOAT).tobytes()


def stored_vector(vector: bytes) -> str:
    return b64encode(vector).decode()


class _Vectors:
    """Each revision's vectors. What was written at a position never changes, so an entry is never out of date."""

    def __init__(self) -> None:
        self._known: dict[int, list[bytes]] = {}
        self._size = 0
        self._lock = threading.Lock()

    def of(self, call: Call, written: Sequence[int]) -> list[list[bytes]]:
        known = self._known
        if missing := [position for position in written if position not in known]:
            loaded = {
                position: [b64decode(vector) for vector in content.get("item", {}).get("vectors", ())]
                for position, content in reading.content_at(call.sql, missing).items()
            }
            with self._lock:
                known.update(loaded)
                self._size += sum(_BYTES_PER_ENTRY + sum(map(len, vectors)) for vectors in loaded.values())
                if self._size > _CACHED_BYTES:
                    self._known, self._size = {}, 0
        return [known[position] for position in written]


def by_meaning(call: Call, written: Sequence[int], query: bytes) -> Scores:
    """The cosine of each item's nearest vector. An item with no vector of the query's size is left out."""
    cache: _Vectors = call.services.shared.setdefault("item vectors", _Vectors())
    wanted = np.frombuffer(query, _FLOAT)
    positions: list[int] = []
    cosines = [np.zeros(0, _FLOAT)]
    for start in range(0, len(written), _ITEMS_AT_ONCE):
        part = written[start : start + _ITEMS_AT_ONCE]
        found = {
            position: vectors
            for position, vectors in zip(part, cache.of(call, part), strict=True)
            if vectors and len(vectors[0]) == len(query)
        }
        if found:
            matrix = np.frombuffer(b"".join(chain.from_iterable(found.values())), _FLOAT).reshape(-1, len(wanted))
            counts = np.fromiter(map(len, found.values()), np.int64)
            # Unlike a matrix product, this gives equal vectors equal scores wherever they lie, so pages never overlap.
            cosines.append(np.maximum.reduceat(np.einsum("ij,j->i", matrix, wanted), counts.cumsum() - counts))
            positions += found
    scores = np.concatenate(cosines)
    order = np.argsort(-scores, kind="stable")
    return dict(zip(np.array(positions)[order].tolist(), scores[order].tolist(), strict=True))


def by_words(call: Call, query: str, limit: int) -> Scores:
    """`recall`'s scores, for the best of the items here and below that match."""
    search = Search(call, query, scopes_under(call.sql, call.scope))
    hits = search.best(search.among() & ~search.among(bucket="system"), limit)
    rows = f"SELECT stream, written FROM memories WHERE stream IN [?] AND {IS_ITEM}"
    written: dict[int, int] = dict(call.sql.rows(rows, [[stream for stream, _ in hits]]))
    return {written[stream]: score for stream, score in hits if stream in written}
