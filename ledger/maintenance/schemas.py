"""The published JSON Schema of each type of event, as `log` and the feed give it."""

from typing import Any

from ledger.domain.events import EVENT_TYPES
from ledger.maintenance.feed import schema_urn
from ledger.operations.audit.events import EventView


def event_schema(event_type: str) -> dict[str, Any]:
    """Further fields are allowed everywhere, so that adding one needs no new version."""
    kind = EVENT_TYPES[event_type]
    own, view = _open(kind.model_json_schema()), _open(EventView.model_json_schema())
    facts = {
        "type": "object",
        "properties": {name: own["properties"][name] for name in kind.fact_names},
        "required": [name for name in kind.fact_names if name in own["required"]],
    }
    content = own["properties"].get("content", {"type": "null"})
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": schema_urn(event_type),
        "title": event_type,
        "description": own.get("description", ""),
        "type": "object",
        "properties": view["properties"] | {"type": {"const": event_type}, "facts": facts, "content": content},
        "required": view["required"],
        **({"$defs": own["$defs"]} if "$defs" in own else {}),
    }


def _open(schema: Any) -> Any:
    """Without pydantic's titles and defaults, and without any ban on further fields."""
    if isinstance(schema, list):
        return [_open(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _open(value)
        for key, value in schema.items()
        if isinstance(value, dict) or key not in ("title", "default", "additionalProperties")
    }
