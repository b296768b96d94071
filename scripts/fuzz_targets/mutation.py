"""Mutates JSON Lines one value at a time, since most changes to its bytes only break its syntax."""

import ast
import inspect
import json
import re
import sys
from collections.abc import Iterator
from random import Random
from typing import Any

import atheris

from scripts.fuzz_targets.sample import Target

_NUMBERS = (0, 1, 12, 13, 29, 31, 32, 60, 99, 1970, 9999, 10_000, 10**6, 10**20)
_EDGES: list[Any] = [
    *(None, True, False, 0, 1, -1, 2**31, 2**63, -(2**63) - 1, 10**400, 0.5, 1e18, 1e308, float("inf"), float("nan")),
    *("", " ", "/", "..", "a//b", "\0", "\ud800", "²", "٣", "İ", "9" * 5000, "sys:x"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"),
    *([], {}, [None], [[]], [{}], {"": {}}, json.loads("[" * 400 + "]" * 400)),
]


def words_of(target: Target) -> list[str]:
    """The words of the seeds, and the short strings and field names in the parsers' source."""
    words = set(re.findall(r"[\w$.:/-]{1,30}", b" ".join(target.seeds).decode(errors="ignore")))
    for name, module in list(sys.modules.items()):
        for node in ast.walk(ast.parse(inspect.getsource(module))) if name.startswith(target.parsers) else ():
            match node:
                case ast.Constant(str(word)) | ast.AnnAssign(ast.Name(word)) if len(word) <= 30:
                    words.add(word)
    return sorted(words)


def mutate(words: list[str], data: bytes, max_size: int, seed: int) -> bytes:
    random, lines = Random(seed), data.split(b"\n")
    at, choice = random.randrange(len(lines)), random.random()
    if choice < 0.1:
        lines[at : at + random.randrange(2)] = random.choices(lines, k=random.randrange(2))
    elif choice < 0.85:
        try:
            lines[at] = json.dumps(_changed(json.loads(lines[at]), words, random), separators=(",", ":")).encode()
        except (ValueError, RecursionError):
            lines[at] = _changed_text(lines[at].decode(errors="ignore"), words, random).encode(errors="replace")
    else:
        return bytes(atheris.Mutate(data, max_size))
    return b"\n".join(lines)[:max_size]


def _changed_text(text: str, words: list[str], random: Random) -> str:
    if random.random() < 0.5:
        data = text.encode(errors="replace") or b" "
        return str(atheris.Mutate(data, len(data) + 40).decode(errors="ignore"))
    parts = re.split(r"(\W)", text)
    word = random.choice([random.choice(words), str(random.choice(_NUMBERS))])
    parts[random.randrange(len(parts))] = random.choice([word, f" {word} "])
    return "".join(parts)


def _changed(value: Any, words: list[str], random: Random) -> Any:
    root = [value]
    places = list(_places(root))
    (holder, key), (other, other_key) = random.choices(places, k=2)
    new = random.choice([random.choice(_EDGES), random.choice(words), other[other_key]])
    # A copy, so that no value comes to hold itself and no later change reaches _EDGES.
    new, choice = json.loads(json.dumps(new)), random.random()
    if choice < 0.4 and isinstance(holder[key], str):
        holder[key] = _changed_text(holder[key], words, random)
    elif choice < 0.4 and type(holder[key]) is int:
        holder[key] = random.choice([holder[key] - 1, holder[key] + 1, random.randrange(120)])
    elif choice < 0.75 or holder is root:
        holder[key] = new
    elif choice < 0.9 and isinstance(holder, dict):
        holder[random.choice(words)] = new
    elif choice < 0.9:
        holder.insert(key, new)
    else:
        del holder[key]
    return root[0]


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
