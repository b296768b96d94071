"""Reading arguments as models and their clients really send them, guided by the tool's schema.

Only the form of a value changes here. A value that still does not fit is left for the operation to refuse.
"""

from contextlib import suppress
from typing import Any

import orjson

from ledger.doors.tools.schemas import Schema

_WORDS_FOR_NULL = frozenset({"", "null", "undefined"})
_MOST_NAMED = 20
_LONGEST_NAME = 100


def read_arguments(arguments: Any, schema: Schema) -> tuple[Any, list[str]]:
    """Return the arguments in the schema's types, and the paths of the unknown keys that were left out.

    read_arguments({"limit": "5", "about": "", "callId": 1}, schema) == ({"limit": 5}, ["callId"])
    """
    ignored: list[str] = []
    fields = {} if _is_absent(arguments) else _convert(arguments, schema, "", ignored)
    return fields, ignored[:_MOST_NAMED]


def _is_absent(value: Any) -> bool:
    if isinstance(value, str):
        # Python prints null as None, but `none` is an ordinary answer.
        return value.strip().lower() in _WORDS_FOR_NULL or value == "None"
    return value is None or value in ([], {})


def _convert(value: Any, schema: Schema, path: str, ignored: list[str]) -> Any:
    kind = schema.get("type")
    if kind == "string":
        return orjson.dumps(value).decode() if isinstance(value, int | float) and abs(value) < 2**63 else value
    if isinstance(value, str) and kind is not None:
        value = _decoded(value.lower() if kind == "boolean" else value, kind)
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    if kind == "array":
        items = value if isinstance(value, list) else [value]
        return [_convert(item, schema["items"], f"{path}[{index}]", ignored) for index, item in enumerate(items)]
    if kind == "object" and isinstance(value, dict):
        return _convert_object(value, schema, path, ignored)
    if kind == "object" and path and len(required := schema.get("required", ())) == 1:
        # A source named by its id alone.
        return _convert_object({required[0]: value}, schema, path, ignored)
    return value


def _decoded(text: str, kind: str) -> Any:
    """Return the JSON value that `text` spells. Where a list or object belongs, other text may be an id."""
    with suppress(orjson.JSONDecodeError):
        value = orjson.loads(text)
        if kind not in ("array", "object") or isinstance(value, list | dict):
            return value
    return text


def _convert_object(given: dict[str, Any], schema: Schema, path: str, ignored: list[str]) -> dict[str, Any]:
    if "properties" not in schema:
        values = schema.get("additionalProperties")
        if not isinstance(values, dict):
            return given
        return {name: _convert(value, values, path, ignored) for name, value in given.items()}
    fields = {}
    for name, value in given.items():
        inner = f"{path}.{name}" if path else str(name)
        if name not in schema["properties"]:
            ignored.append(inner[:_LONGEST_NAME])
        elif name in schema.get("required", ()):
            fields[name] = _convert(value, schema["properties"][name], inner, ignored)
        elif not _is_absent(value):
            converted = _convert(value, schema["properties"][name], inner, ignored)
            if not _is_absent(converted):
                fields[name] = converted
    return fields
