from base64 import urlsafe_b64encode
from datetime import timedelta, timezone
from unicodedata import normalize

import orjson
from hypothesis import given
from hypothesis import strategies as st

from ledger import Invalid
from ledger.domain.scopes import lineage, parse_scope
from ledger.domain.times import instant, stamp

OFFSETS = st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
TIMES = st.datetimes(timezones=OFFSETS).filter(lambda time: 2 <= time.year <= 9998)
KEYS = st.lists(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.text("a/é\x00", max_size=40), max_size=3
)


@given(st.text("ab/. \n\u0301\u00a0", max_size=12))
def test_a_scope_that_parses_is_normal_and_so_are_its_ancestors(text):
    try:
        path = parse_scope(text)
    except ValueError:
        return
    assert path == normalize("NFC", text)
    assert [parse_scope(ancestor) for ancestor in lineage(path)] == lineage(path)


@given(TIMES, TIMES)
def test_times_compare_as_instants(one, other):
    assert (instant(one.isoformat()) < instant(other.isoformat())) == (one < other) == (stamp(one) < stamp(other))
    assert instant(stamp(one)) == instant(one.isoformat())


@given(
    op=st.sampled_from(["record_page", "inventory_page", "claims", "grants", "log", "transcript", "batches"]), key=KEYS
)
def test_a_made_up_cursor_is_invalid_or_stays_inside_the_scope(ledger, op, key):
    ledger.remember("other", id="secret", text="x")
    cursor = urlsafe_b64encode(orjson.dumps([op, *key])).decode()
    (outcome,) = ledger.apply([{"op": op, "scope": "a", "cursor": cursor}])
    assert outcome.path == "cursor" if isinstance(outcome, Invalid) else outcome.items == []
