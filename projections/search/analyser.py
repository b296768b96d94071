"""Turns a run of non-space characters into the terms that it is indexed under, whatever its language."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple
from unicodedata import normalize
from zlib import crc32

from projections.search.english import STOP_WORDS

MAX_TERM_BYTES = 64

_IDEOGRAPHIC = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}"
_SPELLED_UNSPACED = r"\p{Script=Thai}\p{Script=Lao}\p{Script=Khmer}\p{Script=Myanmar}\p{Script=Tibetan}"
# A compound is words joined by punctuation, as in POL-358, v1.2, ann@example.org, 12,500 or don't.
_COMPOUND = r"{0}+(?:(?:[-_./:@']|(?<=\d),(?=\d\d)){0}+)*(?:(?:\+\+|\#)(?!{0}))?"
_ASCII_COMPOUND = re.compile(_COMPOUND.format("[A-Za-z0-9]"))
_JOINER = re.compile(r"[-_./:@,]")
_STEP = re.compile(r"[/:@]")
_CLITIC = re.compile(r"'(?:s|m|d|ll|re|ve)$", re.IGNORECASE)
_CAMEL_HUMP = re.compile(
    r"(?<=[a-zß-öø-ÿа-я0-9])(?=[A-ZÀ-ÖА-Я][a-zß-ÿа-я])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
)
_WORD_THEN_NUMBER = re.compile(r"([a-z]{3,})(\d+)|(\d+)([a-z]{2,})")
_VERSION = re.compile(r"v(\d+)(?:\.\d+)+(?:-.+)?")
_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:(?:,\d\d)*([,.' ])\d{3}(?:\1\d{3})*)(?!\d)")
_PHONE = re.compile(r"(?<![\d.:])\d(?:[-. ()]{0,2}\d){6,14}(?![\d:])")
_NOT_DIGIT = re.compile(r"\D")
# A number is dialled with or without its country and area codes.
_PHONE_ENDINGS = (7, 9)

_ACCENTS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u064b-\u065f\u0670\ufe00-\ufe0f"
    "\u00ad\u0640\u200c\u200d]"
)
# Normalising sorts a run of marks in quadratic time. No script needs more than 30 (UAX #15, "stream-safe").
_LONG_MARKS = re.compile(r"((?:[^\w\s]|[\uff9e\uff9f]){30})(?:[^\w\s]|[\uff9e\uff9f])+")
# These signs would decompose into letters stuck to the word before them, or into a whole phrase.
_SIGNS = re.compile("[™℠\ufdfa\ufdfb]")
_PLAIN_PUNCTUATION = str.maketrans("’ʼ‐–", "''--")
# Letters whose accent Unicode does not split off, and Arabic letters that people type for each other.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "ة": "ه", "ى": "ي", "ی": "ي", "ک": "ك"}
)
_OTHER_DIGIT = re.compile(r"[^\D0-9]")


class Token(NamedTuple):
    text: str
    gram: int
    """0 for a word or a compound. For a run of an unspaced script, how many characters stand for a word."""


def fold(text: str) -> str:
    """Drop case, accents and width. Marks that spell a vowel or a sound, as in Hindi, Thai or Japanese, stay."""
    return _lower(unaccented(text))


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    decomposed = normalize("NFKD", _LONG_MARKS.sub(r"\1", _SIGNS.sub(" ", text)))
    plain = normalize("NFC", _LONG_MARKS.sub(r"\1", _ACCENTS.sub("", decomposed))).translate(_PLAIN_PUNCTUATION)
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), plain)


def _lower(text: str) -> str:
    return text.lower() if text.isascii() else text.casefold().translate(_PLAIN_LETTERS)


def terms(chunk: str) -> list[str]:
    """Return the terms of a chunk of a memory's text, with repeats."""
    plain = unaccented(chunk)
    found = list(numbers(plain))
    for token, gram in tokens(plain):
        if gram:
            found += grams(token, gram) + grams(token, gram - 1)
            continue
        parts, wholes = split_compound(token)
        found += parts + wholes
        if version := _VERSION.fullmatch(token.lower()):
            found.append(f"v{version[1]}")
        if is_name(token):
            found.append(token.upper())
    return list(map(shortened, found))


def tokens(plain: str) -> Iterator[Token]:
    """Split unaccented text into compounds, emoji and runs of unspaced scripts."""
    if plain.isascii():
        return (Token(token, 0) for token in _ASCII_COMPOUND.findall(plain))
    return (Token(match[0], 2 if match[1] else 3 if match[2] else 0) for match in _unicode_tokens().finditer(plain))


def grams(run: str, size: int) -> list[str]:
    return [run[start : start + size] for start in range(len(run) - size + 1)]


def split_compound(token: str) -> tuple[list[str], list[str]]:
    """Return a compound's words, and its spellings as a whole: `Wi-Fi` gives wi and fi, and wi-fi and wifi."""
    if token.isalpha() and token[1:] == token[1:].lower():
        return [_lower(token)], []
    token = _CLITIC.sub("", token)
    whole = _lower(token)
    if _VERSION.fullmatch(whole):
        token, whole = token[1:], whole[1:]
    parts = []
    for part in _JOINER.split(_lower(_CAMEL_HUMP.sub("-", token))):
        if "'" in part:
            # An apostrophe may join two words, as in l'arachide or Istanbul'da.
            words = [] if part in STOP_WORDS else [word for word in part.split("'") if len(word) > 2]
            parts += [part.replace("'", ""), *words]
        elif mixed := _WORD_THEN_NUMBER.fullmatch(part):
            parts += filter(None, mixed.groups())
        else:
            parts.append(part)
    joined = _JOINER.sub("", whole).replace("'", "")
    # Without its punctuation 3.5 would be 35.
    spellings = [whole] if joined.isdigit() else [whole, joined]
    # An identifier may be one step of a path or an address, as in tracker/browse/POL-358.
    spellings += [step for step in _STEP.split(whole) if _JOINER.search(step)]
    known = set(parts)
    return parts, [spelling for spelling in dict.fromkeys(spellings) if spelling not in known and "'" not in spelling]


def numbers(plain: str) -> Iterator[str]:
    """Yield the bare digits of each amount or telephone number, whatever separates its groups."""
    for amount in _THOUSANDS.finditer(plain):
        yield _NOT_DIGIT.sub("", amount[0])
    for phone in _PHONE.finditer(plain):
        digits = _NOT_DIGIT.sub("", phone[0])
        if digits != phone[0]:
            yield digits
        yield from (f"…{digits[-size:]}" for size in _PHONE_ENDINGS if len(digits) >= size)


def is_name(token: str) -> bool:
    """Whether a stop word is capitalised, as in IT or The Who. Its term in upper case then tells it from the rest."""
    return len(token) > 1 and token[0].isupper() and token.lower() in STOP_WORDS


def shortened(term: str) -> str:
    if len(term) * 4 <= MAX_TERM_BYTES or len(encoded := term.encode()) <= MAX_TERM_BYTES:
        return term
    return f"{term[:12]}…{crc32(encoded):08x}"


@cache
def _unicode_tokens() -> Any:
    """Compile on first use, since ASCII text does not need it."""
    import regex

    letter = r"[\p{L}\p{N}\p{M}]"
    runs = "|".join(f"([[{script}]&&{letter}]+)" for script in (_IDEOGRAPHIC, _SPELLED_UNSPACED))
    compound = _COMPOUND.format(f"[{letter}--[{_IDEOGRAPHIC}{_SPELLED_UNSPACED}]]")
    return regex.compile(rf"{runs}|{compound}|\p{{Extended_Pictographic}}", regex.V1)
