"""Turning recall by meaning on and off, and giving existing memories their vectors."""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path

import orjson

from ledger.domain.errors import Conflict, Invalid
from ledger.engine.engine import Engine
from ledger.engine.erasure.purging import after_purges
from ledger.engine.operation import Result
from ledger.log import reading
from ledger.log.schema import drop_setting, put_setting
from ledger.maintenance.progress import Progress
from ledger.operations.recall.meaning import DEFAULT_MODEL, SETTING, Embed, Embedding, load_model, vectors_from
from projections.memories import IS_VISIBLE
from projections.search import vectors

_DEFAULT_SOURCE = "Xenova/all-MiniLM-L6-v2"
# The default model gives unrelated texts a cosine of up to about 0.2.
_DEFAULT_FLOOR = 0.25
_TEXTS_PER_BATCH = 256
_LACKING = f"FROM memories m WHERE {IS_VISIBLE} AND (SELECT 1 FROM vectors v WHERE v.position = m.written) IS NULL"


class Embedded(Result):
    model: str
    embedded: int
    """How many memories got a vector."""


def embed(
    engine: Engine,
    model: str | os.PathLike[str] | None,
    function: Embed | None,
    floor: float | None,
    progress: Progress,
) -> Embedded:
    if floor is not None and not 0 <= floor < 1:
        raise Invalid("should be a cosine from 0 up to, but not including, 1", "floor")
    name, source = _choose(engine, None if model is None else os.fspath(model), function)
    function = function or load_model(str(source))
    embedding = _adopt(engine, name, source, vectors_from(function, ["width"]).shape[1], floor)
    engine.services.shared[f"embed:{name}"] = function
    with engine.database.reading() as sql:
        head, total = reading.head(sql), sql.value(f"SELECT count(*) {_LACKING}")
    done = 0
    progress(done, total)
    for streams, texts in _lacking(engine, head) if total else ():
        packed = vectors.packed(embedding.vectors(function, list(texts.values())))
        done += embedding.store(engine.database, dict(zip(texts, packed, strict=True)), streams)
        progress(min(done, total), total)
    return Embedded(position=head, model=name, embedded=done)


def stop_embedding(engine: Engine) -> None:
    with engine.database.writing() as sql:
        drop_setting(sql, SETTING)
        sql.execute("DELETE FROM vectors")


def _choose(engine: Engine, model: str | None, function: Embed | None) -> tuple[str, str | None]:
    """The model's name, and where any process can load it from."""
    if model is not None and (not model.strip() or not model.isprintable()):
        raise Invalid("should be a model's name or folder", "model")
    if function:
        if model is None:
            raise Invalid(
                "name the model behind the function, so that its vectors are never mixed with others", "model"
            )
        return model, None
    if model is None:
        with engine.database.reading() as sql:
            current = Embedding.of(sql)
        if current and not current.source:
            raise Conflict(f"this ledger embeds with a Python function, {current.model}: pass it, or name a model")
        if current:
            return current.model, current.source
    elif (folder := Path(model).expanduser()).is_dir():
        return str(folder.resolve()), str(folder.resolve())
    elif model.startswith((".", "/", "~")):
        raise Invalid(f"there is no folder {model}", "model")
    elif model not in (DEFAULT_MODEL, _DEFAULT_SOURCE, f"sentence-transformers/{DEFAULT_MODEL}"):
        return model, model
    return DEFAULT_MODEL, _DEFAULT_SOURCE


def _adopt(engine: Engine, model: str, source: str | None, width: int, floor: float | None) -> Embedding:
    """Vectors of two models cannot be compared, so a change of model drops the old ones."""
    with engine.database.writing() as sql:
        embedding = Embedding.of(sql)
        if embedding is None or (embedding.model, embedding.width) != (model, width):
            sql.execute("DELETE FROM vectors")
            embedding = Embedding(model, source, width, _DEFAULT_FLOOR, secrets.token_hex(8))
        embedding = embedding._replace(
            source=source or embedding.source, floor=embedding.floor if floor is None else float(floor)
        )
        put_setting(sql, SETTING, orjson.dumps(embedding._asdict()).decode())
    return embedding


def _lacking(engine: Engine, head: int) -> Iterator[tuple[list[int], dict[int, str]]]:
    """Batches of memories with no vector: their streams, and their texts by position. No snapshot stays open."""
    select = f"SELECT stream, written {_LACKING} AND stream > ? AND stream <= ? ORDER BY stream LIMIT ?"
    after = 0
    while True:
        with after_purges(engine.database) as sql:
            written: dict[int, int] = dict(sql.rows(select, [after, head, _TEXTS_PER_BATCH]))
            content = reading.content_at(sql, written.values())
        if not written:
            return
        yield list(written), {position: each["text"] for position, each in content.items()}
        after = max(written)
