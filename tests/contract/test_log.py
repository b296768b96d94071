from datetime import UTC, datetime, timedelta, timezone

import pytest

from ledger import Ledger
from tests.contract.helpers import account, admitted, get, head, ids, invalid_path, items


def test_the_log_covers_a_subtree_and_filters(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    written = bot.remember("shop/a", id="m", text="hello").position
    ledger.remember("shop-b", text="beside")
    verdict = admitted(ledger).position
    assert [e.position for e in items(ledger.log, "/", limit=3)] == list(range(1, head(ledger) + 1))
    assert {e.scope for e in items(ledger.log, "shop", limit=1)} == {"shop", "shop/a"}
    (event,) = items(ledger.log, "shop", actor="bot", types=["Memory.Written"])
    assert (event.position, event.actor, event.version, event.content["text"]) == (written, "bot", 1, "hello")
    assert [e.type for e in items(ledger.log, "shop", after=written)] == ["claim.proposed", "claim.admitted"]
    assert [e.position for e in items(ledger.log, "/", types=["claim.admitted"])] == [verdict]
    assert items(ledger.log, "shop", reverse=True, limit=2) == items(ledger.log, "shop")[::-1]
    assert invalid_path(ledger.log, "shop", types=["claim.admited"]) == "types[0]"


@pytest.mark.parametrize("counts_as_large", [1, 10_000])
def test_a_quiet_scopes_events_are_found_among_many_others(ledger, monkeypatch, counts_as_large):
    monkeypatch.setattr("ledger.log.finding._FEW_MATCHES", counts_as_large)
    wanted, messages, named = [], [], head(ledger) + 1
    for _ in range(3):
        wanted.append(ledger.remember("quiet", text="x").position)
        messages.append(ledger.append_transcript("quiet", role="user", text="x").position)
        ledger.stage("busy", records=[{"text": "x"}] * 60)
    for reverse in (False, True):
        for types, expected in [
            (["memory.written"], wanted),
            (["transcript.appended", "scope.named"], [named, *messages]),
            (None, [named, *wanted, *messages]),
        ]:
            found = items(ledger.log, "quiet", types=types, limit=1, reverse=reverse)
            assert [e.position for e in found] == sorted(expected, reverse=reverse)


def test_as_of_is_a_position_or_a_time(ledger):
    positions = [ledger.remember("shop", id="m", text=text).position for text in ("one", "two", "three")]
    times = [datetime.fromisoformat(e.time) for e in ledger.log("shop", types=["memory.written"]).items]
    elsewhere = timezone(timedelta(hours=-7))
    assert [get(ledger, "shop", "m", as_of=position).text for position in positions] == ["one", "two", "three"]
    assert [get(ledger, "shop", "m", as_of=time.astimezone(elsewhere)).text for time in times] == [
        "one",
        "two",
        "three",
    ]
    assert get(ledger, "shop", "m", as_of=times[1] - timedelta(microseconds=1)).text == "one"
    assert get(ledger, "shop", "m", as_of="2999-01-01T00:00:00Z").text == "three"
    assert (
        ids(ledger.record_page, "shop", as_of=0) == ids(ledger.record_page, "shop", as_of="1999-01-01T00:00:00Z") == []
    )
    bad = (head(ledger) + 1, -1, "yesterday", datetime(2026, 1, 1), True)
    assert {invalid_path(ledger.record_page, "shop", as_of=moment) for moment in bad} == {"as_of"}


@pytest.mark.direct
def test_event_times_never_go_backwards_even_if_the_clock_does(db):
    for day in (9, 3):
        with Ledger.open(db, clock=lambda day=day: datetime(2026, 5, day, tzinfo=UTC)) as ledger:
            ledger.remember("shop", text="x")
            times = [event.time for event in ledger.log("/").items]
    assert times == ["2026-05-09T00:00:00.000000Z"] * 2 + ["2026-05-09T00:00:00.000001Z"]
