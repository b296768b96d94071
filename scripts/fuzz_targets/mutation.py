"""Mutates JSON Lines one value at a time, since most changes to its bytes only break its syntax."""

import json
from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any

import atheris

_EDGES: list[Any] = [
    *(None, True, False, 0, 1, -1, 2**31, 2**63, -(2**63) - 1, 10**400, 0.5, 1e18, 1e308, float("inf"), float("nan")),
    *("", " ", "/", "..", "a//b", "\0", "\ud800", "²", "٣", "İ", "9" * 5000, "sys:x"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"),
    *([], {}, [None], [[]], [{}], {"": {}}, json.loads("[" * 400 + "]" * 400)),
]


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    random, lines = Random(seed), data.split(b"\n")
    if random.random() < 0.7:
        with suppress(ValueError, RecursionError):
            at = random.randrange(len(lines))
            lines[at] = json.dumps(_changed(json.loads(lines[at]), random), separators=(",", ":")).encode()
            return b"\n".join(lines)[:max_size]
    return bytes(atheris.Mutate(data, max_size))


def _changed(value: Any, random: Random) -> Any:
    root = [value]
    places = list(_places(root))
    holder, key = random.choice(places)
    choice = random.random()
    if choice < 0.4 and isinstance(holder[key], str):
        text = holder[key].encode(errors="replace") or b" "
        holder[key] = atheris.Mutate(text, len(text) + 40).decode(errors="ignore")
    elif choice < 0.8 or holder is root:
        holder[key] = random.choice(_EDGES)
    elif choice < 0.9:
        other, other_key = random.choice(places)
        holder[key] = json.loads(json.dumps(other[other_key]))
    else:
        del holder[key]
    return root[0]


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
