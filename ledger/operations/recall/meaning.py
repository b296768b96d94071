"""Recall by meaning: how alike a ledger's embedding model finds a query and each memory, and its reranker's order."""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from ledger.domain.errors import Unavailable
from ledger.engine.call import Call
from ledger.operations.recall.models import DEFAULT_MODEL, DEFAULT_RERANKER, Embed, Embedding, at_hand, load_reranker
from projections.search import vectors
from projections.search.analyser import fold
from projections.search.arrays import Floats, Ints
from projections.search.corpus import Corpus
from projections.search.entries import name_hash
from projections.search.sources import contents_at

T = TypeVar("T")

RERANKED = 30
# A recall embeds this many of the newest memories that lack a vector, which bounds its delay after a bulk load.
_MOST_EMBEDDED_BY_RECALL = 128
_RERANKER_WEIGHT, _LOGIT_SCALE = 0.35, 4.0
_NAME = re.compile(r"\b(\w+)(?:['’]s\b)? ?")


def similarity(call: Call, embedding: Embedding, corpus: Corpus, query: str) -> Floats | None:
    """Return each entry's likeness to the query, from 0 to 1. None if the model is not at hand, or fails."""
    function = embedding.function(call.services)
    if not function or (embedding.model == DEFAULT_MODEL and not _is_mostly_latin(query)):
        return None
    function = _guarded(embedding.model, function)
    try:
        (asked,) = embedding.vectors(function, [_without_speakers(corpus, query)])
        tables = _vectors_of(call, embedding, function, corpus)
    except _ModelError:
        return None
    asked = asked / (np.linalg.norm(asked) or np.float32(1))
    cosines = np.concatenate([table.cosines(asked) for table in tables], dtype=np.float64)
    likeness: Floats = np.maximum(cosines - embedding.floor, 0) / (1 - embedding.floor)
    return likeness


def reranked(call: Call, source: str, query: str, positions: Ints, scores: Floats) -> Floats | None:
    """Return the scores of the best matches, raised by the reranker's opinion of each. None if it is not at hand."""
    model = at_hand(call.services, source, load_reranker)
    if not model or (source == DEFAULT_RERANKER and not _is_mostly_latin(query)):
        return None
    texts = texts_at(call, positions.tolist())
    try:
        logits = np.asarray(_guarded(source, model)(query, [texts[position] for position in positions.tolist()]))
    except _ModelError:
        return None
    raised: Floats = scores + _RERANKER_WEIGHT * scores.max() / (1 + np.exp(-logits / _LOGIT_SCALE))
    return raised


def texts_at(call: Call, positions: list[int]) -> dict[int, str]:
    return {position: content["text"] for position, content in contents_at(call.sql, positions)}


def _is_mostly_latin(query: str) -> bool:
    """The default models know English. They find any two texts alike that are in scripts they do not know."""
    letters = [letter for letter in fold(query) if letter.isalpha()]
    return 2 * sum(map(str.isascii, letters)) >= len(letters)


def _without_speakers(corpus: Corpus, query: str) -> str:
    """A speaker's name would make the query resemble all that they said. Its words still match their headings."""
    if not (speakers := corpus.speakers):
        return query
    rest = _NAME.sub(lambda name: "" if name_hash(fold(name[1])) in speakers else name[0], query)
    return rest if any(map(str.isalpha, rest)) else query


class _ModelError(Exception):
    pass


def _guarded(name: str, function: Callable[..., T]) -> Callable[..., T]:
    def call(*arguments: Any) -> T:
        try:
            return function(*arguments)
        except Exception as error:
            # Its message may quote a text.
            logging.getLogger("ledger").warning("Recall goes without %s, which raised %s", name, type(error).__name__)
            raise _ModelError from error

    return call


def _vectors_of(call: Call, embedding: Embedding, function: Embed, corpus: Corpus) -> Sequence[vectors.Vectors]:
    """Return each segment's vectors: the stored ones, and new ones for the newest memories that lack them."""
    tables, lacking = [], []
    for segment, first in zip(corpus.segments, corpus.first_entries, strict=True):
        wanted = corpus.visible[first : first + len(segment)]
        tables.append(table := vectors.Vectors.of(segment, embedding.width, embedding.epoch))
        table.load(call.sql, wanted)
        lacking.append(table.lacking(wanted))
    newest = np.sort(np.concatenate(lacking))[-_MOST_EMBEDDED_BY_RECALL:]
    if len(newest) and not call.services.database.is_replica and (texts := texts_at(call, newest.tolist())):
        packed = dict(zip(texts, vectors.packed(embedding.vectors(function, list(texts.values()))), strict=True))
        for table, positions in zip(tables, lacking, strict=True):
            table.fill({position: packed[position] for position in packed.keys() & positions.tolist()})
        if call.as_of is None:
            # Storing only saves work later, so a busy, full or read-only database does not fail the recall.
            with suppress(Unavailable):
                embedding.store(call.services.database, packed, wait=False)
    return tables
