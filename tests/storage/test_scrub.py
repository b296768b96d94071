"""`complete` is true to the bytes, on both databases. PostgreSQL's role is no superuser."""

import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from ledger import ERASURES, Ledger, Projection, Table, on
from ledger.engine.erasure import scrub
from scripts.fault_scenarios.harness import Site
from tests.contract.test_erasure import fill


@pytest.fixture(params=["sqlite", "postgres"])
def site(request, tmp_path):
    return Site(tmp_path, request.getfixturevalue("postgres_cluster") if request.param == "postgres" else None)


@pytest.fixture
def db(site):
    return site.new_database()


@pytest.fixture
def large(monkeypatch):
    """Every scrub counts as too large to run before answering."""
    monkeypatch.setattr(scrub, "SCRUB_AT_ONCE_BYTES", 0)


class Texts(Projection):
    """A user's projection that holds content, in a table and in its indexes."""

    name = "texts"
    tables = (Table("texts", "position INTEGER, stream INTEGER, scope TEXT, text TEXT", ("(text)", "(lower(text))")),)

    @on("memory.written")
    def add(self, event, rows):
        if event["content"]:
            rows.add("texts", (event["position"], event["stream"], event["scope"], event["content"]["text"]))

    @on(*ERASURES)
    def erase(self, event, rows):
        rows.erase("texts", event)


@contextmanager
def long_reader(db):
    with Ledger.open(db, create=False) as other, other.engine.database.reading() as sql:
        sql.value("SELECT count(*) FROM content")
        yield


def write_for_tenants(ledger, tenants, chance):
    texts = [(n, f"qz{n}qz " * chance.randint(1, 50)) for n in tenants]
    ledger.apply(
        {"op": "remember", "scope": f"t{n}", "id": f"{chance.random()}qz{n}qz", "text": text} for n, text in texts
    )


def test_a_complete_forget_leaves_no_byte_of_any_kind_of_data(site, db, ledger):
    fill(ledger, "shop/canary")
    # Too long for one page, and too random to be compressed.
    ledger.remember("shop/canary", text=f"{random.Random(0).randbytes(20_000).hex()} canary")
    ledger.recall("shop/canary", query="canary")
    assert site.files_hold(db, "canary")
    assert ledger.forget("shop/canary").complete
    assert not site.files_hold(db, "canary")


def test_erased_bytes_leave_pages_that_tenants_shared(site, db, ledger, monkeypatch):
    monkeypatch.setattr("ledger.log.postgres_partitions.PARTITION_BYTES", 100_000)
    monkeypatch.setattr("projections.search.storage.FEWEST_STORED", 4)
    chance = random.Random(7)
    for gone in range(8):
        write_for_tenants(ledger, [gone, *chance.choices(range(gone, 12), k=400)], chance)
        for tenant in range(gone, 12):
            ledger.recall(f"t{tenant}", query="anything")
        assert f"qz{gone}qz" in str(ledger.query("SELECT body FROM search_blocks"))
        assert ledger.forget(f"t{gone}").complete
        stored = site.file_bytes(db)
        assert (f"qz{gone}qz".encode() in stored, b"qz11qz" in stored) == (False, True)
    assert ledger.verify().ok


def test_a_users_projection_is_cleared_once_it_has_folded_the_erasure(site, db, ledger):
    chance = random.Random(3)
    for gone in range(6):
        write_for_tenants(ledger, [gone, *chance.choices(range(gone, 9), k=400)], chance)
        ledger.project(Texts)
        ledger.engine.database.gather_statistics(["texts"])
        assert not ledger.forget(f"t{gone}").complete
        ledger.project(Texts)
        kept = ledger.query("SELECT * FROM texts ORDER BY position")
        assert ledger.scrub() and not site.files_hold(db, f"qz{gone}qz")
        assert ledger.query("SELECT * FROM texts ORDER BY position") == kept != []


