import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pytest

from ledger import Ledger
from projections.search.query import Query

THURSDAY = date(2025, 5, 15)


def spans(query):
    periods = Query.parse(query, THURSDAY).periods
    days = [[date.fromordinal(day).isoformat() for day in span] for each in periods for span in each.spans(2025, 2025)]
    return " ".join(first if first == last else f"{first}..{last}" for first, last in days)


@pytest.mark.parametrize(
    ("expected", "queries"),
    [
        (
            "2025-05-14",
            ["yesterday", "last night", "Was gab es gestern?", "что было вчера", "昨天吃了什么", "어제 점심"],
        ),
        ("2025-05-13", ["the day before yesterday", "two days ago", "vor 2 Tagen", "hace 2 días", "2 дня назад"]),
        ("2025-05-12", ["last Monday", "am Montag", "el lunes pasado"]),
        ("2025-05-16", ["tomorrow", "next Friday"]),
        ("2025-05-05..2025-05-11", ["last week", "la semaine dernière", "geçen hafta", "지난주에"]),
        ("2025-05-10..2025-05-11", ["last weekend"]),
        ("2025-05-12..2025-05-15", ["in the past 3 days"]),
        ("2025-04-01..2025-04-30", ["last month", "in April", "en abril de 2025", "2025-04"]),
        ("2024-01-01..2024-12-31", ["last year", "during 2024"]),
        ("2023-10-08", ["8 Oct 2023", "October 8th, 2023?", "Sunday 8 October 2023", "at 2023-10-08T10:00"]),
        (
            "2023-10-08",
            ["am 8. Oktober 2023", "el 8 de octubre de 2023", "8 октября 2023", "8 Ekim 2023", "08.10.2023"],
        ),
        ("2023-10-08", ["2023年10月8日", "2023년 10월 8일", "8 أكتوبر 2023"]),
        ("2025-09-03", ["the 3rd of sept."]),
        ("2025-04-03 2025-03-04", ["03/04/2025"]),
        (
            "",
            ["may I march on", "ticket pol-2023", "what did Sam say to his son", "30 February 2023", "9999 years ago"],
        ),
        ("", ["Wo ist hier der Ausgang?", "a trip to Maine", "[2025-05-01 10:00] where is the key?"]),
    ],
)
def test_a_query_names_periods(expected, queries):
    assert {query: spans(query) for query in queries} == dict.fromkeys(queries, expected)


def test_a_day_is_the_memorys_own_and_yesterday_is_the_askers(ledger, found):
    for id, time in (("late", "2025-05-13T23:30:00-07:00"), ("early", "2025-05-14T00:30:00+09:00")):
        ledger.remember("a", id=id, text=f"Supper, {id}", occurred_at=time)
    assert found("a", "supper on 13 May 2025")[0] == found("a", "supper yesterday", now="2025-05-14T20:00:00-07:00")[0]
    assert found("a", "supper on 13 May 2025")[0] == "late"
    assert found("a", "supper yesterday", now="2025-05-15T01:00:00+09:00")[0] == "early"


def test_a_memory_with_no_time_of_its_own_goes_by_when_it_was_written(db):
    now = datetime(2025, 5, 14, 12, tzinfo=UTC)
    with Ledger.open(db, clock=lambda: now) as ledger:
        ledger.remember("a", id="first", text="Likes rowing")
        now += timedelta(days=1)
        ledger.remember("a", id="second", text="Likes skiing")

        def found(query, **fields):
            return [item.id for item in ledger.recall("a", query=query, **fields).items]

        assert found("what did we discuss yesterday?") == found("likes", before="2025-05-15T00:00:00Z") == ["first"]
        assert found("the weather yesterday") == []


def test_after_and_before_are_exclusive_to_the_microsecond(ledger, found):
    for id, second in (("one", "00"), ("two", "00.000001"), ("three", "00.000002")):
        ledger.remember("a", id=id, text="tea", occurred_at=f"2025-01-01T12:00:{second}Z")
    assert found("a", "tea", after="2025-01-01T13:00:00+01:00", before="2025-01-01T12:00:00.000002Z") == ["two"]


@pytest.mark.parametrize("now", ["0001-01-01T00:00:00+23:00", "9999-12-31T23:59:60-23:00"])
def test_now_may_be_at_either_end_of_the_calendar(ledger, found, now):
    ledger.remember("a", id="m", text="tea")
    assert found("a", "tea yesterday, tomorrow, last weekend or next year", now=now) == ["m"]


def test_reading_a_date_does_not_import_the_date_library():
    script = (
        "import sys, datetime; from projections.search.query import Query; "
        "assert Query.parse('gestern', datetime.date.today()).periods and 'dateparser' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
