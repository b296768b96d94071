"""Guesses a query's language from its function words, which only hold its sentence together."""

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
    short = {word for word in words if len(word) <= _LONGEST}
    listed = _function_words() if len(words) > 1 and len(short) > english else {}
    found = {language: short & each for language, each in listed.items() if not short.isdisjoint(each)}
    most, likeliest = max(((len(each), language) for language, each in found.items()), default=(0, ""))
    if english >= most:
        return Guess(frozenset(["en"] if english else []), frozenset())
    tied = frozenset(language for language, each in found.items() if len(each) == most > 1)
    return Guess(tied, frozenset(found[likeliest]))


@cache
def _function_words() -> dict[str, set[str]]:
    import stopwordsiso

    return {language: stopwordsiso.stopwords(language) for language in stopwordsiso.langs() - {"en"}}
