"""What a sweep erases, and when."""

import pytest

from tests.contract.helpers import PAST, account, admitted, code, head, ids, items, note, statuses

pytestmark = pytest.mark.direct


def due(ledger, scope="shop"):
    return ledger.sweep(scope, dry_run=True).memories


def assert_due_in(ledger, clock, days):
    clock.advance(days=days, seconds=-1)
    assert due(ledger) == 0
    clock.advance(seconds=2)
    assert due(ledger) == 1


def test_a_retired_memory_is_kept_for_thirty_days(timed, clock):
    note(timed, "m")
    clock.advance(days=100)
    timed.retire("shop", id="m")
    assert_due_in(timed, clock, 30)


def test_an_expired_memory_is_kept_for_thirty_days_from_its_expiry(timed, clock):
    note(timed, "m", expires_at=clock.after(days=5))
    assert_due_in(timed, clock, 35)


def test_a_layer_is_kept_from_the_current_revision(timed, clock):
    timed.set_policy("shop", keep_days={"working": 3})
    note(timed, "m", layer="working")
    clock.advance(days=2)
    timed.amend("shop", id="m", salience=1)
    assert_due_in(timed, clock, 3)


def test_a_sweep_takes_what_is_due_here_and_below_and_never_a_claim(timed, clock):
    timed.set_policy("/", keep_days={"semantic": 1, "transcript": 1})
    admitted(timed)
    for scope in ("shop", "shop/a", "shop-b"):
        note(timed, "old", scope=scope)
        timed.append_transcript(scope, role="user", text="old")
    note(timed, "episode", layer="episodic")
    clock.advance(days=2)
    timed.append_transcript("shop", role="user", text="new")
    for dry_run in (True, False):
        swept = timed.sweep("shop", dry_run=dry_run)
        assert (swept.memories, swept.messages) == (2, 2)
    assert ids(timed.inventory_page, "/", subtree=True) == ["episode", "sys:a", "old"]
    assert [each.text for each in items(timed.transcript, "shop")] == ["new"]
    assert timed.verify().ok


def test_a_sweep_that_finds_nothing_due_logs_nothing(timed, clock):
    note(timed, "old")
    before = note(timed, "new", supersedes=["old"]).position
    clock.advance(days=400)
    assert (timed.sweep("/").position, head(timed)) == (before, before)


def test_a_sweep_keeps_descendants_as_they_were_and_fences_the_id(timed, clock):
    for id in ("expires", "retired"):
        note(timed, id, expires_at=clock.after(days=1) if id == "expires" else None)
        note(timed, f"of-{id}", id)
    began = timed.retire("shop", id="retired").position
    clock.advance(days=32)
    assert timed.sweep("shop").memories == 2
    assert statuses(timed, "of-expires", "of-retired") == ["published", "stale"]
    assert code(note, timed, "expires", since=began) == "forgotten"


def test_a_sweep_passes_over_a_hold_until_it_is_lifted(timed):
    for scope in ("shop/held", "shop/free"):
        note(timed, "m", scope=scope, expires_at=PAST)
    timed.set_policy("shop/held", hold=True)
    assert timed.sweep("shop").memories == 1
    timed.set_policy("shop/held")
    assert timed.sweep("shop").memories == 1


WAYS_TO_MAKE_DUE = {
    "mark": lambda bot: bot.retire("shop", id="m"),
    "expiry": lambda bot: bot.amend("shop", id="m", expires_at=PAST),
    "layer": lambda bot: bot.amend("shop", id="m", layer="working"),
    "layer, then another write": lambda bot: [note(bot, "m", layer="working") for _ in range(2)],
    "staged layer": lambda bot: [
        bot.stage("shop", records=[{"id": "m", "text": "x", "layer": "working"}]),
        bot.publish("shop"),
    ],
}


