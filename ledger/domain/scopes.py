"""Scope paths, and the pseudonyms that stand for them.

A scope's pseudonym is a path too: `/`, `/<a>/`, `/<a>/<b>/`, with one keyed hash for each level. So ancestry is a
prefix test, and a subtree is one key range, even after the names are erased.
"""

import re
from functools import lru_cache
from unicodedata import normalize

ROOT = "/"
MAX_DEPTH = 16
MAX_SEGMENT = 128

CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def composed(text: str, longest: int) -> str:
    """The NFC form of a name. Raises ValueError at once for text that cannot shrink to `longest` characters."""
    # Normalising takes quadratic time on a run of combining marks, and joins at most four characters into one.
    if len(text) > 4 * longest:
        raise ValueError(f"has {len(text):,} characters; the most is {longest}")
    return normalize("NFC", text)


@lru_cache(maxsize=4096)
def parse_scope(text: str) -> str:
    """The normalised path. Raises ValueError with the cause."""
    if text == ROOT:
        return text
    segments = text.split("/")
    if len(segments) > MAX_DEPTH:
        raise ValueError(f"has {len(segments)} segments; the most is {MAX_DEPTH}")
    if max(map(len, segments)) > 4 * MAX_SEGMENT:
        raise ValueError(f"has a segment of {max(map(len, segments)):,} characters; the most is {MAX_SEGMENT}")
    path = normalize("NFC", text)
    for segment in path.split("/"):
        if not segment:
            raise ValueError("has an empty segment; write it as acme/alice, or / for the root")
        if segment in (".", ".."):
            raise ValueError("cannot have . or .. as a segment")
        if len(segment) > MAX_SEGMENT:
            raise ValueError(f"has a segment of {len(segment)} characters; the most is {MAX_SEGMENT}")
        if segment != segment.strip():
            raise ValueError("has a segment that begins or ends with a space")
        if CONTROL_CHARACTER.search(segment):
            raise ValueError("holds a control character")
    return path


def lineage(path: str) -> list[str]:
    """A scope and its ancestors, nearest first, ending with the root."""
    paths = []
    while path and path != ROOT:
        paths.append(path)
        path = path.rpartition("/")[0]
    return [*paths, ROOT]


def pseudonym_lineage(pseudonym: str) -> list[str]:
    """As `lineage`, for a scope's pseudonym."""
    segments = pseudonym.split("/")[:-1]
    return ["/".join(segments[:depth]) + "/" for depth in range(len(segments), 0, -1)]


def subtree(pseudonym: str) -> tuple[str, str]:
    """The half-open range that holds the pseudonyms of a scope and all below it. `0` is the character after `/`."""
    return pseudonym, pseudonym[:-1] + "0"
