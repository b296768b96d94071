"""Guesses a query's language from its function words, which only hold its sentence together."""

from collections import Counter
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from projections.search.english import STOP_WORDS

# The published lists also hold common nouns and verbs, which are mostly longer.
_LONGEST = 6


class Guess(NamedTuple):
    languages: frozenset[str]
    """The likeliest, by ISO 639-1 code. Empty if fewer than two words bear on it."""
    function_words: frozenset[str]
    """Those among the query's words, unless it is English."""


def guess_language(words: Collection[str]) -> Guess:
    """Take distinct words, in lower case and with their accents."""
    english = sum(word in STOP_WORDS for word in words)
    languages = _languages_by_word() if len(words) > 1 else {}
    votes = Counter(language for word in words for language in languages.get(word, ()))
    most, likeliest = max(((count, language) for language, count in votes.items()), default=(0, ""))
    if english >= most:
        return Guess(frozenset(["en"] if english else []), frozenset())
    tied = frozenset(language for language, count in votes.items() if count == most and most > 1)
    return Guess(tied, frozenset(word for word in words if likeliest in languages.get(word, ())))


@cache
def _languages_by_word() -> dict[str, list[str]]:
    import stopwordsiso

    languages: dict[str, list[str]] = {}
    for language in stopwordsiso.langs() - {"en"}:
        for word in stopwordsiso.stopwords(language):
            if len(word) <= _LONGEST:
                languages.setdefault(word, []).append(language)
    return languages