@pytest.mark.parametrize("way", WAYS_TO_MAKE_DUE)
def test_what_a_writer_makes_due_waits_thirty_days_unless_it_is_the_writers_own(timed, clock, way):
    bot = account(timed, "bot", "writer", "shop")
    timed.set_policy("shop", keep_days={"retired": 0, "expired": 0, "working": 0})
    note(bot, "m")
    WAYS_TO_MAKE_DUE[way](bot)
    clock.advance(seconds=1)
    assert timed.sweep("shop").memories == 1
    note(timed, "m")
    WAYS_TO_MAKE_DUE[way](bot)
    assert_due_in(timed, clock, 30)


def test_a_reinstated_memory_is_no_longer_due(timed, clock):
    note(timed, "m")
    timed.retire("shop", id="m")
    clock.advance(days=29)
    timed.reinstate("shop", id="m", ground="still true")
    clock.advance(days=2)
    assert due(timed) == 0


def test_a_memory_that_an_erasure_returns_to_a_retired_revision_is_retired_from_then(timed, clock):
    note(timed, "source")
    note(timed, "m")
    timed.retire("shop", id="m")
    note(timed, "m", "source", text="rewritten")
    clock.advance(days=100)
    timed.delete_record("shop", id="source", derived="erase")
    assert statuses(timed, "m") == ["retired"]
    assert_due_in(timed, clock, 30)


@pytest.mark.parametrize("hide", [lambda bot: note(bot, "m", text="rewritten"), lambda bot: bot.retire("shop", id="m")])
def test_a_memory_that_a_revert_makes_expired_is_expired_from_then(timed, clock, hide):
    note(timed, "m", expires_at=PAST)
    hide(account(timed, "bot", "writer", "shop"))
    timed.revert("shop", actor="bot", ground="poisoned")
    assert statuses(timed, "m") == ["expired"]
    assert_due_in(timed, clock, 30)


def test_a_revert_that_leaves_a_memory_expired_does_not_delay_its_sweep(timed):
    note(timed, "m", expires_at=PAST)
    account(timed, "bot", "writer", "shop").amend("shop", id="m", text="rewritten")
    timed.revert("shop", actor="bot", ground="poisoned")
    assert due(timed) == 1


@pytest.mark.parametrize("way", ["expiry", "layer"])
@pytest.mark.parametrize("redacted", [1, 2], ids=["the revision before", "the writer's revision"])
def test_a_redaction_does_not_shorten_the_wait_for_what_a_writer_made_due(timed, clock, way, redacted):
    bot = account(timed, "bot", "writer", "shop")
    timed.set_policy("shop", keep_days={"expired": 0, "working": 0})
    due_at_once = {"expires_at": PAST} if way == "expiry" else {"layer": "working"}
    writes = [note(timed, "m", text=text) for text in ("first", "second")]
    writes += [note(bot, "m", text=text, **due_at_once) for text in ("third", "fourth")]
    timed.redact("shop", position=writes[redacted].position, ground="a secret")
    assert_due_in(timed, clock, 30)


def test_a_retirement_counts_again_once_its_revert_is_undone(timed, clock):
    timed.set_policy("shop", keep_days={"retired": 0})
    note(timed, "m")
    timed.retire("shop", id="m", run="tidy")
    account(timed, "bot", "writer", "shop").retire("shop", id="m")
    reverted = timed.revert("shop", runs=["tidy"], ground="a slip")
    clock.advance(seconds=1)
    assert due(timed) == 0
    timed.revert("shop", undo=reverted.position, ground="no slip")
    assert due(timed) == 1


def test_a_sweep_withholds_the_descendants_that_its_caller_could_not_delete(timed, clock):
    timed.set_policy("shop/a", keep_days={"working": 1})
    note(timed, "source", scope="shop/a", layer="working")
    note(timed, "inside", "source", scope="shop/a")
    note(timed, "above", "shop/a#source")
    clock.advance(days=2)
    assert account(timed, "ann", "admin", "shop/a").sweep("shop/a").memories == 1
    assert statuses(timed, "inside", scope="shop/a") + statuses(timed, "above") == ["published", "stale"]
