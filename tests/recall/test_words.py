"""Which words find which. Each pair is searched in a corpus of its one text, with no database."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from projections.search import ranking
from projections.search.analyser import fold, terms
from projections.search.query import Query, is_identifier
from projections.search.splitting import split
from tests.recall.corpora import corpus_of


def ranked(query, *texts):
    corpus = corpus_of(texts)
    scores = ranking.scores_of(corpus, Query.parse(query, date(2030, 1, 1)), corpus.visible, None, 0)
    return [texts[entry] for entry in ranking.best(corpus, scores, scores > 0, 10).entries]


def pairs(table):
    return pytest.mark.parametrize(
        ("text", "query"), [line.strip().split(" | ") for line in table.strip().splitlines()]
    )


@pairs("""
    Café Zürich | cafe zurich
    Łódź Straße | lodz strasse
    ＡＢＣ１２３ | abc123
    ΟΔΌΣ | οδος
    كَتَبَ | كتب
    Ann’s desk | ann
    Pat O'Brien | obrien
    Allergique à l’arachide | arachide
    İstanbul'da yaşıyor | İstanbul
    Acme™ Widgets | acme
    رقم الطلب ٤٥٦٧ | 4567
    loves 🍕! | 🍕
    (C++), mostly | c++
""")
def test_case_accents_and_punctuation_hide_no_word(text, query):
    assert ranked(query, text)


@pairs("""
    He was running late | RUNS
    She bought two | buy
    the children's room | child
    tried twice | try
    He is diabetic | diabetes
    Payment declined | pay
    Got married in spring | marriage
    the injury healed | injured
    She teaches maths | teacher
    Die Häuser sind alt | Haus
    Zahnarzttermin verschoben | Termin
    Tiene una gata | gato
    Compró flores | comprar
    Она читает книгу | книга
    У неё два кота | кот
    Arabasını sattı | araba
    Köpeği var | köpek
    اشترى سيارة | السيارات
    ذهب بالقطار | قطار
    집에 있다 | 집을
    고양이를 좋아해 | 고양이가
    Mieszka w Warszawie | Warszawa
    asuu Helsingissä | Helsinki
    किताबें पढ़ती है | किताब
""")
def test_another_form_of_a_word_is_found_with_no_language_named(text, query):
    assert ranked(query, text)


@pairs("""
    我的猫很可爱 | 猫
    我用Python写代码 | python
    猫が好きです | 猫は
    ｺｰﾋｰを飲む | コーヒー
    ฉันชอบกินข้าวผัด | ข้าว
""")
def test_a_word_inside_an_unspaced_script_is_found(text, query):
    assert ranked(query, text)


@pairs("""
    Restaurant booked | resturant
    Please receive it | recieve
    Phone is broken | phnoe
    the doctor said so | docter
    the calendar is full | calender
    city centre | center
    organise the event | organize
    Müller kommt | Mueller
""")
def test_a_slip_or_another_spelling_is_found(text, query):
    assert ranked(query, text)


@pairs("""
    call getUserByID | user
    parseHTTPResponse fails | http
    MAX_POOL_SIZE=3 | maxPoolSize
    see https://tracker.example/browse/POL-358. | pol-358
    v3.8.1 broke login | v3
    cost 1.250.000 | 1250000
    cost 1250000 | 1,250,000
    cost 12 500 kr | 12500
    Tel +44 20 7946 0958 | 02079460958
    Tel 2125550187 | (212) 555-0187
    email me | e-mail
    the checkin desk | check in
    ice cream | icecream
    bought iphone15 | iPhone
    Lives in the US | U.S.
    Reports to the WHO | who
    Loves Take That | That
""")
def test_the_parts_and_wholes_of_identifiers_numbers_and_names_match(text, query):
    assert ranked(query, text)


@pairs("""
    C++ | c#
    かき | かぎ
    काम | कम
    北京 | 东京
    the and of | the and of
    it is who we are | IT
    the carpet | car
    a horse | house
    the station | nation
    the train | trail
    a planet | plan
    window seats | wind
    gravy boat | gravity
    a button | butter
    tech support | port
    3.5 stars | 35
    order 48213 | 48214
    Le chat est dans la cuisine | Où est la voiture ?
    ฉันชอบกินข้าวผัด | รถยนต์ราคาแพง
    我的猫很可爱 | 股票的价格
""")
def test_different_words_stay_apart(text, query):
    assert not ranked(query, text)


def test_a_near_word_is_found_in_a_vocabulary_of_any_size():
    crowd = " ".join(f"w{number}" for number in range(70_000))
    assert ranked("resturant", crowd, "the restaurant") == ["the restaurant"]


def test_an_exact_word_outranks_another_form_which_outranks_a_slip():
    texts = ["the painter", "the painters", "the paniter"]
    assert ranked("painter", *texts) == texts


@pytest.mark.parametrize(
    ("query", "answer", "others"),
    [
        ("¿Dónde está el paraguas?", "Paraguas roto", ["Dónde está el perro", "El gato está aquí"]),
        ("где у нас паспорт", "Паспорт в сейфе", ["Где у нас кот", "Он у нас"]),
    ],
)
def test_another_languages_function_words_do_not_outrank_the_subject(query, answer, others):
    assert ranked(query, answer, *others)[0] == answer


@pytest.mark.parametrize(
    "header", ["[2025-06-01T10:00:00Z]", "2025-06-01 10:00", "U7731XQ:", "<bob_77>", "bob@example.org:", "U7731XQ"]
)
def test_a_stamp_or_sender_before_the_query_does_not_bury_the_answer(header):
    stamped = [f"{header} note {letter}" for letter in "xyz"]
    assert ranked(f"{header} What is the alarm code?", "Alarm is by the door", *stamped)[0] == "Alarm is by the door"


def test_an_identifier_before_a_question_still_finds_its_memory():
    assert ranked("POL-358: any progress?", "POL-358 closed", "POL-359 open")[0] == "POL-358 closed"


@settings(max_examples=300)
@given(st.lists(st.text("abcXY .,-_'+#:/@\n(é猫") | st.text("a", min_size=70), min_size=1, max_size=4))
def test_splitting_a_batch_gives_each_text_the_analysers_terms(texts):
    found = split(texts)
    for number, text in enumerate(texts):
        own = found.owners == number
        bounds = zip(found.starts[own], found.ends[own], strict=True)
        batched = [found.buffer[start:end].decode() for start, end in bounds]
        # A stop word is also a name only in the middle of a sentence, which a chunk alone cannot show.
        assert sorted(term for term in batched if not term.isupper()) == sorted(
            term for chunk in text.split() for term in terms(chunk) if not term.isupper()
        )


@settings(max_examples=200)
@given(st.text(), st.text())
def test_any_text_and_query_can_be_searched(text, query):
    assert ranked(query, text) in ([], [text])


@pytest.mark.parametrize("marks", ["\u0e48\u0e38", "\u0e48\u0e38\u200d", "\uff9e\u0e38", "\ufdfa"])
def test_folding_never_multiplies_the_work(marks):
    assert len(fold("x" + marks * 1_000).strip()) <= 31


def test_identifiers_are_told_from_words_and_quantities():
    assert all(map(is_identifier, ["pol-358", "v1.2.3", "ann@example.org", "max_retries", "48213", "a1b2c3"]))
    assert not any(map(is_identifier, ["well-known", "42", "2024", "3rd", "10am", "10:30", "2.5", "2025-06-01"]))
