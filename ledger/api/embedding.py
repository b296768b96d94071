"""Recall by meaning."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from ledger.domain.errors import Unavailable
from ledger.engine.engine import Engine
from ledger.engine.methods import Method
from ledger.log.schema import setting
from ledger.maintenance.progress import Progress, silent

if TYPE_CHECKING:
    from ledger.maintenance.embedding import Embedded

_POLL_SECONDS, _LAST_BATCH_SECONDS = 2, 5


class EmbeddingMethods:
    @Method
    def embed(
        self: Any,
        model: str | os.PathLike[str] | None = None,
        *,
        function: Callable[[list[str]], Any] | None = None,
        floor: float | None = None,
        reranker: str | os.PathLike[str] | bool | None = None,
        progress: Progress = silent,
    ) -> "Embedded":
        """Turn on recall by meaning, and give a vector to each visible memory that lacks one.

            ledger.embed("multilingual")

        `model` is `english`, `multilingual`, a Hugging Face name or a folder: by default the ledger's own, else
        `english`. With `function`, which turns a list of texts into a vector each, `model` is only its name. `floor` is
        the cosine below which two texts count as unrelated. `reranker` names a cross-encoder that reorders the best
        matches; True is the default one, and False is none.
        """
        from ledger.maintenance.embedding import embed

        return embed(self.engine, model, function, floor, reranker, progress)

    @Method
    def stop_embedding(self: Any) -> None:
        """Go back to recall by words alone, and erase every vector.

        ledger.stop_embedding()
        """
        from ledger.maintenance.embedding import stop_embedding

        stop_embedding(self.engine.database)

    @contextmanager
    def embedding_in_background(self: Any) -> Iterator[None]:
        """Give new memories their vectors in a thread, for as long as the block runs. It idles while no model is set.

        with ledger.embedding_in_background():
            serve_requests()
        """
        stopping = threading.Event()
        thread = threading.Thread(
            target=_embed_once_set, args=(self.engine, stopping), name="ledger-embedding", daemon=True
        )
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join(_LAST_BATCH_SECONDS)


def _embed_once_set(engine: Engine, stopping: threading.Event) -> None:
    """Wait for a model before importing what embedding needs, so that a server without one starts no slower."""
    while not engine.database.closed and not stopping.is_set():
        chosen = None
        with suppress(Unavailable), engine.database.reading() as sql:
            chosen = setting(sql, "embedding")
        if chosen:
            from ledger.maintenance.embedding import keep_embedding

            return keep_embedding(engine, stopping)
        stopping.wait(_POLL_SECONDS)
    return None
