"""The canonical form of a keyed call, by which a retry is compared with the first attempt."""

from typing import Any

import orjson

from ledger.engine.operation import Operation

_NOT_CONTENT = {"since", "run"}

# Format 1 spelt out the defaults of nested objects. These are all that it had, by the field that held the objects.
_FORMAT_1_DEFAULTS: dict[str, dict[str, Any]] = {
    "records": {"id": None, "bucket": "learned", "layer": "semantic", "salience": 0.5, "origin": None, "metadata": {}},
    "dimensions": {"title": None, "metadata": {}},
    "entries": {"coordinates": [], "metadata": {}},
    "coordinates": {"occurred_at": None, "sequence": None, "rank": None},
    "relations": {"why": None, "confidence": None, "sequence": None},
    "evidence": {"supports": [], "source": None, "time": None, "metadata": {}},
    "provenance": {"correlation_id": None, "causation_id": None},
}


def canonical(operation: Operation) -> bytes:
    """Leaves out every default at every depth, so that a field added later changes no stored fingerprint."""
    return orjson.dumps(_fields(operation), option=orjson.OPT_SORT_KEYS)


def canonical_in_format_1(operation: Operation) -> bytes:
    """The form that keys stored in format 1 were fingerprinted in."""
    return orjson.dumps(_with_defaults(_fields(operation)), option=orjson.OPT_SORT_KEYS)


def _fields(operation: Operation) -> dict[str, Any]:
    return operation.model_dump(exclude_defaults=True, exclude=_NOT_CONTENT) | {"op": operation.op}


def _with_defaults(fields: dict[str, Any]) -> dict[str, Any]:
    filled = dict(fields)
    for name in _FORMAT_1_DEFAULTS.keys() & fields.keys():
        defaults, value = _FORMAT_1_DEFAULTS[name], fields[name]
        filled[name] = (
            defaults | value if isinstance(value, dict) else [_with_defaults(defaults | each) for each in value]
        )
    return filled
