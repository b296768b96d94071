"""Reads the `memory.jsonl` of the reference MCP memory server, as a record graph under one about.

An entity is an entry with its name as id. Each observation is an entry of its own, so that it can be erased alone.
"""

from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

from ledger.domain.errors import Invalid
from ledger.maintenance.importing.source import Json, Row, Source, digest, text_at

ABOUT = "mcp-memory"


def read(source: Source) -> Iterator[Row]:
    """Yield the entities first, since a relation may come before its ends, and then what refers to them."""
    names: set[str] = set()
    for line, item in source.json_values("entities", also=["relations"]):
        if not _is_relation(item):
            yield from _rows(source, line, _entity(item, names))
    for line, item in source.json_values("entities", also=["relations"]):
        if _is_relation(item):
            yield from _rows(source, line, _relation(item, names))
        elif isinstance(item, dict) and normalize("NFC", str(item.get("name"))) in names:
            yield from _rows(source, line, _observations(item))


def _rows(source: Source, line: int, requests: Iterator[Json | None]) -> Iterator[Row]:
    try:
        for request in requests:
            yield line, request and {"op": "record", "scope": source.scope, "about": ABOUT, **request}
    except Invalid as error:
        yield line, error


def _is_relation(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    return str(item["type"]).lower() == "relation" if item.get("type") else "name" not in item and "from" in item


def _required(item: Json, name: str) -> str:
    if not (text := text_at(item, name)):
        raise Invalid("is required", name)
    return normalize("NFC", text)


def _entity(item: Any, names: set[str]) -> Iterator[Json | None]:
    if not isinstance(item, dict):
        raise item if isinstance(item, Invalid) else Invalid("should be an entity or a relation")
    yield _entity_request(_required(item, "name"), str(item.get("entityType") or "").strip(), names)


def _observations(item: Json) -> Iterator[Json | None]:
    name, kind = _required(item, "name"), str(item.get("entityType") or "")
    observations = item.get("observations") or []
    if not isinstance(observations, list) or not all(isinstance(each, str) for each in observations):
        raise Invalid("should be a list of text", "observations")
    for observation in observations:
        id = f"{name[:400]}#{digest(name, normalize('NFC', observation))}"
        metadata = {"entity": name, "entityType": kind}
        # Most observations leave out their subject, which recall needs.
        entry = {"id": id, "kind": "observation", "text": f"{name}: {observation}", "metadata": metadata}
        request = {"entries": [entry], "relations": [_link(name, "has_observation", id)]}
        yield request | {"idempotency_key": "import:" + digest(id)} if observation.strip() else None


def _entity_request(name: str, kind: str, names: set[str]) -> Json:
    names.add(name)
    entry = {"id": name, "kind": kind or "entity", "text": f"{name} ({kind})" if kind else name}
    return {"entries": [entry], "idempotency_key": "import:" + digest(name)}


def _relation(item: Json, names: set[str]) -> Iterator[Json | None]:
    start, rel, end = (_required(item, name) for name in ("from", "relationType", "to"))
    for name in (start, end):
        # The server accepts a relation to an entity that it does not hold.
        if name not in names:
            yield _entity_request(name, "", names)
    yield {"relations": [_link(start, rel, end)], "idempotency_key": "import:" + digest(start, rel, end)}


def _link(start: str, rel: str, end: str) -> Json:
    return {"from": start, "to": end, "rel": rel, "semantic_class": "structural"}
