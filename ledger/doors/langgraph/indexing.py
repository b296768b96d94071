"""What a search sees of a value: its words and, with an `index` configuration, its vectors."""

import struct
from binascii import b2a_base64
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from langgraph.store.base import IndexConfig, ensure_embeddings, get_text_at_path

from ledger.domain.errors import Invalid
from ledger.maintenance.importing.langgraph_items import text_of, value_lines

Fields = Literal[False] | list[str] | None

_WHOLE = "$"


class Index:
    def __init__(self, config: IndexConfig | None) -> None:
        settings: dict[str, Any] = dict(config or {})
        if (distance := settings.get("distance_type", "cosine")) != "cosine":
            raise Invalid(f"is {distance!r}, and this store ranks by cosine", "index.distance_type")
        self.embeddings = ensure_embeddings(settings["embed"]) if settings.get("embed") is not None else None
        self._dims = settings.get("dims")
        # SqliteStore calls them `text_fields`.
        self._fields = _as_list(settings.get("fields") or settings.get("text_fields") or _WHOLE)

    def texts(self, value: dict[str, Any], fields: Fields) -> tuple[str, list[str]]:
        """Return the memory's text, and the texts that LangGraph's own stores would embed."""
        paths = self._fields if fields in (None, True) else _as_list(fields or [])
        whole = _WHOLE in paths
        found: list[str] = []
        for path in paths if self.embeddings or not whole else ():
            # A top-level string is by far the commonest field, and needs no path parsed.
            text = value.get(path)
            found += [text] if type(text) is str and path.isidentifier() else get_text_at_path(value, path)
        to_embed = found if len(found) < 2 else list(dict.fromkeys(found))
        return text_of(value_lines(value) if whole else found), to_embed if self.embeddings else []

    def vectors(self, texts: Sequence[str], embeddings: Sequence[Sequence[float]]) -> dict[str, str]:
        """Return each text's vector as it is stored: scaled to length 1, as base64 of float32."""
        if len(embeddings) != len(texts):
            raise Invalid(f"returned {len(embeddings)} vectors for {len(texts)} texts", "index.embed")
        if not texts:
            return {}
        dims = self._dims or len(embeddings[0]) or 1
        pack = struct.Struct(f"{dims}f").pack
        try:
            # Several times faster than numpy's own conversion of lists.
            packed = b"".join([pack(*embedding) for embedding in embeddings])
        except (struct.error, TypeError, OverflowError):
            raise Invalid(f"returned a vector that is not {dims} numbers, as dims asks", "index.embed") from None
        matrix = np.frombuffer(packed, np.float32).reshape(-1, dims)
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
        if not np.isfinite(lengths).all():
            raise Invalid("returned a vector that is not finite", "index.embed")
        lengths[lengths == 0] = 1
        units = (matrix / lengths[:, None]).astype("<f4", copy=False)
        return {text: b2a_base64(unit, newline=False).decode() for text, unit in zip(texts, units, strict=True)}


def _as_list(paths: str | list[str]) -> list[str]:
    return [paths] if isinstance(paths, str) else paths
