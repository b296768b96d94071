"""Turning recall by meaning on and off, and giving memories their vectors: at once, or in the background."""

import logging
import os
import secrets
import threading
from collections.abc import Iterator
from pathlib import Path

import orjson

from ledger.domain.errors import Conflict, Invalid
from ledger.engine.engine import Engine
from ledger.engine.erasure.purging import after_purges
from ledger.engine.operation import Result
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.schema import drop_setting, put_setting
from ledger.maintenance.progress import Progress
from ledger.operations.recall import models
from ledger.operations.recall.models import DEFAULT_MODEL, DEFAULT_RERANKER, SETTING, Embed, Embedding
from projections.memories import IS_VISIBLE
from projections.search import storage, vectors

_MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"
_SOURCES = {DEFAULT_MODEL: "Xenova/all-MiniLM-L6-v2", _MULTILINGUAL: f"sentence-transformers/{_MULTILINGUAL}"}
_NAMES = {
    "english": DEFAULT_MODEL,
    "multilingual": _MULTILINGUAL,
    **{
        spelling: name
        for name, source in _SOURCES.items()
        for spelling in (name, source, f"sentence-transformers/{name}")
    },
}
# These models give unrelated texts a cosine of up to about 0.2 and 0.25.
_DEFAULT_FLOOR, _FLOORS = 0.25, {_MULTILINGUAL: 0.3}
_EVENTS_PER_BATCH, _VECTORS_PER_ERASURE = 256, 5_000
_POLL_SECONDS, _RETRY_SECONDS = 0.5, 30
_LACKING = (
    f"FROM memories m WHERE {IS_VISIBLE} AND (SELECT 1 FROM search_vectors v WHERE v.position = m.written) IS NULL"
)


class Embedded(Result):
    model: str
    embedded: int
    """How many memories got a vector."""
    reranker: str | None = None


def embed(
    engine: Engine,
    model: str | os.PathLike[str] | None,
    function: Embed | None,
    floor: float | None,
    reranker: str | os.PathLike[str] | bool | None,
    progress: Progress,
) -> Embedded:
    if floor is not None and not 0 <= floor < 1:
        raise Invalid("should be a cosine from 0 up to, but not including, 1", "floor")
    name, source = _choose(engine.database, None if model is None else os.fspath(model), function)
    function = function or models.load_model(str(source))
    width = models.vectors_from(function, ["width"]).shape[1]
    changes = {} if reranker is None else {"reranker": _checked_reranker(reranker)}
    embedding = _adopt(engine.database, name, width, source=source, floor=floor, **changes)
    engine.services.shared[f"embed:{name}"] = function
    with engine.database.reading() as sql:
        head, total = reading.head(sql), sql.value(f"SELECT count(*) {_LACKING}")
    done = 0
    progress(done, total)
    for _, stored in _fill(engine.database, embedding, function, 0, head) if total else ():
        done += stored
        progress(min(done, total), total)
    return Embedded(position=head, model=name, embedded=done, reranker=embedding.reranker)


def stop_embedding(database: Database) -> None:
    """Erase the vectors in short transactions. The first drops the setting, so that nobody reads or adds any."""
    while True:
        with database.writing() as sql:
            drop_setting(sql, SETTING)
            if not storage.drop_vectors(sql, _VECTORS_PER_ERASURE):
                return


def keep_embedding(engine: Engine, stopping: threading.Event) -> None:
    """Give each new memory its vector, whichever process wrote it, until `stopping` is set."""
    database, epoch, done = engine.database, "", 0
    while not database.closed and not database.is_replica:
        pause = _POLL_SECONDS
        try:
            with database.reading() as sql:
                embedding, head = Embedding.of(sql), reading.head(sql)
            if embedding and (function := embedding.function(engine.services)):
                epoch, done = embedding.epoch, done if epoch == embedding.epoch else 0
                for done, _ in _fill(database, embedding, function, done, head):  # noqa: B007, B020
                    if stopping.is_set():
                        return
        except Exception as error:
            # A model's message may quote a text.
            logging.getLogger("ledger").warning("Embedding pauses after %s", type(error).__name__)
            pause = _RETRY_SECONDS
        if stopping.wait(pause):
            return


def _fill(
    database: Database, embedding: Embedding, function: Embed, after: int, through: int
) -> Iterator[tuple[int, int]]:
    """Embed the memories that the events in a range left visible. Yield how far each batch got, and its count."""
    select = (
        f"SELECT written {_LACKING} AND stream IN (SELECT stream FROM envelopes WHERE position > ? AND position <= ?)"
    )
    for start in range(after, through, _EVENTS_PER_BATCH):
        end, stored = min(start + _EVENTS_PER_BATCH, through), 0
        with after_purges(database) as sql:
            content = reading.content_at(sql, sql.column(select, [start, end]))
        if content:
            packed = vectors.packed(embedding.vectors(function, [each["text"] for each in content.values()]))
            stored = embedding.store(database, dict(zip(content, packed, strict=True)))
        yield end, stored


def _choose(database: Database, model: str | None, function: Embed | None) -> tuple[str, str | None]:
    """Return the model's name, and where any process can load it from."""
    if model is not None:
        source = None if function else _source(model, "model")
        name = (
            _NAMES.get(source.lower() if source.isalpha() else source, source) if source else _printable(model, "model")
        )
        return name, source and _SOURCES.get(name, source)
    if function:
        raise Invalid("name the model behind the function, so that its vectors are never mixed with others", "model")
    with database.reading() as sql:
        current = Embedding.of(sql)
    if current and not current.source:
        raise Conflict(f"this ledger embeds with a Python function, {current.model}: pass it, or name a model")
    return (current.model, current.source) if current else (DEFAULT_MODEL, _SOURCES[DEFAULT_MODEL])


def _printable(name: str, field: str) -> str:
    if not name.strip() or not name.isprintable():
        raise Invalid("should be a model's name or folder", field)
    return name


def _source(name: str, field: str) -> str:
    """Return a folder's absolute path, or else the name."""
    if (folder := Path(_printable(name, field)).expanduser()).is_dir():
        return str(folder.resolve())
    if name.startswith((".", "/", "~")):
        raise Invalid(f"there is no folder {name}", field)
    return name


def _checked_reranker(reranker: str | os.PathLike[str] | bool) -> str | None:
    if reranker is False:
        return None
    source = DEFAULT_RERANKER if reranker is True else _source(os.fspath(reranker), "reranker")
    try:
        shape = models.load_reranker(source)("query", ["text"]).shape
    except (IndexError, ValueError):
        shape = None
    if shape != (1,):
        raise Invalid(f"{source} is no cross-encoder: it should give one score for a query and a text", "reranker")
    return source


def _adopt(
    database: Database, model: str, width: int, source: str | None, floor: float | None, **changes: str | None
) -> Embedding:
    """Vectors of two models cannot be compared, so a change of model erases the old ones first."""
    while True:
        with database.writing() as sql:
            known = Embedding.of(sql)
            if known is None or (known.model, known.width) != (model, width):
                changes.setdefault("reranker", known and known.reranker)
                drop_setting(sql, SETTING)
                if storage.drop_vectors(sql, _VECTORS_PER_ERASURE) == _VECTORS_PER_ERASURE:
                    continue
                known = Embedding(model, source, width, _FLOORS.get(model, _DEFAULT_FLOOR), secrets.token_hex(8))
            embedding = known._replace(
                source=source or known.source,
                floor=known.floor if floor is None else float(floor),
                reranker=changes.get("reranker", known.reranker),
            )
            put_setting(sql, SETTING, orjson.dumps(embedding._asdict()).decode())
            return embedding
