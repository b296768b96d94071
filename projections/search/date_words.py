"""Finds the words for dates in a query, in any of 32 languages, by the locale data of `dateparser`.

That library's own search is not used: it takes over a second to start, and reads "say" and "Sam" as days.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from projections.search.analyser import fold

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905

# Every further language adds words that mean something else in these.
_LATIN = "en de es fr it pt nl sv da nb fi pl cs ro hu tr id vi"
_OTHER = "ru uk bg el ar fa he hi bn th zh zh-Hant ja ko"
_LANGUAGE_OF = {"nb": "no", "zh-Hant": "zh"}
_DISTANCE = re.compile(r"(?:in )?\S+ (?:day|week|month|year)(?: ago)?")
_NUMBER = re.compile(r"\(\\d.*?\)")
_UNSPACED = "[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]"
_PIECE = re.compile(rf"\d+|{_UNSPACED}|(?:(?!{_UNSPACED})[^\W\d]|[\u0900-\u0963\u0981-\u09e3])+")
_ASCII_PIECE = re.compile("[0-9]+|[a-z]+")

Key = tuple[str, ...]


class Phrase(NamedTuple):
    start: int
    end: int
    meaning: str
    """In English: a month, a weekday, or a distance such as `2 week ago` or `in 1 day`."""


class _Lexicon(NamedTuple):
    meanings: dict[Key, dict[str, str]]
    """By a phrase's pieces, with # for a number, and then by language."""
    beginnings: set[Key]
    numbers: dict[str, str]


def phrases(folded: str, languages: Collection[str]) -> list[Phrase]:
    """Return the longest phrases about dates, from left to right.

    A short word for a day counts only in English or in one of `languages`, if any are given: hier is also German.
    """
    lexicon = _lexicon(_LATIN if folded.isascii() else f"{_LATIN} {_OTHER}")
    pattern = _ASCII_PIECE if folded.isascii() else _PIECE
    pieces = pattern.findall(folded)
    found: list[Phrase] = []
    places: list[re.Match[str]] = []
    done = 0
    for first, piece in enumerate(pieces):
        if first < done or not ((piece,) in lexicon.beginnings or piece.isdigit() or piece in lexicon.numbers):
            continue
        readings = [
            (len(key), meaning.replace(r"\1", count))
            for key, count in _keys(lexicon, pieces, first, (), "")
            for language, meaning in lexicon.meanings.get(key, {}).items()
            if len(key) > 1 or len(piece) > 5 or meaning in MONTHS or language in ("en", *languages) or not languages
        ]
        if readings:
            size, meaning = max(readings, key=lambda reading: reading[0])
            places, done = places or list(pattern.finditer(folded)), first + size
            found.append(Phrase(places[first].start(), places[done - 1].end(), meaning))
    return found


def _keys(lexicon: _Lexicon, pieces: list[str], place: int, key: Key, count: str) -> Iterator[tuple[Key, str]]:
    """Yield each way to go on from `key` that begins a known phrase, with the number that it holds."""
    for piece in pieces[place : place + 1]:
        number = piece if piece.isdigit() and len(piece) <= 4 else lexicon.numbers.get(piece)
        for longer, held in [((*key, piece), count), *([((*key, "#"), number)] if number else [])]:
            if longer in lexicon.beginnings:
                yield longer, held
                yield from _keys(lexicon, pieces, place + 1, longer, held)


@cache
def _lexicon(languages: str) -> _Lexicon:
    meanings: dict[Key, dict[str, str]] = {}
    numbers: dict[str, str] = {}
    for language in languages.split():
        locale = _locale(language)
        for meaning, words in _entries(locale):
            key = tuple("#" if piece == "0" else piece for piece in _PIECE.findall(fold(words)))
            meanings.setdefault(key, {}).setdefault(_LANGUAGE_OF.get(language, language), meaning)
        for rule in locale.get("simplifications", ()):
            numbers |= {
                fold(word): str(value) for word, value in rule.items() if word.isalpha() and str(value).isdigit()
            }
    return _Lexicon(meanings, {key[:size] for key in meanings for size in range(1, len(key) + 1)}, numbers)


def _entries(locale: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for month in MONTHS:
        yield from ((month, word) for word in locale[month])
    for weekday in WEEKDAYS:
        # An abbreviated weekday is too often another word.
        yield from ((weekday, word) for word in locale[weekday] if len(word) > (1 if word >= "\u3040" else 4))
    for meaning, forms in (locale["relative-type"] | locale.get("relative-type-regex", {})).items():
        if _DISTANCE.fullmatch(meaning):
            spellings = (_NUMBER.sub(" 0 ", form) for form in forms)
            yield from ((meaning, words) for words in spellings if "\\" not in words and len(words.encode()) > 2)


def _locale(language: str) -> dict[str, Any]:
    """Load one of the library's data modules without the library, whose import would delay every first recall."""
    package = find_spec("dateparser")
    assert package and package.origin
    path = Path(package.origin).parent / "data" / "date_translation_data" / f"{language}.py"
    module: dict[str, Any] = {}
    exec(SourceFileLoader(language, str(path)).get_code(language) or "", module)
    return dict(module["info"])
