import random
import sqlite3
import time
from contextlib import closing

import pytest

from ledger import Ledger
from ledger.engine.erasure import scrub
from tests.contract.helpers import file_bytes
from tests.contract.test_erasure import fill


@pytest.fixture
def large(monkeypatch):
    """Any ledger counts as too large to scrub before answering."""
    monkeypatch.setattr(scrub, "SCRUB_AT_ONCE_BYTES", 0)


def test_a_complete_forget_leaves_no_byte_of_any_kind_of_data(sqlite_db):
    with Ledger.open(sqlite_db) as ledger:
        fill(ledger, "shop/canary")
        assert b"canary" in file_bytes(sqlite_db)
        assert ledger.forget("shop/canary").complete
        assert b"canary" not in file_bytes(sqlite_db)


def test_erased_bytes_leave_pages_that_tenants_shared(sqlite_db):
    chance = random.Random(7)
    with Ledger.open(sqlite_db) as ledger:
        for gone in range(12):
            tenants = [gone, *chance.choices(range(gone, 15), k=400)]
            ledger.apply(
                {
                    "op": "remember",
                    "scope": f"t{n}",
                    "id": f"{chance.random()}qz{n}qz",
                    "text": f"qz{n}qz " * chance.randint(1, 50),
                }
                for n in tenants
            )
            assert ledger.forget(f"t{gone}").complete
            stored = file_bytes(sqlite_db)
            assert (f"qz{gone}qz".encode() in stored, b"qz14qz" in stored) == (False, True)


def test_a_long_reader_makes_an_erasure_incomplete_until_a_later_scrub(sqlite_db, monkeypatch):
    monkeypatch.setattr(scrub.Scrubber.scrub, "__defaults__", (0.05,))
    with Ledger.open(sqlite_db) as ledger, closing(sqlite3.connect(sqlite_db, isolation_level=None)) as reader:
        ledger.remember("shop", id="m", text="canary")
        reader.execute("BEGIN").execute("SELECT count(*) FROM content").fetchall()
        assert not ledger.delete_record("shop", id="m").complete
        assert ledger.record_page("shop").items == []
        reader.execute("COMMIT")
        assert ledger.delete_record("shop", id="m").complete
        assert b"canary" not in file_bytes(sqlite_db)


@pytest.mark.parametrize("how", ["on request", "on close"])
def test_a_large_ledgers_erasures_share_one_later_scrub(sqlite_db, large, how):
    with Ledger.open(sqlite_db, create=True) as ledger, Ledger.open(sqlite_db, create=False) as bystander:
        ledger.remember("shop", id="m", text="canary")
        ledger.stage("shop", records=[{"text": "canary"}])
        ledger.discard("shop")
        assert not ledger.delete_record("shop", id="m").complete
        assert len(bystander.engine.scrubber.pending()) == 2
        ledger.scrub() if how == "on request" else ledger.close()
        assert bystander.engine.scrubber.pending() == []
        assert b"canary" not in file_bytes(sqlite_db)


def test_a_pending_scrub_runs_by_itself(sqlite_db, large, monkeypatch):
    monkeypatch.setattr(scrub, "SCRUB_EVERY_SECONDS", 0.05)
    with Ledger.open(sqlite_db) as ledger:
        ledger.remember("shop", text="canary")
        ledger.forget("shop")
        deadline = time.monotonic() + 30
        while ledger.engine.scrubber.pending() and time.monotonic() < deadline:
            time.sleep(0.02)
        assert b"canary" not in file_bytes(sqlite_db)
