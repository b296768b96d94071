"""Reading what people type, and showing texts, names and refusals."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import Invalid
from ledger.doors.console.addresses import read_moment
from ledger.doors.console.differences import folded, marked_words
from ledger.doors.console.legibility import distinct
from ledger.doors.console.messages import plain
from ledger.operations.catalogue import named


@pytest.mark.parametrize(
    ("typed", "moment"),
    [
        (" #1,204 ", 1204),
        ("2026-03-01", "2026-03-01T23:59:59.999999Z"),
        ("2026-03-01 08:00", "2026-03-01T08:00:00.999999Z"),
        ("2026-03-01T08:00:05.25", "2026-03-01T08:00:05.25Z"),
        ("2026-03-01 08:00:05 -02:00", "2026-03-01T08:00:05.999999-02:00"),
        ("2026-03-01T08:00:00 01:00", "2026-03-01T08:00:00.999999+01:00"),
    ],
)
def test_a_moment_is_read_as_people_type_it(typed, moment):
    assert read_moment(typed) == moment


@given(*[st.lists(st.sampled_from([*"ab \n.<漢字é", "word " * 60, "\n" * 9])).map("".join)] * 2)
def test_marked_words_spell_both_texts_even_when_folded(before, after):
    stretches = folded(marked_words(before, after))
    assert "".join(text for change, text in stretches if change != "added") == before
    assert "".join(text for change, text in stretches if change != "removed") == after


def test_scattered_changes_in_a_long_text_are_marked_alone():
    filler = " ".join(f"word{number % 50}" for number in range(3_000))
    stretches = marked_words(f"Do {filler} five {filler} end", f"Do not {filler} ten {filler} at the end")
    changes = [each for each in stretches if each.change != "same"]
    assert changes == [("added", "not "), ("removed", "five"), ("added", "ten"), ("added", "at the ")]


def test_a_wholesale_rewrite_is_marked_as_one_change():
    stretches = marked_words(f"Begin {'a b ' * 3_000}end", f"Begin {'a c ' * 3_000}end")
    assert [each.change for each in stretches] == ["same", "removed", "added", "same"]


def test_names_that_look_alike_are_shown_differently():
    long = "s" * 300
    names = ["a b", "a  b", "a\u00a0b", "ab", "a\u200db", "shop", "sh\u043ep", f"{long}1{long}", f"{long}2{long}"]
    shown = [distinct(name) for name in names]
    assert shown[:7] == ["a b", "a␣␣b", "a‹U+00A0›b", "ab", "a‹U+200D›b", "shop", "sh\u043e‹U+043E›p"]
    assert shown[7] != shown[8] and len(shown[7]) < 220
    assert distinct("магазин/café/東京") == "магазин/café/東京"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"evidence_refs": [{"kind": "url", "ref": "r", "digest": " "}]}, "Digest cannot be blank."),
        ({"ground": "é" * 2001}, "Ground has more than 2,000 characters."),
    ],
)
def test_a_refusal_names_the_forms_field_in_plain_words(fields, message):
    with pytest.raises(Invalid) as refused:
        named("challenge").parse({"scope": "acme", "id": "sys:a", "ground": "No"} | fields)
    assert plain(refused.value) == message
