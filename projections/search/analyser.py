"""Turns text into terms. A term is the 8-byte hash of a word's stem, so the index holds no readable text."""

import re
import threading
from collections.abc import Iterator
from functools import cache, partial
from hashlib import blake2b
from typing import Any, NamedTuple
from unicodedata import normalize

from projections.search.english import BASE_FORMS, STOP_WORDS

TERM_SIZE = 8
_CACHED_CHUNKS = 200_000
_LONGEST_CACHED_CHUNK = 40

_UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Script=Thai}\p{Script=Lao}\p{Script=Khmer}\p{Script=Myanmar}"
    r"\p{Script=Tibetan}"
)
# A compound is words joined by punctuation, as in POL-358, v1.2, ann@example.org or don't; C++ and C# keep their signs.
_COMPOUND = r"{0}+(?:[-_./:@']{0}+)*(?:(?:\+\+|\#)(?!{0}))?"
_ASCII_COMPOUND = re.compile(_COMPOUND.format("[a-z0-9]"))
_JOINER = re.compile(r"[-_./:@]")
_STEP = re.compile(r"[/:@]")
_CLITIC = re.compile(r"'(?:s|m|d|ll|re|ve)$")
_DIGIT = re.compile(r"\d")
# Small numbers, years and measures such as 3rd, 10am or 5-day name no one thing.
_QUANTITY = re.compile(r"\d{1,3}|(?:19|20)\d\d|\d{1,4}(?:[.:]\d\d?)?[-a-z]+|\d\d?[.:/-]\d\d?")
# Letters whose accent Unicode does not split off, and the typographer's apostrophes and hyphens.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "’": "'", "ʼ": "'", "‐": "-", "–": "-"}
)
# These would decompose into letters, stuck to the word before them.
_SIGNS = str.maketrans("™℠", "  ")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_VERSION = re.compile(r"v(\d+)(?:\.\d+)+(?:-.+)?")
_stemmers = threading.local()


def term(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=TERM_SIZE).digest()


def terms(text: str) -> bytes:
    """The terms of a text, in order and with repeats, end to end."""
    return b"".join(map(_terms_of_chunk, text.split()))


def fold(text: str) -> str:
    """Drops case, accents and width. Marks that spell a vowel or a sound, as in Hindi, Thai or Japanese, stay."""
    if text.isascii():
        return text.lower()
    patterns = _unicode_patterns()
    shortened = partial(patterns.long_marks.sub, r"\1")
    decomposed = normalize("NFKD", normalize("NFKD", shortened(text.translate(_SIGNS))).casefold())
    plain = normalize("NFC", shortened(patterns.accents.sub("", decomposed))).translate(_PLAIN)
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), plain)


def words(text: str, *, asking: bool = False) -> list[str]:
    """The stems that a text is filed under or, when `asking`, that a query looks for."""
    folded = fold(text)
    if folded.isascii() and (word := folded.rstrip(".,!?")).isalnum():
        return [] if word in STOP_WORDS else [_stem(word)]
    return [
        word
        for token, unspaced in _tokens(folded)
        for word in (_character_grams(token, asking) if unspaced else _compound_words(token, asking))
    ]


def is_identifier(word: str) -> bool:
    """Whether a word looks like a ticket number, a version, an address or the like, which must match exactly."""
    if word.isalpha():
        return False
    return "@" in word or "_" in word or bool(_DIGIT.search(word) and not _QUANTITY.fullmatch(word))


def _tokens(folded: str) -> Iterator[tuple[str, bool]]:
    if folded.isascii():
        return ((token, False) for token in _ASCII_COMPOUND.findall(folded))
    return ((match[0], match[1] is not None) for match in _unicode_patterns().tokens.finditer(folded))


def _character_grams(run: str, asking: bool) -> Iterator[str]:
    """With no spaces to go by, each pair of characters stands for a word; so does an ideograph alone."""
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    yield from pairs
    if not pairs:
        yield run
    elif not asking:
        yield from _unicode_patterns().single.findall(run)
    else:
        # An ideograph between kana is a word of its own, as 猫 in 猫が好き.
        yield from _unicode_patterns().lone.findall(run)


def _compound_words(compound: str, asking: bool) -> Iterator[str]:
    compound = _CLITIC.sub("", compound)
    if version := _VERSION.fullmatch(compound):
        # v3.8.1 is 3.8.1. A query for v3 finds it, but one for it must not take v3.8.2 for an exact match.
        yield from [compound] if asking else [compound, f"v{version[1]}"]
        compound = compound[1:]
    parts = _JOINER.split(compound)
    for part in parts:
        if part not in STOP_WORDS:
            yield _stem(part.replace("'", ""))
            if "'" in part:
                # An apostrophe may join two words, as in l'arachide or Istanbul'da.
                yield from (_stem(word) for word in part.split("'") if len(word) > 2 and word not in STOP_WORDS)
    if len(parts) > 1:
        yield compound
        # An identifier may be one step of a path or an address, as in tracker/browse/POL-358.
        yield from (step for step in _STEP.split(compound) if step != compound and _JOINER.search(step))


def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    if not hasattr(_stemmers, "english"):
        import Stemmer

        # A stemmer must not be shared between threads. Its own cache is off, as ours is in front of it.
        _stemmers.english = Stemmer.Stemmer("english", 0)
    return str(_stemmers.english.stemWord(BASE_FORMS.get(word, word)))


class _Patterns(NamedTuple):
    accents: Any
    long_marks: Any
    tokens: Any
    single: Any
    """A character that is a word by itself."""
    lone: Any
    """An ideograph with none beside it."""


@cache
def _unicode_patterns() -> _Patterns:
    """Built on first use: ASCII text needs none."""
    import regex

    accents = r"[[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\ufe00-\ufe0f]&&\p{Mn}]|[\u00ad\u0640\u200c\u200d]"
    letter = r"[\p{L}\p{N}\p{M}]"
    compound = _COMPOUND.format(f"[{letter}--[{_UNSPACED}]]")
    tokens = rf"([[{_UNSPACED}]&&{letter}]+)|{compound}|\p{{Extended_Pictographic}}"
    single, lone = r"[\p{Han}\p{Hangul}]", r"(?<!\p{Han})\p{Han}(?!\p{Han})"
    # Normalising sorts a run of marks in quadratic time. No script needs more than 30 (UAX #15, "stream-safe").
    long_marks = r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+"
    return _Patterns(*(regex.compile(each, regex.V1) for each in (accents, long_marks, tokens, single, lone)))


class _ChunkTerms(dict[str, bytes]):
    """The terms of each run of non-space characters. Most have been seen before, which makes indexing a look-up."""

    def __missing__(self, chunk: str) -> bytes:
        found = b"".join(map(term, words(chunk)))
        if len(chunk) <= _LONGEST_CACHED_CHUNK:
            if len(self) >= _CACHED_CHUNKS:
                self.clear()
            self[chunk] = found
        return found


_terms_of_chunk = _ChunkTerms().__getitem__
