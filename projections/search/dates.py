"""Finds the days, weeks, months and years that a query names."""

import re
from calendar import monthrange
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from projections.search.date_words import MONTHS, WEEKDAYS, phrases

# The forms read a query in which each month's name has become <number>, or <number?> if it may be another word.
_MONTH = r"<(?P<month>\d+)\??>\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|o|\.|-?го|-?е)?(?![\d:a-z])"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?![\d]|[-/.]?[a-z]{2})"
_OF = r" ?(?:(?:of|de|del|the) )?"
# Most exact first.
_FORMS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?(?!\d)",
    rf"(?P<day>\d\d?)(?P<separator>[-/.])(?P<month>\d\d?)(?P=separator){_YEAR}",
    rf"{_YEAR} ?[年년.] ?{_MONTH}(?: ?(?P<day>\d\d?))?",
    rf"{_DAY}-?{_OF}{_MONTH}(?:[,-]?{_OF}(?:nam )?{_YEAR})?",
    rf"{_MONTH}{_OF}{_DAY}(?:,? ?{_YEAR})?",
    rf"{_MONTH},?{_OF}{_YEAR}",
    rf"(?:in|of|during|since|last|this|early|late|mid|im|en|em|nel|a|i|w|в)[ -]{_MONTH}",
    r"<(?P<month>\d+)>",
    rf"(?<![-#/.]){_YEAR}",
)
_ALSO_NAMES_OR_VERBS = {"march", "april", "june", "august", "mars", "mart", "marco", "julio", "maart"}
# Everyday English that the library's data lacks, in words that it has.
_IDIOMS = {
    "last night": "yesterday",
    "tonight": "today",
    "this morning": "today",
    "this afternoon": "today",
    "this evening": "today",
}
_IDIOM = re.compile(rf"\b(?:{'|'.join(_IDIOMS)})\b")
_STRETCH = re.compile(
    r"\b(?:(?:last|past) (\d{1,3}|few|two|three)|(?:the last|past)) (day|week|month|year)s?\b(?! of)"
    r"|\b(?:last|the) weekend\b"
)
_MAY_HOLD_IDIOM = re.compile("ast |this |tonight|weekend")
_DAYS_IN = {"day": 1, "week": 7, "month": 31, "year": 366}
_MOST_PERIODS = 8

Span = tuple[int, int]
"""A first and a last day, as ordinals."""


class Period(NamedTuple):
    """A year, a month or a day, or `days` days from that one. Without a year, it comes round every year."""

    year: int | None
    month: int | None
    day: int | None
    days: int = 1

    @classmethod
    def between(cls, first: int, last: int) -> "Period":
        day = date.fromordinal(first)
        return cls(day.year, day.month, day.day, last - first + 1)

    def spans(self, first_year: int, last_year: int) -> list[Span]:
        """Return its span in each of these years that has it."""
        found = []
        for year in [self.year] if self.year else range(first_year, last_year + 1):
            with suppress(ValueError):
                last_month = self.month or 12
                first = date(year, self.month or 1, self.day or 1)
                last = date(year, last_month, self.day or monthrange(year, last_month)[1])
                found.append((first.toordinal(), last.toordinal() + self.days - 1))
        return found


class Dates(NamedTuple):
    periods: list[Period]
    relative_words: set[str]
    """The words that named a time by its distance from today."""


def read_dates(folded: str, today: date, languages: Collection[str] = ()) -> Dates:
    text = " ".join(folded.split())
    text, found = text.replace("<", " "), Dates([], set())
    if _MAY_HOLD_IDIOM.search(text):
        text = _read_idioms(text, today, found)
    pieces, done = [], 0
    for start, end, meaning in phrases(text, languages):
        words = text[start:end]
        if meaning in MONTHS:
            unsure = words in _ALSO_NAMES_OR_VERBS or (len(words) < 5 and words < "\u0590" and words != "july")
            pieces += [text[done:start], f"<{MONTHS.index(meaning) + 1}{'?' * (unsure and words.isalpha())}>"]
        else:
            pieces += [text[done:start], "|"]
            # A weekday's name is also what a memory of a weekly habit holds.
            found.relative_words.update(() if meaning in WEEKDAYS else words.split())
            with suppress(ValueError, OverflowError):
                found.periods.append(_relative(meaning, text.endswith(("next ", "this "), 0, start), today))
        done = end
    named = _named_periods("".join(pieces) + text[done:])
    # In "Monday 2 March" the weekday only repeats the date.
    periods = named if any(period.day for period in named) and not found.relative_words else named + found.periods
    return Dates(list(dict.fromkeys(periods))[:_MOST_PERIODS], found.relative_words)


def _read_idioms(text: str, today: date, found: Dates) -> str:
    """Add the periods of English idioms to `found`, and return the text that is left to read."""
    found.relative_words.update(word for idiom in _IDIOM.findall(text) for word in idiom.split())
    for stretch in _STRETCH.finditer(text):
        found.relative_words.update(stretch[0].split())
        with suppress(ValueError):
            found.periods.append(_stretch(stretch[1], stretch[2], today))
    return _STRETCH.sub("|", _IDIOM.sub(lambda idiom: _IDIOMS[idiom[0]], text))


def _named_periods(text: str) -> list[Period]:
    periods = []
    for form in _FORMS if re.search(r"\d", text) else ():
        pattern = re.compile(r"(?<![a-z0-9])" + form)
        for match in pattern.finditer(text):
            parts = match.groupdict()
            year, month, day = (int(parts[name]) if parts.get(name) else None for name in ("year", "month", "day"))
            periods.append(Period(year, month, day))
            # 03/04/2025 is a different day on either side of the Atlantic.
            if parts.get("separator") in ("/", "-"):
                periods.append(Period(year, day, month))
        text = pattern.sub("|", text)
    return periods


def _relative(meaning: str, coming: bool, today: date) -> Period:
    """Return the calendar day, week, month or year that a phrase means. A weekday is the last, unless `coming`."""
    ordinal = today.toordinal()
    if meaning in WEEKDAYS:
        day = ordinal + ((WEEKDAYS.index(meaning) - today.weekday()) % 7 or 7 * coming) - 7 * (not coming)
        return Period.between(day, day)
    count, unit = meaning.removeprefix("in ").split()[:2]
    distance = int(count) if meaning.startswith("in ") else -int(count)
    if unit == "day":
        return Period.between(ordinal + distance, ordinal + distance)
    if unit == "week":
        monday = ordinal - today.weekday() + 7 * distance
        return Period.between(monday, monday + 6)
    year, month = divmod(today.year * 12 + today.month - 1 + distance * (12 if unit == "year" else 1), 12)
    return Period(date(year, 1, 1).year, month + 1 if unit == "month" else None, None)


def _stretch(count: str | None, unit: str | None, today: date) -> Period:
    """Return the days up to today that "the last three weeks" or the like means, or else the last weekend."""
    if unit is None:
        sunday = today.toordinal() - today.weekday() - 1
        return Period.between(sunday - 1, sunday)
    number = int(count) if count and count.isdigit() else {None: 1, "two": 2}.get(count, 3)
    return Period.between(today.toordinal() - number * _DAYS_IN[unit], today.toordinal())
