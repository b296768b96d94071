"""A query, analysed: its terms with their weights, and the periods that it names."""

import re
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from projections.search import analyser
from projections.search.dates import Period, read_dates
from projections.search.english import QUESTION_VERBS, STOP_WORDS
from projections.search.function_words import guess_language

_IDENTIFIER, _HEADER, _FUNCTION_WORD, _DOUBTFUL_FUNCTION_WORD, _DATE_WORD = 6.0, 0.3, 0.25, 0.5, 0.4
_SHORT_GRAM = 0.5
_LONGEST_WITH_PAIRS = 8

_DIGIT = re.compile(r"\d")
# Small numbers, years, dates, times and measures such as 3rd, 10am or 5-day name no one thing.
_QUANTITY = re.compile(
    r"\d{1,3}|(?:19|20)\d\d|\d{1,4}(?:[.:]\d\d?)?[-a-z]+|\d\d?[.:/-]\d\d?|[\d,]+,\d+|\d+(?::\d\d)+.*"
    r"|\d{4}[-/.]\d\d?[-/.]\d\d?(?:t.*)?|\d\d?[-/.]\d\d?[-/.]\d{4}"
)
# What a chat client or a log puts before a message: a bracketed label, a time stamp, or who sent it.
_STAMP = (
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?\d{1,4}[-/.]\d\d?[-/.]\d{1,4},?[T ]\d\d?:\d\d[\d:.]*"
    r"(?: ?(?:[AP]M|Z|UTC|GMT|[A-Z]{1,2}[SD]?T)\b)?(?: ?[-+]\d[\d:]*)?"
)
_SENDER = r"(?=[^\s:]{0,60}[\d@_])\S{1,80}?(?::(?=\s)|(?= (?:[-|>] |[A-Z][a-z]* \S+ \S)))"
_HEADERS = re.compile(
    rf"\s*(?:(?:\[[^\]]{{1,200}}\]|<[^>]{{1,200}}>|\([^)]{{1,200}}\)|{_STAMP}|{_SENDER})[-:|>\s]*){{1,6}}"
)
_WORD = re.compile(r"[^\s\d!-/:-@¿¡«»“”„،؟।]+")
_KOREAN_PARTICLES = re.compile("[가-힣](?:[은는이가을를에의도로와과만랑]|에서|에게|한테|으로|이랑|에는|부터|까지)")
_IDEOGRAPH_ALONE = re.compile("(?<![\u3400-\u9fff])[\u3400-\u9fff](?![\u3400-\u9fff])")


class Term(NamedTuple):
    weight: float = 1.0
    finds: bool = True
    """False if it only adds to the score of a memory that another term finds."""
    near: bool = False
    """Whether other forms and spellings of it match too."""


_WORD_TERM, _JOINED_PAIR = Term(near=True), Term(0.9)


class Query(NamedTuple):
    terms: dict[str, Term]
    periods: list[Period]
    foreign: bool
    """Whether it shows signs of not being English."""
    only_asks_when: bool
    """Whether it names a period and no subject, as in "what happened yesterday?"."""

    @classmethod
    def parse(cls, text: str, today: date) -> "Query":
        header = _HEADERS.match(text)
        start = header.end() if header and any(map(str.isalpha, text[header.end() :])) else 0
        body, plain = text[start:], analyser.unaccented(text[start:])
        guess = guess_language(set(_WORD.findall(body.lower())))
        dates = read_dates(analyser.fold(plain), today, guess.languages)
        terms = _terms(plain)
        lesser = dict.fromkeys(dates.relative_words, Term(_DATE_WORD))
        function_word = Term(_FUNCTION_WORD, finds=False) if guess.languages else Term(_DOUBTFUL_FUNCTION_WORD)
        lesser |= dict.fromkeys(map(analyser.fold, guess.function_words), function_word)
        subjects = {word for word, term in terms.items() if term.finds and term is not _JOINED_PAIR} - lesser.keys()
        if subjects:
            terms |= {word: term for word, term in lesser.items() if word in terms}
        if labels := _terms(analyser.unaccented(text[:start])) if start else {}:
            terms = dict.fromkeys(labels, Term(_HEADER / len(labels))) | terms
        foreign = not body.isascii() and not body.replace("’", "").isascii() and "en" not in guess.languages
        return cls(terms, dates.periods, foreign or bool(guess.languages - {"en"}), subjects <= QUESTION_VERBS)


def is_identifier(word: str) -> bool:
    """Whether a word looks like a ticket number, a version, an address or the like."""
    if word.isalpha():
        return False
    return "@" in word or "_" in word or bool(_DIGIT.search(word) and not _QUANTITY.fullmatch(word))


def _terms(plain: str) -> dict[str, Term]:
    found: list[tuple[str, Term]] = []
    tokens = list(analyser.tokens(plain))
    shouted = plain.isupper() and len(tokens) > 2
    for token, gram in dict.fromkeys(tokens):
        if gram:
            found += _gram_terms(token, gram)
        elif token.isalpha() and token.isascii() and token.islower():
            found += () if token in STOP_WORDS else [(token, _WORD_TERM)]
        elif not analyser.is_name(token):
            found += _compound_terms(token)
        elif not shouted and (token.isupper() or re.search(rf"[^\W\d] {token}\b", plain)):
            found.append((token.upper(), Term()))
    if _DIGIT.search(plain):
        found += [(number, Term(_IDENTIFIER / 3 if len(number) >= 7 else 1)) for number in analyser.numbers(plain)]
    if len(tokens) <= _LONGEST_WITH_PAIRS:
        # What is two words here may be one in a memory, as "wi fi" or "check in".
        for one, other in pairwise(token.lower() for token, gram in tokens if not gram):
            if one not in STOP_WORDS and one.isalpha() and len(other) > 1 and other.isalnum():
                found.append((analyser.fold(one + other), _JOINED_PAIR))
    if not found and len(tokens) <= 3:
        found = [(token.upper(), Term()) for token, _ in tokens if analyser.is_name(token.upper())]
    # Of a term's several weights, the greatest stays.
    return {analyser.shortened(word): term for word, term in sorted(found)}


def _compound_terms(token: str) -> list[tuple[str, Term]]:
    parts, wholes = analyser.split_compound(token)
    kept = [] if token.lower() in STOP_WORDS else [part for part in dict.fromkeys(parts) if part not in STOP_WORDS]
    if not wholes:
        return [(part, Term(_IDENTIFIER if is_identifier(part) else 1, near=not _DIGIT.search(part))) for part in kept]
    # The numbers of a date or a version are one thing between them.
    terms = [(part, Term(1 / len(parts)) if _DIGIT.search(part) else _WORD_TERM) for part in kept]
    weight = _IDENTIFIER if is_identifier(wholes[0]) else 1
    return terms + [(whole, Term(weight / min(len(wholes), 2), near=whole.isalpha())) for whole in wholes]


def _gram_terms(run: str, size: int) -> list[tuple[str, Term]]:
    """With no spaces to go by, each group of `size` characters stands for a word. Shorter groups only add to scores."""
    whole = analyser.grams(run, size)
    terms = [(gram, Term()) for gram in whole]
    terms += [(gram, Term(_SHORT_GRAM, finds=not whole)) for gram in analyser.grams(run, size - 1)]
    # An ideograph between kana is a word of its own, as 猫 in 猫が好き; so is a syllable before a Korean particle.
    words = [run[0]] if _KOREAN_PARTICLES.fullmatch(run) else _IDEOGRAPH_ALONE.findall(run)
    return terms + [(word, Term()) for word in words]
