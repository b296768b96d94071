"""Recall by meaning: a ledger's embedding model, and how alike it finds a query and each memory."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from ledger.domain.errors import Invalid, LedgerError, Unavailable
from ledger.engine.call import Call, Services
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.schema import setting
from ledger.log.sql import Sql
from projections.search import vectors
from projections.search.analyser import fold
from projections.search.cache import Cache
from projections.search.corpus import Corpus, Floats
from projections.search.postings import Postings

SETTING = "embedding"
DEFAULT_MODEL = "all-MiniLM-L6-v2"
# A recall embeds this many of the newest memories that lack a vector, which bounds its delay after a bulk load.
_MOST_EMBEDDED_BY_RECALL = 128
_SECONDS_BETWEEN_LOADS = 60

Embed = Callable[[list[str]], Any]


class Embedding(NamedTuple):
    """How a ledger embeds. With no `source` to load the model from, each process must bring its function."""

    model: str
    source: str | None
    width: int
    floor: float
    epoch: str
    """New whenever the stored vectors are dropped, so that no process goes on using its copies."""

    @classmethod
    def of(cls, sql: Sql) -> "Embedding | None":
        stored = setting(sql, SETTING)
        return cls(**orjson.loads(stored)) if stored else None

    def vectors(self, function: Embed, texts: list[str]) -> NDArray[np.float32]:
        found = vectors_from(function, texts)
        if found.shape[1] != self.width:
            raise Invalid(f"{self.model} gave a vector of {found.shape[1]} numbers, and the ledger's have {self.width}")
        return found

    def store(self, database: Database, packed: Mapping[int, bytes], streams: list[int]) -> int:
        with database.writing() as sql:
            now = Embedding.of(sql)
            return vectors.store(sql, self.model, packed, streams) if now and now.epoch == self.epoch else 0


def vectors_from(function: Embed, texts: list[str]) -> NDArray[np.float32]:
    answer = function(texts)
    with suppress(TypeError, ValueError):
        found = np.asarray(answer, np.float32)
        if found.ndim == 2 and len(found) == len(texts) and found.size and np.isfinite(found).all():
            return found
    raise Invalid("an embedding function must return a vector of finite numbers for each text, all of one length")


@lru_cache(maxsize=2)
def load_model(source: str) -> Embed:
    from projections.search.sentence_model import SentenceModel

    try:
        return SentenceModel(source)
    except ImportError as error:
        raise Invalid(f"{error.name} is missing: pip install 'memory-ledger[semantic]'", "model") from None
    except Exception as error:
        # The hub, the tokenizer and the runtime share no class of error.
        cause = str(error).strip().partition("\n")[0]
        raise Invalid(f"cannot load tokenizer.json and onnx/model.onnx from {source}: {cause}", "model") from None


def similarity(call: Call, cache: Cache, corpus: Corpus, query: str) -> tuple[str, Floats] | None:
    """The model's name and each card's likeness to the query, from 0 to 1. None if the model is not at hand."""
    embedding = Embedding.of(call.sql)
    function = embedding and _function(call.services, embedding)
    if not embedding or not function or (embedding.model == DEFAULT_MODEL and not _is_mostly_latin(query)):
        return None
    try:
        return embedding.model, _likeness(call, cache, corpus, query, embedding, _guarded(function))
    except _ModelError as error:
        # Its message may quote a text.
        _warn(f"{embedding.model} raised {type(error.__cause__).__name__}")
        return None


def _is_mostly_latin(query: str) -> bool:
    """The default model knows English. It finds any two texts alike that are in scripts it does not know."""
    letters = [letter for letter in fold(query) if letter.isalpha()]
    return 2 * sum(map(str.isascii, letters)) >= len(letters)


class _ModelError(Exception):
    pass


def _guarded(function: Embed) -> Embed:
    def embed(texts: list[str]) -> Any:
        try:
            return function(texts)
        except Exception as error:
            raise _ModelError from error

    return embed


def _warn(cause: str) -> None:
    logging.getLogger("ledger").warning("Recall is by words alone: %s", cause)


def _likeness(call: Call, cache: Cache, corpus: Corpus, query: str, embedding: Embedding, function: Embed) -> Floats:
    shelves = [_vectors_of(call.sql, cache, part, embedding) for part in corpus.parts]
    if not call.services.database.is_replica:
        _catch_up(call, embedding, function, shelves)
    (asked,) = embedding.vectors(function, [query])
    asked = asked / (np.linalg.norm(asked) or np.float32(1))
    cosines = np.concatenate([shelf.cosines(asked) for shelf in shelves], dtype=np.float64)
    likeness: Floats = np.maximum(cosines - embedding.floor, 0) / (1 - embedding.floor)
    return likeness


def _function(services: Services, embedding: Embedding) -> Embed | None:
    given: Embed | None = services.shared.get(f"embed:{embedding.model}")
    if given or time.monotonic() < services.shared.get("embed_again_at", 0):
        return given
    try:
        if embedding.source:
            return load_model(embedding.source)
        cause = f"pass the function of {embedding.model} to `embed` in this process"
    except LedgerError as error:
        cause = error.message
    _warn(cause)
    services.shared["embed_again_at"] = time.monotonic() + _SECONDS_BETWEEN_LOADS
    return None


def _vectors_of(sql: Sql, cache: Cache, part: Postings, embedding: Embedding) -> vectors.Vectors:
    key, version = ("vectors", part.shelf), (part.checksum, embedding.epoch)
    found: vectors.Vectors | None = cache.get(key, version)
    if found is None:
        found = vectors.Vectors(part, embedding.width)
        if part.shelf:
            cache.put((key, version, found, found.size))
    found.load(sql, embedding.model)
    return found


def _catch_up(call: Call, embedding: Embedding, function: Embed, shelves: Sequence[vectors.Vectors]) -> None:
    lacking = [shelf.lacking() for shelf in shelves]
    streams = {position: stream for each in lacking for position, stream in each.items()}
    if not streams:
        return
    content = reading.content_at(call.sql, sorted(streams)[-_MOST_EMBEDDED_BY_RECALL:])
    computed = embedding.vectors(function, [each["text"] for each in content.values()])
    packed = dict(zip(content, vectors.packed(computed), strict=True))
    for shelf, wanted in zip(shelves, lacking, strict=True):
        shelf.fill([(position, vector) for position, vector in packed.items() if position in wanted])
    if call.as_of is not None:
        return
    # Storing them only saves work later, so a full or read-only disk does not fail the recall.
    with suppress(Unavailable):
        embedding.store(call.services.database, packed, [streams[position] for position in packed])
