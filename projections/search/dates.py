"""Finds the days, months and years that a query names."""

import re
from calendar import monthrange
from datetime import date
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
# Most exact first. 03/04/2025 is not among them, since it is a different day on either side of the Atlantic.
_FORMS = (
    r"(?P<year>\d{4})[-/年](?P<month>\d\d?)(?:[-/月](?P<day>\d\d?))?(?!\d)",
    rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?",
    rf"{_MONTH},? (?:of )?{_YEAR}",
    # Alone, "may" and "march" are more often verbs.
    rf"(?:in|of|during|since|last|this|early|late|mid)[ -]{_MONTH}",
    rf"(?<![-#/.]){_YEAR}",
)
_HINT = re.compile(r"\d|\b(?:" + "|".join(_MONTHS) + ")")
_MOST_PERIODS = 8


class Period(NamedTuple):
    """A year, a month or a day. Without a year, it comes round every year."""

    year: int | None
    month: int | None
    day: int | None

    def spans(self, first_year: int, last_year: int) -> list[tuple[int, int]]:
        """Its first and last day, as ordinals, in each of these years that has it."""
        found = []
        for year in [self.year] if self.year else range(first_year, last_year + 1):
            try:
                last_month = self.month or 12
                first = date(year, self.month or 1, self.day or 1)
                last = date(year, last_month, self.day or monthrange(year, last_month)[1])
            except ValueError:
                continue
            found.append((first.toordinal(), last.toordinal()))
        return found


def periods(folded_query: str) -> list[Period]:
    if not _HINT.search(folded_query):
        return []
    rest, found = " ".join(folded_query.split()), []
    for form in _FORMS:
        pattern = re.compile(r"(?<![a-z0-9])" + form)
        found += [_period(match.groupdict()) for match in pattern.finditer(rest)]
        rest = pattern.sub("|", rest)
    return list(dict.fromkeys(found))[:_MOST_PERIODS]


def _period(parts: dict[str, str | None]) -> Period:
    year, month, day = parts.get("year"), parts.get("month"), parts.get("day")
    if month and not month.isdigit():
        month = str(_MONTHS.index(month[:3]) + 1)
    return Period(int(year) if year else None, int(month) if month else None, int(day) if day else None)
