"""Reads the JSON of mem0's `get_all`. A memory's scope is SCOPE/USER/AGENT/RUN."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import partial

from ledger.domain.errors import Invalid
from ledger.maintenance.importing.source import Json, Row, Source, converted, memory, text_at

_NOT_METADATA = {
    "id",
    "memory",
    "metadata",
    "created_at",
    "expiration_date",
    "hash",
    "score",
    "user_id",
    "agent_id",
    "run_id",
}


def read(source: Source) -> Iterator[Row]:
    if not source.path.stat().st_size:
        raise Invalid(f"{source.location} is empty", "source")
    yield from converted(source.json_values("results", "memories", also=["relations"]), partial(_memory, source))


def _memory(source: Source, item: Json) -> Json | None:
    if "memory" not in item:
        graph = "; the relations of mem0's graph are not imported" if "relationship" in item else ""
        raise Invalid(f"is required{graph}", "memory")
    if not (text := text_at(item, "memory")) or text.isspace():
        return None
    if not isinstance(metadata := item.get("metadata") or {}, dict):
        raise Invalid("should be an object", "metadata")
    others = {name: value for name, value in item.items() if name not in _NOT_METADATA and value is not None}
    if others.get("updated_at") == item.get("created_at"):
        others.pop("updated_at", None)
    return memory(
        source.below(text_at(item, "user_id"), text_at(item, "agent_id"), text_at(item, "run_id")),
        text_at(item, "id"),
        text,
        others | metadata,
        origin="mem0",
        occurred_at=source.time(item.get("created_at"), "created_at"),
        expires_at=_expiry(source, text_at(item, "expiration_date")),
    )


def _expiry(source: Source, given: str | None) -> str | None:
    """mem0 shows a memory until the end of its expiry date, in UTC."""
    if given:
        with suppress(ValueError, OverflowError):
            return f"{date.fromisoformat(given) + timedelta(days=1)}T00:00:00Z"
    return source.time(given, "expiration_date")
