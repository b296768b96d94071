"""Orders a subtree's items by how well they answer a query. It needs numpy, so import it only for a search."""

import threading
from binascii import a2b_base64
from collections.abc import Sequence
from itertools import chain

import numpy as np

from ledger.domain.fields import MAX_POSITION
from ledger.doors.langgraph.items.stored import newest_first
from ledger.engine.call import Call
from ledger.log import reading
from ledger.operations.recall.search import Search

Scores = dict[int, float]
"""By stream, best first."""

_FLOAT = np.dtype("<f4")
_CACHED_BYTES = 256 * 2**20
_BYTES_PER_ENTRY = 200
_ITEMS_AT_ONCE = 1024


class _VectorCache:
    """Each revision's vectors, by position. A position's content never changes, so no entry goes out of date."""

    def __init__(self) -> None:
        self._known: dict[int, list[bytes]] = {}
        self._size = 0
        self._lock = threading.Lock()

    def of(self, call: Call, written: Sequence[int]) -> list[list[bytes]]:
        known = self._known
        if missing := [position for position in written if position not in known]:
            loaded = {
                position: [a2b_base64(vector) for vector in content.get("item", {}).get("vectors", ())]
                for position, content in reading.content_at(call.sql, missing).items()
            }
            with self._lock:
                known.update(loaded)
                self._size += sum(_BYTES_PER_ENTRY + sum(map(len, vectors)) for vectors in loaded.values())
                if self._size > _CACHED_BYTES:
                    self._known, self._size = {}, 0
        return [known[position] for position in written]


def by_meaning(call: Call, query: str) -> Scores:
    """Score each item by the cosine of its nearest vector. An item with no vector of the query's size is left out."""
    items = newest_first(call)
    cache: _VectorCache = call.services.shared.setdefault("item vectors", _VectorCache())
    wanted = np.frombuffer(a2b_base64(query), _FLOAT)
    scored: list[int] = []
    size = wanted.nbytes
    cosines = [np.zeros(0, _FLOAT)]
    for start in range(0, len(items), _ITEMS_AT_ONCE):
        part = items[start : start + _ITEMS_AT_ONCE]
        found = {
            stream: vectors
            for (_, stream), vectors in zip(part, cache.of(call, [written for written, _ in part]), strict=True)
            if vectors and len(vectors[0]) == size
        }
        if found:
            matrix = np.frombuffer(b"".join(chain.from_iterable(found.values())), _FLOAT).reshape(-1, len(wanted))
            counts = np.fromiter(map(len, found.values()), np.int64)
            # Unlike a matrix product, this gives equal vectors equal scores wherever they lie, so pages never overlap.
            cosines.append(np.maximum.reduceat(np.einsum("ij,j->i", matrix, wanted), counts.cumsum() - counts))
            scored += found
    scores = np.concatenate(cosines)
    order = np.argsort(-scores, kind="stable")
    return dict(zip(np.array(scored)[order].tolist(), scores[order].tolist(), strict=True))


def by_words(call: Call, query: str, limit: int) -> Scores:
    """Return the best of the items here and below that match, with `recall`'s scores."""
    search = Search(call, query, ancestors=False, subtree=True)
    hits = search.best(search.among() & ~search.among(bucket="system"), limit, fold_repeats=False)
    return {hit.stream: hit.score for hit in hits}


def claims_by_words(call: Call, query: str) -> list[int]:
    """Return the streams of the matching claims of the call's scope and its ancestors, best first."""
    search = Search(call, query)
    return [hit.stream for hit in search.best(search.among(bucket="system"), MAX_POSITION)]
