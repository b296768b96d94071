from urllib.parse import unquote

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ledger import Invalid
from ledger.domain.scopes import parse_scope
from ledger.domain.segments import scope_segment


@given(
    st.text(st.sampled_from("a/%. \n\x85\xa0é\u0301\u212b2F") | st.characters(codec="utf-8"), min_size=1, max_size=9)
)
@example("..")
@example("  ")
def test_any_name_becomes_one_valid_segment_that_unquote_reverses(name):
    segment = scope_segment(name)
    assert parse_scope(f"acme/{segment}").split("/") == ["acme", segment]
    assert unquote(segment) == name


@pytest.mark.parametrize("name", ["alice", "ann@example.org", "auth0|17", "Zoë Smith", "a.b", "x" * 128])
def test_an_ordinary_name_is_kept(name):
    assert scope_segment(name) == name


@pytest.mark.parametrize("name", ["", "x" * 129, "/" * 43, "\ud800"])
def test_a_name_that_cannot_fit_is_refused(name):
    with pytest.raises(Invalid):
        scope_segment(name)
