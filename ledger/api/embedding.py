"""Recall by meaning."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ledger.engine.methods import Method
from ledger.maintenance.progress import Progress, silent

if TYPE_CHECKING:
    from ledger.maintenance.embedding import Embedded


class EmbeddingMethods:
    @Method
    def embed(
        self: Any,
        model: str | os.PathLike[str] | None = None,
        *,
        function: Callable[[list[str]], Any] | None = None,
        floor: float | None = None,
        progress: Progress = silent,
    ) -> "Embedded":
        """Turns on recall by meaning, and gives a vector to each visible memory that lacks one.

        `model` is a Hugging Face name or a folder: by default the ledger's own, else all-MiniLM-L6-v2. With `function`,
        which turns a list of texts into a vector each, `model` is only its name. `floor` is the cosine below which two
        texts count as unrelated.
        """
        from ledger.maintenance.embedding import embed

        return embed(self.engine, model, function, floor, progress)

    @Method
    def stop_embedding(self: Any) -> None:
        """Goes back to recall by words alone, and drops every vector."""
        from ledger.maintenance.embedding import stop_embedding

        stop_embedding(self.engine)
