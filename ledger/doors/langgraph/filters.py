"""LangGraph's filters on values, and its patterns for namespaces."""

import operator
from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from typing import Any
from uuid import UUID

from langgraph.store.base import MatchCondition

from ledger.doors.langgraph.naming import Namespace

Test = Callable[[Any], bool]

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}


def fields_test(wanted: Mapping[str, Any]) -> Test:
    return partial(_has_fields, [(name, _value_test(inner)) for name, inner in wanted.items()])


def _value_test(wanted: Any) -> Test:
    """A map matches the fields that it names, a list matches item by item, and anything else must be equal."""
    if isinstance(wanted, Mapping):
        if any(str(name).startswith("$") for name in wanted):
            tests = [_comparison(name, _as_stored(operand)) for name, operand in wanted.items()]
            return lambda value: all(test(value) for test in tests)
        return fields_test(wanted)
    if isinstance(wanted, list | tuple):
        tests = [_value_test(inner) for inner in wanted]
        return lambda value: (
            isinstance(value, list) and len(value) == len(tests) and all(map(operator.call, tests, value))
        )
    return partial(operator.eq, _as_stored(wanted))


def _as_stored(operand: Any) -> Any:
    if isinstance(operand, Mapping):
        return {name: _as_stored(inner) for name, inner in operand.items()}
    if isinstance(operand, list | tuple):
        return [_as_stored(inner) for inner in operand]
    return operand.isoformat() if isinstance(operand, date) else str(operand) if isinstance(operand, UUID) else operand


def _has_fields(fields: list[tuple[str, Test]], value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    for name, test in fields:  # noqa: SIM110 (this runs for every item, and a generator doubles its cost)
        if not test(value[name] if name in value else _nested(value, name)):
            return False
    return True


def _nested(value: Any, path: str) -> Any:
    """As in SqliteStore, `a.b` is the field `b` of `a`."""
    for name in str(path).split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _comparison(name: str, operand: Any) -> Test:
    if name in _EQUALITIES:
        return partial(_EQUALITIES[name], operand)
    if name not in _ORDERINGS:
        raise ValueError(f"Unsupported operator: {name}. Use one of {', '.join([*_EQUALITIES, *_ORDERINGS])}.")
    if not isinstance(operand, int | float | str):
        raise ValueError(f"{name} compares with a number or a string, not {type(operand).__name__}.")
    return partial(_is_ordered, _ORDERINGS[name], operand, _number(operand))


def _is_ordered(holds: Callable[[Any, Any], bool], operand: Any, bound: float | None, value: Any) -> bool:
    """Numbers compare as numbers, even when written as text; other text, such as a date, compares as text."""
    if bound is not None and (number := _number(value)) is not None:
        return holds(number, bound)
    return isinstance(value, str) and isinstance(operand, str) and holds(value, operand)


def _number(value: Any) -> float | None:
    try:
        return value if isinstance(value, int | float) else float(value)
    except (TypeError, ValueError):
        return None


def namespace_matches(condition: MatchCondition, namespace: Namespace) -> bool:
    size = len(condition.path)
    labels = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return len(namespace) >= size and all(
        want in ("*", label) for want, label in zip(condition.path, labels, strict=True)
    )
