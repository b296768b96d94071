import asyncio

import pytest

from ledger.doors.langgraph import AsyncLedgerStore, LedgerStore
from ledger.doors.langgraph.items.expiry import FindExpired
from tests.http.serving import until

CACHE = ("cache", "a")


def test_a_sweep_erases_what_has_expired_and_nothing_else(ledger, clock):
    store = LedgerStore(ledger, ttl={"default_ttl": 10})
    store.put(CACHE, "default", {})
    store.put(CACHE, "longer", {}, ttl=60)
    store.put(CACHE, "never", {}, ttl=None)
    ledger.remember("cache/a", id="plain", text="From another door", layer="working")
    clock.advance(10)
    assert store.sweep_ttl() == 0
    clock.advance(1)
    assert store.sweep_ttl() == 1
    assert sorted(item.key for item in store.search(())) == ["longer", "never", "plain"]


@pytest.mark.parametrize(
    ("settings", "touch", "survives"),
    [
        ({}, lambda store: store.get(CACHE, "k"), True),
        ({}, lambda store: store.search(("cache",)), True),
        ({}, lambda store: store.put(CACHE, "k", {}, ttl=10), True),
        ({}, lambda store: store.get(CACHE, "k", refresh_ttl=False), False),
        ({}, lambda store: store.search(CACHE, filter={"no": "match"}), False),
        ({"refresh_on_read": False}, lambda store: store.get(CACHE, "k"), False),
    ],
)
def test_a_read_restarts_the_clock_unless_told_not_to(ledger, clock, settings, touch, survives):
    store = LedgerStore(ledger, ttl=settings)
    store.put(CACHE, "k", {}, ttl=10)
    clock.advance(8)
    touch(store)
    clock.advance(8)
    assert store.sweep_ttl() == (not survives)
    clock.advance(8)
    assert store.sweep_ttl() == survives


def test_frequent_reads_log_little_change_nothing_and_never_let_an_item_go_early(store, ledger, clock):
    store.put(CACHE, "k", {}, ttl=100)
    item, before = store.get(CACHE, "k"), ledger.position("/").position
    for _ in range(29):
        clock.advance(1)
        assert store.get(CACHE, "k") == item
    assert 0 < ledger.position("/").position - before <= 6
    clock.advance(100)
    assert store.sweep_ttl() == 0
    assert ledger.verify().ok


def test_omit_expired_hides_an_item_before_the_sweep(ledger, clock):
    store = LedgerStore(ledger, ttl={"omit_expired": True})
    store.put(("kept",), "old", {})
    store.put(("kept",), "k", {}, ttl=1)
    store.put(CACHE, "k", {}, ttl=1)
    clock.advance(2)
    assert store.get(CACHE, "k") is None
    assert [item.key for item in store.search((), limit=1)] == ["old"]
    assert store.list_namespaces() == [("kept",)]
    assert LedgerStore(ledger).get(CACHE, "k", refresh_ttl=False)
    assert store.sweep_ttl() == 2


def test_an_item_that_is_used_while_a_sweep_runs_stays(store, ledger, clock):
    for key in ("written", "read", "idle"):
        store.put(CACHE, key, {}, ttl=1)
    clock.advance(2)
    erasures = ledger.perform(FindExpired(scope="/")).erasures
    store.put(CACHE, "written", {}, ttl=1)
    store.get(CACHE, "read")
    assert sum(ledger.perform(erasure).deleted for erasure in erasures) == 1
    assert sorted(item.key for item in store.search(CACHE)) == ["read", "written"]


def test_a_read_only_account_reads_without_restarting_the_clock(store, ledger, clock):
    store.put(CACHE, "k", {}, ttl=10)
    ledger.grant("cache", account="auditor", role="reader", read_only=True)
    clock.advance(8)
    assert LedgerStore(ledger.as_account("auditor")).get(CACHE, "k")
    clock.advance(8)
    assert store.sweep_ttl() == 1


def test_the_sweeper_runs_until_it_is_stopped(store, clock):
    store.put(CACHE, "k", {}, ttl=1)
    running = store.start_ttl_sweeper(0.0005)
    assert store.start_ttl_sweeper() is running
    clock.advance(2)
    until(lambda: store.get(CACHE, "k", refresh_ttl=False) is None)
    assert store.stop_ttl_sweeper()
    assert running.done()


@pytest.mark.anyio
async def test_closing_a_store_stops_its_sweeper(db):
    async with AsyncLedgerStore.from_conn_string(db, ttl={"sweep_interval_minutes": 1}) as store:
        await store.aput(CACHE, "k", {}, ttl=0)
        assert await store.sweep_ttl() == 1
        running = await store.start_ttl_sweeper()
    assert await asyncio.wait_for(running, 10) is None
