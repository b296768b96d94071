"""An open ledger sweeps by itself, and once only where several share it."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from ledger import Ledger
from ledger.maintenance import sweeping
from ledger.operations.retention import sweep
from tests.contract.helpers import ids
from tests.http.serving import until

START = datetime(2031, 1, 1, tzinfo=UTC)


def opened(db, hours, **how):
    return Ledger.open(db, clock=lambda: START + timedelta(hours=hours), **how)


@pytest.fixture
def due(db):
    with opened(db, 0) as ledger:
        ledger.set_policy("shop", keep_days={"working": 0})
        ledger.remember("shop", id="scratch", text="A note", layer="working")
    return db


@pytest.fixture
def sweeps(monkeypatch):
    planned, plan = [], sweep.Sweep.plan
    monkeypatch.setattr(sweep.Sweep, "plan", lambda self, call: planned.append(call) or plan(self, call))
    return planned


@pytest.mark.parametrize(
    ("hours", "how", "left"),
    [
        (23, {}, ["scratch"]),
        (25, {}, []),
        (25, {"create": False}, ["scratch"]),
        (25, {"auto_sweep": False}, ["scratch"]),
    ],
)
def test_a_new_process_that_writes_sweeps_if_the_last_sweep_is_a_day_old(due, hours, how, left):
    opened(due, hours, **how).close()
    with opened(due, hours, auto_sweep=False) as ledger:
        assert ids(ledger.inventory_page, "shop") == left


def test_a_new_process_that_stays_open_catches_up_soon(due, monkeypatch):
    monkeypatch.setattr(sweeping, "CATCH_UP_AFTER_SECONDS", 0.01)
    with opened(due, 25) as ledger:
        until(lambda: not ids(ledger.inventory_page, "shop"))


def test_a_process_that_opens_the_ledger_to_place_a_hold_does_not_sweep_first(due):
    with opened(due, 25) as ledger:
        ledger.set_policy("shop", keep_days={"working": 0}, hold=True)
    with opened(due, 25) as ledger:
        assert ids(ledger.inventory_page, "shop") == ["scratch"]


def test_of_several_open_handles_one_does_each_hours_sweep(due, sweeps, monkeypatch):
    monkeypatch.setattr(sweeping, "SWEEP_EVERY_SECONDS", 0.01)
    monkeypatch.setattr(sweeping, "CATCH_UP_AFTER_SECONDS", 0)
    turns, take_turn = [], sweeping.sweep_unless_done_within
    monkeypatch.setattr(sweeping, "sweep_unless_done_within", lambda *given: turns.append(take_turn(*given)))
    with opened(due, 2) as first, opened(due, 2), opened(due, 2):
        until(lambda: len(turns) > 20 and not ids(first.inventory_page, "shop"))
    assert len(sweeps) == 1


def test_a_sweep_of_many_is_many_writes_with_one_total(db, monkeypatch):
    monkeypatch.setattr(sweep, "_MEMORIES_PER_STEP", 2)
    with opened(db, 0) as ledger:
        ledger.set_policy("shop", keep_days={"working": 0, "transcript": 0})
        ledger.set_policy("shop/held", hold=True)
        for scope in ("shop/a", "shop/b", "shop/held"):
            ledger.apply([{"op": "remember", "scope": scope, "text": "A note", "layer": "working"}] * 3)
            ledger.append_transcript(scope, role="user", text="Hello")
    with opened(db, 1) as ledger:
        results = [ledger.sweep("shop", dry_run=True), ledger.sweep("shop"), ledger.sweep("shop")]
        assert [(each.memories, each.messages, each.held) for each in results] == [(6, 2, 4), (6, 2, 4), (0, 0, 4)]
        assert (results[1].complete, results[2].position) == (True, results[1].position)


def test_a_program_that_never_closes_its_ledger_catches_up_as_it_ends(due):
    later = f"datetime.fromisoformat('{START + timedelta(hours=25)}')"
    program = f"from datetime import datetime; import ledger; ledger.Ledger.open({due!r}, clock=lambda: {later})"
    assert not subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr
    with opened(due, 25, auto_sweep=False) as ledger:
        assert ids(ledger.inventory_page, "shop") == []
