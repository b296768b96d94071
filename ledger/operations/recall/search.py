"""One call's search of what its scope can see. It needs numpy, so import it only when a search is made."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ledger.domain.scopes import pseudonym_lineage
from ledger.engine.call import Call
from ledger.operations.recall import meaning
from projections.search import loading
from projections.search.cache import Cache
from projections.search.cards import label, metadata_labels
from projections.search.corpus import Floats, Mask
from projections.search.postings import Ints
from projections.search.query import Query
from projections.search.ranking import rank

# A memory's stream and its score.
Hit = tuple[int, float]


class Search:
    """Over the call's scope and its ancestors, or over `scopes`, which are pseudonyms."""

    def __init__(self, call: Call, query: str | None, scopes: list[str] | None = None) -> None:
        shared = call.services.shared
        cache: Cache = shared.get("search") or shared.setdefault("search", Cache())
        scopes = pseudonym_lineage(call.scope) if scopes is None else scopes
        if call.as_of is None:
            self._corpus = loading.corpus_of(call.sql, cache, scopes)
        else:
            self._corpus = loading.corpus_as_of(call.sql, scopes, call.as_of)
        self._query = Query.parse(query or "")
        self._similarity: Floats | None = None
        self.model: str | None = None
        """The embedding model that takes part, if one does."""
        if query and self._corpus.count and any(map(str.isalnum, query)):
            self.model, self._similarity = meaning.similarity(call, cache, self._corpus, query) or (None, None)

    def among(self, where: Mapping[str, Any] | None = None, **fields: str | None) -> Mask:
        """The visible memories with this metadata, and this `layer`, `about` or `bucket`."""
        labels = [label(field, value) for field, value in fields.items() if value is not None]
        return self._corpus.labelled(labels + metadata_labels(where or {}))

    def best(self, allowed: Mask, limit: int) -> list[Hit]:
        if not allowed.any():
            return []
        cards, scores = rank(self._corpus, self._query, allowed, limit, self._similarity)
        return self._hits(cards, scores.round(6).tolist())

    def latest(self, allowed: Mask, limit: int) -> list[Hit]:
        cards = self._corpus.latest(allowed)[:limit]
        return self._hits(cards, np.zeros(len(cards)).tolist())

    def _hits(self, cards: Ints, scores: Sequence[float]) -> list[Hit]:
        return list(zip(self._corpus.heads["stream"][cards].tolist(), scores, strict=True))
