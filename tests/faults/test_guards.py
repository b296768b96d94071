"""The guards whose races are too narrow for a scenario to hit by chance."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from ledger import Ledger, Unavailable
from ledger.log import forking


def test_a_scrub_starts_no_checkpoint_while_another_handle_writes(sqlite_db):
    with Ledger.open(sqlite_db) as writer, Ledger.open(sqlite_db) as other, ThreadPoolExecutor() as pool:
        writer.remember("shop", text="x")
        database = writer.engine.database
        before = database.path.stat().st_size
        with database.writing():
            scrub = pool.submit(other.engine.database.scrub, [], 0)
            assert not wait([scrub], 0.2).done
            assert database.path.stat().st_size == before
        assert scrub.result()
        assert database.path.stat().st_size > before


def test_a_failed_write_frees_the_log_for_other_handles(sqlite_db):
    with Ledger.open(sqlite_db) as one, Ledger.open(sqlite_db) as other:
        with pytest.raises(ZeroDivisionError), one.engine.database.writing():
            raise ZeroDivisionError
        assert other.remember("shop", text="x").revision == 1


def test_a_read_without_locks_is_refused_if_the_file_changes_under_it(sqlite_db, monkeypatch):
    Ledger.open(sqlite_db).close()
    monkeypatch.setattr("ledger.log.sqlite_files.is_writable", lambda path: False)
    with (
        Ledger.open(sqlite_db, create=False) as reader,
        pytest.raises(Unavailable, match="changed while"),
        reader.engine.database.reading(),
        closing(sqlite3.connect(sqlite_db)) as outsider,
    ):
        outsider.execute("CREATE TABLE other (value)")


def test_a_fork_waits_for_a_call_lets_it_nest_and_holds_back_new_ones():
    gate = forking.ForkGate()
    call, shut, forked = gate.enter("ledger"), threading.Event(), threading.Event()

    def fork():
        in_use = gate.shut()
        shut.set()
        forked.wait(10)
        gate.open(in_child=False)
        return in_use

    with ThreadPoolExecutor() as pool:
        forking_thread = pool.submit(fork)
        assert not shut.wait(0.1)
        gate.leave(gate.enter("ledger"))
        late = pool.submit(gate.enter, "ledger")
        gate.leave(call)
        assert shut.wait(10)
        assert not wait([late], 0.05).done
        forked.set()
        assert forking_thread.result() == set()
        assert late.result()


def test_a_fork_gives_up_on_a_long_call_and_names_what_it_uses(monkeypatch):
    monkeypatch.setattr(forking, "PATIENCE_SECONDS", 0.01)
    gate = forking.ForkGate()
    with ThreadPoolExecutor() as pool:
        pool.submit(gate.enter, "ledger").result()
    assert gate.shut() == {"ledger"}
