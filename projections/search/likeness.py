"""How nearly a word of a memory stands for a word of a query: as another form, a slip of spelling or a compound."""

import threading
from functools import lru_cache
from typing import Any

from projections.search.english import BASE_FORMS, STOP_WORDS

EXACT, INFLECTED, RELATED, MISSPELT, COMPOUNDED = 1.0, 0.9, 0.7, 0.6, 0.55
CLEAR = 0.5
"""A weaker likeness adds to the score of a memory that matches otherwise, and finds none by itself."""
_FAINT = 0.4

# Snowball stemmers, by the first code point of their script.
_STEMMERS = (
    (0x0B80, ("tamil",)),
    (0x0900, ("hindi",)),
    (0x0600, ("arabic",)),
    (0x0530, ("armenian",)),
    (0x0400, ("russian",)),
    (0x0370, ("greek",)),
    (0, ("german", "spanish", "french", "italian", "turkish", "finnish", "romanian")),
)
_local = threading.local()


def likeness(asked: str, found: str, foreign: bool) -> float:
    """Return from 0, for no likeness, to 1. `foreign` says that the query shows signs of not being English."""
    if found in STOP_WORDS or found.isupper() or not found[0].isalpha() or found[-1].isdigit():
        return 0
    shorter, longer = (asked, found) if len(asked) <= len(found) else (found, asked)
    shared = 0
    for one, other in zip(shorter, longer, strict=False):
        if one != other:
            break
        shared += 1
    if shared >= 2 and (weight := _as_form(shorter, longer, shared, foreign)):
        return weight
    if shared and _is_slip(shorter[shared:], longer[shared:], len(longer)):
        return MISSPELT
    if len(shorter) >= (3 if foreign else 4) and shorter in longer:
        at_an_end = longer.startswith(shorter) or longer.endswith(shorter)
        # Without a real word's worth of letters on the other side, station would stand for nation.
        rest = len(longer) - len(shorter)
        if not shorter.isascii() or (at_an_end and rest >= (3 if foreign else 4)) or len(shorter) >= 7:
            return COMPOUNDED if len(shorter) >= 4 or shorter >= "\u0590" else _FAINT
        return _FAINT * len(shorter) / len(longer)
    return _FAINT * shared / len(shorter) if shared >= 4 or (foreign and shared == 3) else 0


def _as_form(shorter: str, longer: str, shared: int, foreign: bool) -> float:
    if longer.isascii() and shorter.isascii():
        one, other = english_stem(shorter), english_stem(longer)
        if one == other:
            return INFLECTED
        if shared >= 4 and shared >= min(len(one), len(other)) >= 4 and len(longer) - shared <= 4:
            return RELATED
    left = len(shorter) - shared
    if (shared >= 6 and left <= 2) or (foreign and shared >= 4 and left <= 1):
        return RELATED
    if left <= 3 and shared >= (2 if foreign and not left else 3 if foreign else 4):
        return RELATED if any(map(str.__eq__, _stems(shorter), _stems(longer))) else 0
    return 0


def _is_slip(shorter_rest: str, longer_rest: str, size: int) -> bool:
    """Whether two words, from their first difference on, are one edit apart. Short words differ by as little."""
    if len(shorter_rest) != len(longer_rest):
        return size >= 6 and shorter_rest == longer_rest[1:]
    swapped = shorter_rest[:2] == longer_rest[1::-1] and shorter_rest[2:] == longer_rest[2:]
    return (size >= 5 and swapped) or (size >= 7 and shorter_rest[1:] == longer_rest[1:])


@lru_cache(maxsize=50_000)
def english_stem(word: str) -> str:
    return str(_stemmer("english").stemWord(BASE_FORMS.get(word, word)))


@lru_cache(maxsize=20_000)
def _stems(word: str) -> list[str]:
    languages = next(names for first, names in _STEMMERS if ord(word[0]) >= first)
    return [_stemmer(language).stemWord(word) for language in languages]


def _stemmer(language: str) -> Any:
    """Return this thread's own stemmer, since one must not be shared."""
    stemmers = _local.__dict__
    if language not in stemmers:
        import Stemmer

        stemmers[language] = Stemmer.Stemmer(language, 0)
    return stemmers[language]
