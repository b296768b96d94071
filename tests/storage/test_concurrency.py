import asyncio
import gc
import multiprocessing
import os
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from ledger import AsyncLedger, Conflict, Ledger
from ledger.engine import engine, pacing, writer
from ledger.operations.memories import Remember
from tests.contract.helpers import head, items


def in_processes(count, work, *arguments):
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork")) as pool:
        return [run.result() for run in [pool.submit(work, *arguments) for _ in range(count)]]


def create_and_write(db):
    with Ledger.open(db) as ledger:
        return [ledger.remember("shop", text=f"fact {n}", idempotency_key=f"k{n}").model_dump() for n in range(20)]


def test_processes_that_create_one_ledger_and_race_on_keys_store_each_write_once(db):
    results = [result for run in in_processes(4, create_and_write, db) for result in run]
    assert sum(not result["replayed"] for result in results) == len({result["id"] for result in results}) == 20
    with Ledger.open(db) as ledger:
        assert [event.position for event in items(ledger.log, "/")] == list(range(1, 22))
        assert ledger.verify().ok


def decide_all(db):
    with Ledger.open(db) as ledger:
        return [ledger.decide_draft_procedure("shop", id=f"p{n}", status="approved").applied for n in range(20)]


def test_of_two_processes_that_race_to_decide_a_draft_exactly_one_is_applied(ledger, db):
    ledger.apply(
        {"op": "remember", "scope": "shop", "id": f"p{n}", "text": "x", "layer": "procedural"} for n in range(20)
    )
    assert [sum(applied) for applied in zip(*in_processes(2, decide_all, db), strict=True)] == [1] * 20


def test_one_handle_sees_at_once_what_another_changed(ledger, db):
    ledger.grant("shop", account="bot", role="writer")
    ledger.as_account("bot").remember("shop", text="x", since=0)
    with Ledger.open(db) as other:
        other.revoke("shop", account="bot")
        other.forget("shop")
    write = {"op": "remember", "scope": "shop", "text": "x"}
    outcomes = ledger.apply([write | {"as": "bot"}, write | {"since": 0}, write], keep_going=True)
    assert [getattr(outcome, "code", None) for outcome in outcomes] == ["forbidden", "forgotten", None]
    assert ledger.log("shop").items[-1].scope == "shop"


@pytest.mark.parametrize("keep_going", [False, True])
def test_a_slow_batch_lets_others_write_between_its_commits(ledger, db, monkeypatch, keep_going):
    monkeypatch.setattr(pacing.Pace, "begin", lambda pace: 0)
    writes = [{"op": "remember", "scope": "shop", "id": id, "text": "x", "expected_revision": 0} for id in "abac"]
    with Ledger.open(db) as other:
        meanwhile = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: other.remember("other", id="m", text="x"))
        monkeypatch.setattr(writer, "time", meanwhile)
        outcomes = ledger.apply(writes, keep_going=keep_going)
    expected = [2, 5, "conflict", 8]
    assert [getattr(each, "code", None) or each.position for each in outcomes] == expected[: 3 + keep_going]


def test_threads_on_one_handle_lose_no_update(ledger):
    ledger.remember("shop", id="count", text="0")

    def increment(_):
        while True:
            seen = ledger.get_record("shop", id="count").record
            try:
                return ledger.remember(
                    "shop", id="count", text=str(int(seen.text) + 1), expected_revision=seen.revision
                )
            except Conflict:
                continue

    with ThreadPoolExecutor(6) as pool:
        assert sorted(result.revision for result in pool.map(increment, range(60))) == list(range(2, 62))
    assert ledger.get_record("shop", id="count").record.text == "60"


def test_first_calls_that_overlap_do_not_take_the_ledger_for_a_restored_one(ledger, monkeypatch):
    written, setting = ledger.remember("shop", text="x").position, engine.setting

    def overtaken(*arguments):
        monkeypatch.setattr(engine, "setting", setting)
        ledger.position("shop")
        return setting(*arguments)

    monkeypatch.setattr(engine, "setting", overtaken)
    assert (ledger.position("shop").position, engine.setting) == (written, setting)


