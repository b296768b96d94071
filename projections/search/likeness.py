"""How nearly a word of a memory stands for a word of a query: as another form, a slip of spelling or a compound."""

import re
import threading
from functools import lru_cache
from typing import Any

from projections.search.english import BASE_FORMS, STOP_WORDS, is_derived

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
_GENDER_ENDINGS = {"a", "o", "as", "os"}
_ARTICLE = re.compile("^(?:[وبكف]?ال|لل|ו?ה)(?=...)")
_local = threading.local()


@lru_cache(maxsize=30_000)
def likeness(asked: str, found: str, foreign: bool) -> float:
    """Return from 0, for no likeness, to 1. `foreign` says that the query shows signs of not being English."""
    if found in STOP_WORDS or not found[0].isalpha() or found[-1].isdigit():
        return 0
    if foreign and (asked := without_article(asked)) == (found := without_article(found)):
        return INFLECTED
    shorter, longer = (asked, found) if len(asked) <= len(found) else (found, asked)
    size, shared = len(shorter), 0
    while shared < size and shorter[shared] == longer[shared]:
        shared += 1
    if shared >= 2 and size - shared <= 4 and (weight := _as_form(shorter, longer, shared, foreign)):
        return weight
    if shared and len(longer) - size <= 1 and _is_slip(shorter, longer, shared):
        return MISSPELT
    if size >= (3 if foreign else 4) and shorter in longer:
        return COMPOUNDED if _is_compound(shorter, longer, foreign) else _FAINT * size / len(longer)
    return _FAINT * shared / size if shared >= 4 or (foreign and shared == 3) else 0


def root_size(word: str, foreign: bool) -> int:
    """Return how many of a word's first letters its other forms are sure to share."""
    if len(word) < 3 or (len(word) == 3 and not word.isascii()):
        return 2
    if foreign:
        return 3 if len(word) < 8 else 4
    return 3 if len(word) <= 4 or len(english_stem(word)) <= 3 or is_derived(word, 3) else 4


def without_article(word: str) -> str:
    """Arabic and Hebrew write "the", and some prepositions, as part of the next word."""
    return _ARTICLE.sub("", word) if "\u05d0" <= word < "\u0700" else word


@lru_cache(maxsize=5_000)
def transpositions(word: str) -> list[str]:
    """Return the slips of a short word that swap two letters, which leaves too few trigrams to find it by."""
    places = range(1, len(word) - 1) if 5 <= len(word) <= 7 else ()
    slips = {word[:place] + word[place + 1] + word[place] + word[place + 2 :] for place in places}
    return sorted(slips - STOP_WORDS - {word})


def _as_form(shorter: str, longer: str, shared: int, foreign: bool) -> float:
    """Weigh two words that begin with the same `shared` letters as forms of one."""
    if longer.isascii():
        one, other = english_stem(shorter), english_stem(longer)
        if one == other:
            return INFLECTED
        root = min(len(one), len(other))
        if shared >= root and is_derived(shorter, root) and is_derived(longer, root):
            return RELATED
    left = len(shorter) - shared
    if (shared >= 6 and left <= 2) or (foreign and shared >= 4 and left <= 1):
        return RELATED
    # Some language's stemmer joins almost any two short words, so English asks for more letters in common.
    if foreign:
        plausible = left <= 3 and shared >= (3 if left else 2)
    else:
        plausible = left <= 2 and (shared >= 4 or (shared == 3 and {shorter[3:], longer[3:]} <= _GENDER_ENDINGS))
    return RELATED if plausible and any(map(str.__eq__, _stems(shorter), _stems(longer))) else 0


def _is_slip(shorter: str, longer: str, shared: int) -> bool:
    """Whether two words are one edit apart. Short words that differ by so little are mostly different words."""
    one, other, size = shorter[shared:], longer[shared:], len(longer)
    if len(one) != len(other):
        return size >= 6 and one == other[1:]
    if one[1:] == other[1:]:
        return size >= 7 or (size == 6 and shared >= 3 and one[0] in "aeiou" and other[0] in "aeiou")
    return size >= 5 and one[:2] == other[1::-1] and one[2:] == other[2:]


def _is_compound(part: str, whole: str, foreign: bool) -> bool:
    """Without a word's worth of letters on either side, support would stand for port."""
    if len(part) >= 7 or not part.isascii():
        return len(part) >= 4 or part >= "\u0590"
    rest = len(whole) - len(part)
    return len(part) >= 4 and rest >= (3 if foreign or len(part) > 4 else 4) and part in (whole[:-rest], whole[rest:])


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
