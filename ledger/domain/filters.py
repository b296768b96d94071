"""Filters on metadata: the `where` of a recall or a listing, and the `filter` of a LangGraph search."""

import operator
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from math import isfinite
from typing import Annotated, Any

from pydantic import AfterValidator

from ledger.domain.fields import JsonObject
from ledger.domain.times import instant

Test = Callable[[Any], bool]

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_OPERATORS = ("$eq", "$ne", *_ORDERINGS, "$in", "$exists")
_ABSENT = object()


def matcher(where: Mapping[str, Any], *, partial: bool = False) -> Test:
    """Return a test of one JSON object. Raises ValueError, with the cause, for a malformed filter.

        matcher({"tags": "food", "order.total": {"$gte": 10}})(metadata)

    With `partial`, as in LangGraph, a map matches on the keys that it names and an absent key equals null.
    """
    for key in filter(_is_operator, where):
        raise ValueError(f'has {key} where a key belongs; write it as {{"key": {{"$gte": 1}}}}')
    tests = [(key, str(key).split("."), _condition(wanted, partial)) for key, wanted in where.items()]

    def matches(value: Any) -> bool:
        if not isinstance(value, dict):
            return False
        for key, path, test in tests:  # noqa: SIM110 (this runs for every memory, and a generator doubles its cost)
            if not test(value[key] if key in value else _follow(value, path)):
                return False
        return True

    return matches


def _follow(value: Any, path: list[str]) -> Any:
    for key in path:
        value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    return value


def _is_operator(key: Any) -> bool:
    return str(key).startswith("$")


def _holds_operator(wanted: Any) -> bool:
    if isinstance(wanted, Mapping):
        return any(map(_is_operator, wanted)) or any(map(_holds_operator, wanted.values()))
    return isinstance(wanted, list | tuple) and any(map(_holds_operator, wanted))


def _condition(wanted: Any, partial: bool) -> Test:
    if isinstance(wanted, Mapping) and any(map(_is_operator, wanted)):
        tests = [_operator_test(name, operand, partial) for name, operand in wanted.items()]
        return tests[0] if len(tests) == 1 else lambda value: all(test(value) for test in tests)
    if not isinstance(wanted, Mapping | list | tuple) or not (partial or _holds_operator(wanted)):
        return _one_of([wanted], partial)
    if isinstance(wanted, Mapping):
        return _itself_or_an_item(matcher(wanted, partial=partial))
    tests = [_condition(inner, partial) for inner in wanted]
    return lambda value: isinstance(value, list) and len(value) == len(tests) and all(map(operator.call, tests, value))


def _operator_test(name: str, operand: Any, partial: bool) -> Test:
    if name in ("$eq", "$ne"):
        equal = _one_of([operand], partial)
        return equal if name == "$eq" else lambda value: not equal(value)
    if name == "$in":
        if not isinstance(operand, list | tuple):
            raise ValueError("$in takes a list")
        return _one_of(operand, partial)
    if name == "$exists":
        if not isinstance(operand, bool):
            raise ValueError("$exists takes true or false")
        return lambda value: (value is not _ABSENT) == operand
    if name not in _ORDERINGS:
        raise ValueError(f"Unsupported operator: {name}. Use one of {', '.join(_OPERATORS)}")
    if isinstance(operand, bool) or not isinstance(operand, int | float | str):
        raise ValueError(f"{name} compares with a number or a string, not {type(operand).__name__}")
    return _itself_or_an_item(_ordering(_ORDERINGS[name], operand))


def _itself_or_an_item(test: Test) -> Test:
    return lambda value: test(value) or (isinstance(value, list) and any(map(test, value)))


def _one_of(options: Any, absent_is_null: bool) -> Test:
    keys = set(map(_comparable, options))
    if absent_is_null and None in keys:
        keys.add(_ABSENT)
    return _itself_or_an_item(lambda value: _comparable(value) in keys)


def _comparable(value: Any) -> Hashable:
    """Return a key that is equal for equal JSON: 2.0 is 2, but true is not 1."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return frozenset((key, _comparable(inner)) for key, inner in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(_comparable, value))
    return (bool, value) if isinstance(value, bool) else value


def _ordering(holds: Callable[[Any, Any], bool], bound: float | str) -> Test:
    """Compare numbers as numbers, even when written as text; RFC 3339 times as instants; other text as text."""
    read = _number if _number(bound) is not None else _instant
    limit = read(bound)

    def test(value: Any) -> bool:
        if limit is not None and (found := read(value)) is not None:
            return holds(found, limit)
        return isinstance(value, str) and isinstance(bound, str) and holds(value, bound)

    return test


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        with suppress(ValueError):
            return number if isfinite(number := float(value)) else None
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def _instant(value: Any) -> str | None:
    with suppress(TypeError, ValueError):
        return instant(value)
    return None


def _well_formed(where: dict[str, Any]) -> dict[str, Any]:
    matcher(where)
    return where


Where = Annotated[JsonObject, AfterValidator(_well_formed)]
WHERE_HELP = (
    "Only memories whose metadata matches. Each key, or dotted path, has this value or a list that holds it, "
    f"or meets {', '.join(_OPERATORS)}."
)
