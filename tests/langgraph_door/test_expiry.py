import asyncio

import pytest
from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore

from ledger.doors.langgraph import AsyncLedgerStore, LedgerStore
from ledger.doors.langgraph.items.expiry import EraseExpired, FindExpired
from ledger.maintenance.importing.langgraph_items import PutItem, item_fields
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


def test_an_expired_item_is_hidden_on_every_door_before_the_sweep(ledger, remote, clock):
    store = LedgerStore(remote)
    store.put(("kept",), "old", {})
    store.put(("kept",), "k", {}, ttl=1)
    store.batch([PutOp(CACHE, str(n), {}, ttl=1) for n in range(300)])
    clock.advance(2)
    assert store.get(("kept",), "k") is None
    assert [item.key for item in store.search((), limit=1)] == ["old"]
    assert store.list_namespaces() == [("kept",)]
    assert ledger.get_record("kept", id="k").record.status == "expired"
    assert store.sweep_ttl() == 301


def test_a_refresh_keeps_an_items_place_time_vectors_and_author(ledger, clock):
    index = {"dims": 2, "embed": lambda texts: [[1, 0] for _ in texts]}
    for account, role in (("writer", "writer"), ("reader", "reader")):
        ledger.grant("cache", account=account, role=role)
    writer, reader = (LedgerStore(ledger.as_account(name), index=index) for name in ("writer", "reader"))
    for key in "abc":
        writer.put(CACHE, key, {}, ttl=10)
    before = writer.search(CACHE)
    clock.advance(8)
    for key in "ba":
        reader.get(CACHE, key)
    assert ledger.get_record("cache/a", id="a").record.revision == 2
    assert [writer.search(CACHE, limit=1, offset=n, refresh_ttl=False)[0] for n in range(3)] == before
    clock.advance(8)
    assert sorted(item.key for item in reader.search(CACHE, query="any")) == ["a", "b"]
    writer.delete(CACHE, "a")
    assert ledger.verify().ok


def test_an_item_that_is_put_again_while_a_sweep_runs_stays(store, ledger, clock):
    for key in ("written", "idle"):
        store.put(CACHE, key, {}, ttl=1)
    clock.advance(2)
    found = ledger.perform(FindExpired(scope="/")).items
    store.put(CACHE, "written", {}, ttl=1)
    assert sum(ledger.perform(EraseExpired(scope=scope, id=id)).deleted for scope, id in found) == 1
    assert [item.key for item in store.search(CACHE)] == ["written"]


def test_items_as_format_1_stored_them_go_on_expiring(store, ledger, clock):
    class Format1Put(PutItem):
        def content(self, call):
            return {name: value for name, value in super().content(call).items() if name != "expires_at"}

    for key in ("idle", "receipted", "read"):
        ledger.perform(Format1Put.parse(item_fields("/", CACHE, key, {"name": key}, 10)))
    clock.advance(8)
    ledger.recall("cache/a", query="receipted", receipt=True, limit=1)
    store.get(CACHE, "read")
    clock.advance(8)
    assert [item.key for item in store.search(CACHE, refresh_ttl=False)] == ["read", "receipted"]
    assert store.sweep_ttl() == 1
    clock.advance(8)
    assert store.sweep_ttl() == 2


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


@pytest.mark.parametrize(("ttl", "moves"), [(None, False), ({"refresh_on_read": True}, True)])
def test_sqlite_store_differs_as_the_manual_says(ttl, moves):
    with SqliteStore.from_conn_string(":memory:", ttl=ttl) as theirs:
        theirs.setup()
        theirs.put(CACHE, "k", {"tags": ["x"]}, ttl=10)
        theirs.conn.execute("UPDATE store SET expires_at = '2001-01-01 00:00:00'")
        assert theirs.get(CACHE, "k")
        assert theirs.sweep_ttl() == (not moves)
        theirs.put(CACHE, "k", {"tags": ["x"]})
        assert theirs.search(CACHE, filter={"absent": {"$ne": 1}}) == theirs.search(CACHE, filter={"tags": "x"}) == []


def test_a_refresh_does_not_save_an_item_from_a_revert(store, ledger, clock):
    LedgerStore(ledger.run("poisoned")).put(CACHE, "k", {}, ttl=10)
    clock.advance(8)
    assert LedgerStore(ledger.run("reader")).get(CACHE, "k")
    assert ledger.revert("cache", runs=["reader"], ground="Test").changes == []
    ledger.revert("cache", runs=["poisoned"], ground="Injected")
    assert store.get(CACHE, "k") is None


def test_the_ledgers_own_sweep_erases_expired_items_and_a_hold_stops_both_sweeps(store, ledger, clock):
    for namespace in (CACHE, ("held",)):
        store.put(namespace, "k", {}, ttl=1)
        ledger.set_policy(namespace[0], keep_days={"expired": 0}, hold=namespace != CACHE)
    clock.advance(2)
    assert (ledger.sweep("/").memories, store.sweep_ttl()) == (1, 0)
    assert ledger.get_record("held", id="k").record.status == "expired"
