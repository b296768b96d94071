"""A ledger's choice of embedding model and reranker, and loading them."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray

from ledger.domain.errors import Invalid, LedgerError
from ledger.engine.call import Services
from ledger.log.database import Database
from ledger.log.schema import setting
from ledger.log.sql import Sql
from projections.search import storage

T = TypeVar("T")

SETTING = "embedding"
DEFAULT_MODEL = "all-MiniLM-L6-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_SECONDS_BETWEEN_LOADS = 60

Embed = Callable[[list[str]], Any]
Rerank = Callable[[str, list[str]], Any]


class Embedding(NamedTuple):
    """How a ledger embeds. With no `source` to load the model from, each process must bring its function."""

    model: str
    source: str | None
    width: int
    floor: float
    epoch: str
    """New whenever the stored vectors are dropped, so that no process goes on using its copies."""
    reranker: str | None = None

    @classmethod
    def of(cls, sql: Sql) -> "Embedding | None":
        stored = setting(sql, SETTING)
        return cls(**orjson.loads(stored)) if stored else None

    def function(self, services: Services) -> Embed | None:
        """Return the function that this process was given or can load. If there is none, log why."""
        given: Embed | None = services.shared.get(f"embed:{self.model}")
        return given or at_hand(services, self.source or self.model, load_model if self.source else _not_given)

    def vectors(self, function: Embed, texts: list[str]) -> NDArray[np.float32]:
        found = vectors_from(function, texts)
        if found.shape[1] != self.width:
            raise Invalid(f"{self.model} gave a vector of {found.shape[1]} numbers, and the ledger's have {self.width}")
        return found

    def store(self, database: Database, packed: Mapping[int, bytes], *, wait: bool = True) -> int:
        """Store vectors by position, unless the ledger has changed its model meanwhile. Return how many."""
        with database.writing(wait=wait) as sql:
            now = Embedding.of(sql)
            return storage.add_vectors(sql, packed) if now and now.epoch == self.epoch else 0


def vectors_from(function: Embed, texts: list[str]) -> NDArray[np.float32]:
    answer = function(texts)
    with suppress(TypeError, ValueError):
        found = np.asarray(answer, np.float32)
        if found.ndim == 2 and len(found) == len(texts) and found.size and np.isfinite(found).all():
            return found
    raise Invalid("an embedding function must return a vector of finite numbers for each text, all of one length")


def at_hand(services: Services, source: str, load: Callable[[str], T]) -> T | None:
    """Return a loaded model. After a failure, log the cause and return None for a minute."""
    if time.monotonic() >= services.shared.get(f"load again:{source}", 0):
        try:
            return load(source)
        except LedgerError as error:
            logging.getLogger("ledger").warning("Recall goes without %s: %s", source, error.message)
            services.shared[f"load again:{source}"] = time.monotonic() + _SECONDS_BETWEEN_LOADS
    return None


@lru_cache(maxsize=2)
def load_model(source: str) -> Embed:
    from projections.search.models import SentenceModel

    return _loaded(SentenceModel, source, "model")


@lru_cache(maxsize=1)
def load_reranker(source: str) -> Rerank:
    from projections.search.models import CrossEncoder

    return _loaded(CrossEncoder, source, "reranker")


def _not_given(model: str) -> Embed:
    raise Invalid("pass its function to `embed` in this process")


def _loaded(kind: Callable[[str], T], source: str, field: str) -> T:
    try:
        return kind(source)
    except ImportError as error:
        raise Invalid(f"{error.name} is missing: pip install 'memory-ledger[semantic]'", field) from None
    except Exception as error:
        # The hub, the tokenizer and the runtime share no class of error.
        cause = str(error).strip().partition("\n")[0]
        raise Invalid(f"cannot load tokenizer.json and onnx/model.onnx from {source}: {cause}", field) from None