def test_a_fault_in_one_write_does_not_take_down_those_that_share_its_commit(ledger, monkeypatch):
    answer = Remember.answer
    monkeypatch.setattr(Remember, "answer", lambda self, *rest: 1 / 0 if self.text == "bad" else answer(self, *rest))
    texts = ["first", "good", "bad", "also good"]
    with ThreadPoolExecutor(4) as pool:
        with ledger.engine.database.writing():
            runs = [pool.submit(ledger.remember, "shop", id=text, text=text) for text in texts]
            while len(ledger.engine.writer.queue.waiting) < 3 and not any(run.done() for run in runs):
                threading.Event().wait(0.01)
        assert [type(run.exception()) for run in runs] == [type(None), type(None), ZeroDivisionError, type(None)]
    assert ([m.id for m in ledger.records("shop")], head(ledger)) == (["also good", "first", "good"], 4)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_handle_works_on_both_sides_of_a_fork(ledger):
    ledger.remember("shop", id="before", text="x")
    if (child := os.fork()) == 0:
        try:
            ledger.remember("shop", id="child", text="x")
            ledger.close()
        finally:
            os._exit(0)
    ledger.remember("shop", id="parent", text="x")
    os.waitpid(child, 0)
    assert [m.id for m in ledger.records("shop")] == ["before", "child", "parent"]


def test_the_async_ledger_has_the_same_methods_and_never_blocks_the_loop(db):
    async def main():
        async with AsyncLedger.open(db) as ledger:
            await ledger.grant("shop", account="bot", role="writer")
            bot = ledger.as_account("bot")
            with ledger.blocking.engine.database.writing():
                writes = asyncio.gather(*(bot.remember("shop", id=f"m{n:02}", text="x") for n in range(40)))
                await asyncio.sleep(0.05)
                assert not writes.done()
            assert len({result.position for result in await writes}) == 40
            return [memory.id async for memory in bot.records("shop", limit=2)]

    assert asyncio.run(main()) == ["m00", "m01"]
    assert {name for name in dir(Ledger) if name[0] != "_"} - set(dir(AsyncLedger)) == {"engine", "perform"}


def test_an_async_turn_publishes_on_success_and_leaves_nothing_when_cancelled(db):
    async def main():
        ledger = await AsyncLedger.open(db)
        staged = asyncio.Event()

        async def turn(id, linger):
            async with ledger.turn("shop") as current:
                await current.remember(id=id, text="x")
                staged.set()
                await asyncio.sleep(linger)

        doomed = asyncio.create_task(turn("cancelled", 60))
        await staged.wait()
        await turn("kept", 0)
        doomed.cancel()
        await asyncio.wait([doomed])
        found = [memory.id async for memory in ledger.records("shop")], (await ledger.batches("shop")).items
        await ledger.close()
        return found

    assert asyncio.run(main()) == (["kept"], [])


def test_holds_work_for_less_where_commits_are_slow_and_recover_after(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda: clock.now))
    pace = pacing.Pace()

    def hold(commit_per_second_of_work):
        began = clock.now
        clock.now += (pace.begin() - began) * (1 + commit_per_second_of_work)
        pace.end()
        return clock.now - began

    assert [hold(9) for _ in range(3)] == pytest.approx([share * pacing.HOLD_SECONDS for share in (5, 1.5, 1.5)])
    assert [hold(0) for _ in range(10)][-1] == pytest.approx(pacing.HOLD_SECONDS)


@pytest.mark.parametrize("threshold", [(0, 10, 10), (123, 4, 5), (10**6, 10, 10)])
def test_the_garbage_collector_is_left_as_the_host_had_it(ledger, threshold):
    usual = gc.get_threshold()
    gc.set_threshold(*threshold)
    try:
        expected = gc.get_threshold()
        ledger.apply([{"op": "remember", "scope": "shop", "text": "x"}] * 5)
        ledger.rebuild()
        assert gc.isenabled() and gc.get_threshold() == expected
    finally:
        gc.set_threshold(*usual)
