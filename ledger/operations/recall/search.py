"""One call's search of what its scope can see. It needs numpy, so import it only when a search is made."""

from collections.abc import Mapping
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from ledger.domain.scopes import pseudonym_lineage
from ledger.domain.times import DAY, parse_micros
from ledger.engine.call import Call
from ledger.operations.recall import meaning
from ledger.operations.recall.indexing import store_segments
from ledger.operations.recall.models import Embedding
from projections.search import metadata, ranking
from projections.search.arrays import Floats, Mask
from projections.search.cache import Cache
from projections.search.entries import CLAIM, LAYERS, USER_BUCKET, about_hash, offset_minutes
from projections.search.indexing import Unstored
from projections.search.loading import Snapshot, corpus_of
from projections.search.query import Query
from projections.search.visible import Area


class Hit(NamedTuple):
    stream: int
    score: float
    repeats: int


class Search:
    """Searches the call's scope, or the pseudonym `scope`, with its `ancestors` and with its `subtree` as asked.

    `now` is the RFC 3339 time that "yesterday" is read against; by default the call's own, in UTC.
    """

    def __init__(
        self,
        call: Call,
        query: str | None,
        *,
        scope: str | None = None,
        ancestors: bool = True,
        subtree: bool = False,
        now: str | None = None,
    ) -> None:
        caches = call.services.database.caches
        cache: Cache = caches.get("search") or caches.setdefault("search", Cache())
        scope = scope or call.scope
        areas = [Area(scope, subtree), *map(Area, pseudonym_lineage(scope)[1:] if ancestors else ())]
        unstored: list[Unstored] = []
        self._corpus = corpus_of(
            Snapshot(call.sql, call.head, call.now, call.as_of, caches.get("recent")), cache, areas, unstored
        )
        if unstored:
            store_segments(call.services.database, unstored, call.head, wait=False)
        self._call, self._text = call, query or ""
        self._offset = offset_minutes(now) if now else 0
        day = ((parse_micros(now) if now else call.now) + self._offset * 60_000_000) // DAY + ranking.EPOCH_DAY
        self._today = date.fromordinal(min(max(day, 1), date.max.toordinal()))
        self.model: str | None = None
        """The embedding model that took part in `scores`, if one did."""

    def among(
        self,
        where: Mapping[str, Any] | None = None,
        *,
        layer: str | None = None,
        about: str | None = None,
        bucket: str | None = None,
        after: str | None = None,
        before: str | None = None,
    ) -> Mask:
        """Mark the visible memories that meet these filters. `bucket` is `user` or `system`."""
        corpus, entries = self._corpus, self._corpus.entries
        allowed = corpus.visible
        if layer is not None:
            allowed = allowed & (entries.layer == LAYERS.index(layer))
        if about is not None:
            allowed = allowed & (entries.about == about_hash(about))
        if bucket is not None:
            allowed = allowed & corpus.flagged({"user": USER_BUCKET, "system": CLAIM}[bucket])
        if after is not None:
            allowed = allowed & (entries.time > parse_micros(after))
        if before is not None:
            allowed = allowed & (entries.time < parse_micros(before))
        if where and allowed.any():
            allowed = allowed & np.concatenate(
                [metadata.matching(self._call.sql, each, where) for each in corpus.segments]
            )
        return allowed

    def scores(self, allowed: Mask) -> Floats:
        """Return each entry's score: 0 unless it is allowed and the query finds it."""
        corpus, text = self._corpus, self._text
        if not text or not allowed.any():
            return np.zeros(len(corpus))
        embedding = Embedding.of(self._call.sql) if any(map(str.isalnum, text)) else None
        similarity = meaning.similarity(self._call, embedding, corpus, text) if embedding else None
        self.model = embedding.model if embedding and similarity is not None else None
        scores = ranking.scores_of(corpus, Query.parse(text, self._today), allowed, similarity, self._offset)
        if embedding and embedding.reranker and scores.any():
            best = ranking.best(corpus, scores, scores > 0, meaning.RERANKED).entries
            raised = meaning.reranked(self._call, embedding.reranker, text, corpus.entries.position[best], scores[best])
            scores[best] = scores[best] if raised is None else raised
        return ranking.with_successors(corpus, scores, allowed)

    def top(self, scores: Floats, among: Mask, limit: int, *, fold_repeats: bool = True) -> list[Hit]:
        """Return the best of some entries. Where all scores are 0, those are the latest."""
        best = ranking.best(self._corpus, scores, among, limit, fold_repeats=fold_repeats)
        streams = self._corpus.entries.stream[best.entries]
        return list(map(Hit, streams.tolist(), best.scores.round(6).tolist(), best.repeats.tolist()))

    def best(self, allowed: Mask, limit: int, *, fold_repeats: bool = True) -> list[Hit]:
        """Return the best of the allowed memories that the query finds."""
        scores = self.scores(allowed)
        return self.top(scores, scores > 0, limit, fold_repeats=fold_repeats)

    def unlike(self, some: Mask) -> Mask:
        """Mark the entries that repeat none of these."""
        digests = self._corpus.entries.digest
        return ~some if self._corpus.repeat_groups is None else ~np.isin(digests, digests[some])
