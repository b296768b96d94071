"""What a search sees of a value: its words and, with an `index` configuration, its vectors."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from langgraph.store.base import IndexConfig, ensure_embeddings, get_text_at_path

from ledger.domain.errors import Invalid
from ledger.domain.fields import MAX_TEXT
from ledger.doors.langgraph.items.ranking import unit_vector

Fields = Literal[False] | list[str] | None

_WHOLE = "$"
# A memory's text cannot be blank, and this holds no word to match.
_NO_WORDS = "{…}"


class Index:
    def __init__(self, config: IndexConfig | None) -> None:
        settings: dict[str, Any] = dict(config or {})
        if (distance := settings.get("distance_type", "cosine")) != "cosine":
            raise Invalid(f"is {distance!r}, and this store ranks by cosine", "index.distance_type")
        self.embeddings = ensure_embeddings(settings["embed"]) if settings.get("embed") is not None else None
        self._dims = settings.get("dims")
        # SqliteStore calls them `text_fields`.
        self._fields = settings.get("fields") or settings.get("text_fields") or [_WHOLE]

    def _paths(self, fields: Fields) -> list[str]:
        paths = self._fields if fields in (None, True) else fields or []
        return [paths] if isinstance(paths, str) else paths

    def text(self, value: dict[str, Any], fields: Fields) -> str:
        """The memory's text, which a search by words reads, as do `recall` and people."""
        paths = self._paths(fields)
        lines = _lines("", value) if _WHOLE in paths else _texts(value, paths)
        return "\n".join(lines).strip()[:MAX_TEXT] or _NO_WORDS

    def to_embed(self, value: dict[str, Any], fields: Fields) -> list[str]:
        """The very texts that LangGraph's own stores would embed."""
        return list(dict.fromkeys(_texts(value, self._paths(fields)))) if self.embeddings else []

    def vectors(self, texts: Sequence[str], embeddings: Sequence[Sequence[float]]) -> dict[str, bytes]:
        if len(embeddings) != len(texts):
            raise Invalid(f"returned {len(embeddings)} vectors for {len(texts)} texts", "index.embed")
        return {text: unit_vector(embedding, self._dims) for text, embedding in zip(texts, embeddings, strict=True)}


def _texts(value: dict[str, Any], paths: list[str]) -> Iterator[str]:
    return (text for path in paths for text in get_text_at_path(value, path))


def _lines(name: str, value: Any) -> Iterator[str]:
    """Unlike JSON, this leaves no escape stuck to a word."""
    if isinstance(value, dict):
        for inner_name, inner in value.items():
            yield from _lines(inner_name, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _lines(name, inner)
    elif value is not None:
        # The name is cut because each item of a list repeats it.
        yield f"{name[:64]}: {value}"
