import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from projections.search.analyser import fold, is_identifier, term, terms, words
from projections.search.dates import Period, periods


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("He was running late", "RUNS"),
        ("She bought two", "buy"),
        ("the children's room", "child"),
        ("Ann’s desk", "ann"),
        ("Café Zürich", "cafe zurich"),
        ("Cafe\u0301", "café"),
        ("Łódź Straße", "lodz strasse"),
        ("ＡＢＣ１２３", "abc123"),
        ("Встреча в Москве", "встреча"),
        ("ΟΔΌΣ", "οδος"),
        ("كَتَبَ", "كتب"),
        ("मुझे हिन्दी पसंद है", "हिन्दी"),
        ("今天的外币汇率换算", "汇率"),
        ("我的猫很可爱", "猫"),
        ("我用Python写代码", "python"),
        ("東京で会議があります", "会議"),
        ("ｺｰﾋｰを飲む", "コーヒー"),
        ("ฉันชอบกินข้าวผัด", "ข้าว"),
        ("서울에서 회의", "서울"),
        ("a well-known fact", "known"),
        ("see https://tracker.example/browse/POL-358.", "pol-358"),
        ("(C++), mostly", "c++"),
        ("Allergique à l’arachide", "arachide"),
        ("İstanbul'da yaşıyor", "İstanbul"),
        ("Pat O'Brien", "obrien"),
        ("Acme™ Widgets", "acme"),
        ("رقم الطلب ٤٥٦٧", "4567"),
        ("v3.8.1 broke login", "3.8.1"),
        ("v3.8.1 broke login", "v3"),
        ("loves 🍕!", "🍕"),
    ],
)
def test_a_text_holds_every_word_of_its_query(text, query):
    asked = set(words(query, asking=True))
    assert asked
    assert asked <= set(words(text))


@pytest.mark.parametrize(
    ("text", "query"),
    [("C++", "c#"), ("C#", "c"), ("かき", "かぎ"), ("काम", "कम"), ("北京", "东京"), ("the and of", "the and of")],
)
def test_different_words_stay_apart(text, query):
    assert not set(words(query, asking=True)) & set(words(text))


@settings(derandomize=True, max_examples=300)
@given(st.text())
def test_the_cached_path_gives_the_terms_of_the_words(text):
    assert terms(text) == b"".join(term(word) for chunk in text.split() for word in words(chunk))


@pytest.mark.parametrize("marks", ["\u0e48\u0e38", "\u0e48\u0e38\u200d", "\uff9e\u0e38"])
def test_a_run_of_marks_is_cut_short_since_sorting_it_takes_quadratic_time(marks):
    assert len(fold("x" + marks * 1_000)) <= 31


def test_identifiers_are_told_from_words_and_quantities():
    assert all(map(is_identifier, ["pol-358", "v1.2.3", "ann@example.org", "max_retries", "48213", "a1b2c3"]))
    assert not any(map(is_identifier, ["refund", "well-known", "42", "2024", "3rd", "10am", "5-day", "10:30", "2.5"]))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("on 8 may 2023", [(2023, 5, 8)]),
        ("on may 8th, 2023?", [(2023, 5, 8)]),
        ("the 3rd of sept.", [(None, 9, 3)]),
        ("at 2023-05-08t10:00", [(2023, 5, 8)]),
        ("2023年5月8日", [(2023, 5, 8)]),
        ("in august 2023 or in june", [(2023, 8, None), (None, 6, None)]),
        ("during 2021", [(2021, None, None)]),
        ("may i march on", []),
        ("ticket pol-2023", []),
    ],
)
def test_a_query_names_periods(query, expected):
    assert periods(query) == expected


def test_a_day_that_does_not_exist_spans_nothing():
    assert Period(2023, 2, 30).spans(2020, 2024) == []
    assert len(Period(None, 2, 29).spans(2020, 2024)) == 2