def test_a_long_reader_makes_an_erasure_incomplete_until_a_later_scrub(site, db, ledger, monkeypatch):
    monkeypatch.setattr(scrub, "_READER_PATIENCE_SECONDS", 0.05)
    ledger.remember("shop", id="m", text="canary")
    with long_reader(db):
        assert not ledger.forget("shop").complete
        assert ledger.record_page("shop").items == [] and ledger.status().pending_scrubs == 1
    assert ledger.forget("shop").complete
    assert not site.files_hold(db, "canary")


def test_a_scrub_that_a_reader_stopped_is_soon_tried_again(site, db, monkeypatch):
    monkeypatch.setattr(scrub, "_READER_PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(scrub, "_FIRST_RETRY_SECONDS", 0.05)
    with Ledger.open(db) as ledger:
        ledger.remember("shop", text="canary")
        with long_reader(db):
            assert not ledger.forget("shop").complete
        wait_until_scrubbed(ledger)
        assert not site.files_hold(db, "canary")


@pytest.mark.parametrize("how", ["on request", "on close"])
def test_deferred_erasures_share_one_later_scrub(site, db, large, how):
    with Ledger.open(db, create=True) as ledger, Ledger.open(db, create=False) as bystander:
        ledger.remember("shop", id="m", text="canary")
        ledger.stage("shop", records=[{"text": "canary"}])
        ledger.discard("shop")
        assert not ledger.delete_record("shop", id="m").complete
        assert len(bystander.engine.scrubber.pending()) == 2
        ledger.scrub() if how == "on request" else ledger.close()
        assert bystander.engine.scrubber.pending() == []
        assert not site.files_hold(db, "canary")


def wait_until_scrubbed(ledger):
    deadline = time.monotonic() + 30
    while ledger.engine.scrubber.pending() and time.monotonic() < deadline:
        time.sleep(0.02)


def test_a_pending_scrub_runs_by_itself(site, db, large, monkeypatch):
    monkeypatch.setattr(scrub, "SCRUB_EVERY_SECONDS", 0.05)
    with Ledger.open(db) as ledger:
        ledger.remember("shop", text="canary")
        ledger.forget("shop")
        wait_until_scrubbed(ledger)
        assert not site.files_hold(db, "canary")


def test_a_sqlite_delete_writes_only_a_few_pages(sqlite_db):
    def pages():
        # In another process, since closing the file here would drop this process's locks on it.
        return subprocess.run(["cat", sqlite_db], capture_output=True).stdout

    with Ledger.open(sqlite_db) as ledger:
        write_for_tenants(ledger, [0] * 5_000, random.Random(1))
        ledger.remember("shop", id="m", text="canary")
        ledger.forget("nobody")
        before = pages()
        assert ledger.delete_record("shop", id="m").complete
        after = pages()
    changed = sum(before[at : at + 4096] != after[at : at + 4096] for at in range(0, len(before), 4096))
    assert changed < 40 < len(before) // 4096 // 10 and b"canary" not in after


def test_concurrent_sqlite_deletes_are_complete_among_busy_readers(sqlite_db):
    def delete(number):
        ledger.record_page("shop")
        return ledger.delete_record("shop", id=str(number)).complete

    with Ledger.open(sqlite_db) as ledger, ThreadPoolExecutor(8) as pool:
        ledger.apply({"op": "remember", "scope": "shop", "id": str(n), "text": "canary"} for n in range(100))
        assert all(pool.map(delete, range(100)))
        assert not Site(Path()).files_hold(sqlite_db, "canary")


def test_remains_names_a_content_export_until_it_has_caught_up(ledger, tmp_path):
    ledger.remember("shop", id="m", text="canary")
    ledger.export(tmp_path / "out", content=True)
    remains = ledger.forget("shop").remains
    assert "export" in remains[-1] and str(tmp_path) not in str(remains)
    ledger.export(tmp_path / "out", content=True)
    assert ledger.delete_record("shop", id="m").remains == remains[:-1]
