"""Sharing a bounded number of connections."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import pytest

from ledger import Ledger, Unavailable
from ledger.log import database, pool
from scripts.scratch_postgres import run_sql


@pytest.fixture
def limit():
    yield pool.limit_connections
    pool.limit_connections(pool.MAX_CONNECTIONS)


def limited_url(cluster, connections):
    """A database whose owner the server refuses more connections than this."""
    url = cluster.new_database_url()
    run_sql(cluster.url, f"ALTER DATABASE {url.rpartition('/')[2]} CONNECTION LIMIT {connections}")
    return url


def hold_at_once(ledgers, threads):
    """Has many threads hold a snapshot for a moment, and returns what each read."""
    start = threading.Barrier(threads)

    def read(number):
        start.wait()
        with ledgers[number % len(ledgers)].engine.database.reading() as sql:
            time.sleep(0.01)
            return sql.row("SELECT current_schema()::text, pg_backend_pid()")

    with ThreadPoolExecutor(threads) as executor:
        return list(executor.map(read, range(threads)))


def test_150_threads_on_one_handle_queue_for_a_few_connections(postgres_db, limit):
    limit(4)
    with Ledger.open(postgres_db) as ledger:
        assert len({process for _, process in hold_at_once([ledger], 150)}) <= 4


def test_more_ledgers_than_connections_share_them_and_each_reads_its_own(postgres_cluster, limit):
    limit(2)
    url = postgres_cluster.new_database_url()
    with ExitStack() as stack:
        ledgers = [stack.enter_context(Ledger.open(f"{url}?options=-csearch_path%3Dt{n}")) for n in range(5)]
        for turn in range(4):
            for number, ledger in enumerate(ledgers):
                assert ledger.remember("acme", id="m", text=f"of {number}").revision == turn + 1
                assert ledger.get_record("acme", id="m").record.text == f"of {number}"
        schemas, processes = zip(*hold_at_once(ledgers, 20), strict=True)
    assert list(schemas) == [f"t{n % 5}" for n in range(20)] and len(set(processes)) <= 2


def test_calls_wait_when_the_server_itself_has_no_connection_left(postgres_cluster):
    with Ledger.open(limited_url(postgres_cluster, 2)) as ledger:
        assert len(hold_at_once([ledger], 12)) == 12


def test_a_call_inside_a_call_does_not_wait_for_itself(postgres_db, limit):
    limit(1)
    with Ledger.open(postgres_db) as ledger, ledger.engine.database.reading():
        assert ledger.remember("acme", text="x").revision == 1


def test_a_call_that_gets_no_connection_is_unavailable_and_leaves_the_queue(postgres_db, limit, monkeypatch):
    limit(1)
    with Ledger.open(postgres_db) as ledger, ThreadPoolExecutor() as executor:
        with ledger.engine.database.reading():
            patient = executor.submit(ledger.record_page, "acme")
            assert not wait([patient], 0.2).done
            monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
            with pytest.raises(Unavailable, match="all 1 connections"):
                executor.submit(ledger.record_page, "acme").result()
        monkeypatch.undo()
        assert patient.result().items == executor.submit(ledger.record_page, "acme").result().items == []


def test_a_write_that_may_not_wait_is_refused_while_any_handle_writes(db, ledger):
    database = ledger.engine.database
    with Ledger.open(db) as other:
        for holder in (other, ledger):
            with holder.engine.database.writing(), pytest.raises(Unavailable), database.writing(wait=False):
                pass
    with database.reading(), database.writing(wait=False) as sql:
        sql.insert("ledger_meta", [("note", "kept")])
    assert ledger.query("SELECT value FROM ledger_meta WHERE name = 'note'") == [("kept",)]
