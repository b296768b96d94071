"""Ledgers that release 0.1 wrote, on both databases."""

import gzip
import json
import logging
import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from ledger import Conflict, Ledger, Unavailable
from ledger.maintenance import migration
from ledger.operations.rights.tokens import authenticate
from scripts.scratch_postgres import run_sql, scratch_cluster
from tests.contract.helpers import code, file_bytes, items
from tests.migration.make_format_1 import FOLDER, KEYED, Texts, by_topic

EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def install(db):
    """Puts the frozen ledger at a location, and returns what release 0.1 answered about it."""
    if "://" not in db:
        Path(db).write_bytes(gzip.decompress((FOLDER / "ledger.sqlite.gz").read_bytes()))
        return EXPECTED["sqlite"]
    dump = gzip.decompress((FOLDER / "ledger.sql.gz").read_bytes()).decode()
    run_sql(db, dump.replace("frozen_ledger", db.rpartition("%3D")[2]))
    return EXPECTED["postgres"]


def direct(db, statement):
    if "://" in db:
        return run_sql(db, statement)
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def stored_format(db):
    return direct(db, "SELECT value FROM ledger_meta WHERE name = 'format'")[0][0]


@pytest.fixture
def old(db):
    return install(db)


def assert_whole(db, old):
    with Ledger.open(db, create=False) as ledger:
        verified = ledger.verify(checkpoint=old["checkpoint"], key=EXPECTED["key"])
        assert verified.fault is None
        assert [str(verified.size), verified.root] == old["checkpoint"].split()[1:3]


def test_it_migrates_on_opening_with_the_same_root_and_says_so(db, old, caplog, monkeypatch):
    monkeypatch.setattr(migration, "_REPORT_SECONDS", 0)
    with caplog.at_level(logging.WARNING):
        assert_whole(db, old)
    assert "to format 2: 100%" in caplog.text
    assert "from format 1 to format 2" in caplog.text
    assert stored_format(db) == "2"
    assert direct(db, "SELECT value FROM ledger_meta WHERE name = 'format_1_through'") == [("145",)]


def test_keys_tokens_vectors_and_consumers_still_work(db, old):
    with Ledger.open(db) as ledger:
        for first, again in zip(old["results"], ledger.apply(KEYED), strict=True):
            members = {name: set(value) if isinstance(value, dict) else True for name, value in first.items()}
            assert again.model_dump(include=members) == first | {"replayed": True}
        other = KEYED[1] | {"records": [{"text": "Ann cycles", "salience": 0.6}, {"id": "x", "text": "Hm"}]}
        assert ledger.apply([other])[0].code == "conflict"
        assert authenticate(ledger.engine, old["token"]).within == "shop/ann"
        assert ledger.embed(model="by-topic", function=by_topic).embedded == 0
        assert ledger.recall("shop/ann", query="menu").items[0].id == "diet"
        assert [(each.name, each.position) for each in ledger.status().consumers] == [("warehouse", 12)]
        assert ledger.publish("shop/ann", batch="b").published == 2


def test_unfinished_work_is_finished_and_a_users_projection_goes_on(db, old):
    with Ledger.open(db) as ledger:
        assert [view.scope for view in items(ledger.inventory_page, "/", subtree=True)].count("PURGED") == 0
        assert code(ledger.remember, "PURGED", text="late", since=1) == "forgotten"
        status = ledger.status()
        assert (status.scrubs_wait_for, {each.state for each in status.projections}) == (
            ["texts"],
            {"current", "behind"},
        )
        assert len(ledger.query("SELECT * FROM texts")) == 123
        ledger.project(Texts)
        assert len(ledger.query("SELECT * FROM texts")) == 43
        assert ledger.scrub()
        with ledger.engine.database.reading() as sql:
            assert not [table for table in sql.tables() if "format_1" in table or "__new" in table]


def test_no_erased_or_erasable_text_is_left_in_a_sqlite_ledgers_files(sqlite_db, monkeypatch):
    install(sqlite_db)
    # As after a kill that came just after the commit.
    monkeypatch.setattr(migration, "_clear_old_bytes", lambda database: None)
    assert all(word in file_bytes(sqlite_db) for word in (b"PURGED", b"DELETED", b"ERASABLE"))
    with Ledger.open(sqlite_db) as ledger:
        ledger.drop_projection("texts")
        assert ledger.forget("ERASABLE").complete
    assert not any(word in file_bytes(sqlite_db) for word in (b"PURGED", b"DELETED", b"ERASABLE"))


def test_no_erased_or_erasable_text_is_left_in_postgresqls_files(postgres_cluster):
    install(db := f"{postgres_cluster.new_database_url()}?options=-csearch_path%3Dmemory")
    run_sql(db, "ANALYZE")
    ((number,),) = run_sql(db, "SELECT oid FROM pg_database WHERE datname = current_database()")

    def words_in_files():
        run_sql(postgres_cluster.url, "CHECKPOINT")
        data = b"".join(file.read_bytes() for file in (postgres_cluster.data / "base" / str(number)).iterdir())
        return [word for word in (b"PURGED", b"DELETED", b"ERASABLE") if word in data]

    assert len(words_in_files()) == 3
    with Ledger.open(db) as ledger:
        ledger.forget("ERASABLE")
        ledger.project(Texts)
        assert ledger.scrub()
    assert words_in_files() == []


@pytest.mark.parametrize("step", ["load", "_copy_vectors"])
def test_a_killed_migration_leaves_format_1_and_the_next_one_finishes(db, old, step):
    program = f"""import os, sys, ledger
from ledger.maintenance.migration import format_1
format_1.{step} = lambda *arguments: os.kill(os.getpid(), 9)
ledger.Ledger.open(sys.argv[1])"""
    assert subprocess.run([sys.executable, "-c", program, db], cwd=FOLDER.parents[2]).returncode == -signal.SIGKILL
    assert (stored_format(db), direct(db, "SELECT count(envelope) FROM events")) == ("1", [(145,)])
    assert_whole(db, old)


def test_several_that_open_it_at_once_share_one_migration(db, old):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: assert_whole(db, old), range(3)))


@pytest.mark.parametrize(
    ("create", "message", "remove"),
    [
        ("CREATE TABLE headers (name TEXT)", "your table, view or index headers", "DROP TABLE headers"),
        ("CREATE VIEW envelopes AS SELECT 1", "your table, view or index envelopes", "DROP VIEW envelopes"),
        ("CREATE VIEW ids AS SELECT id FROM memories", "the view ids reads a table that changes", "DROP VIEW ids"),
    ],
)
def test_a_users_table_or_view_that_is_in_the_way_is_named(db, old, create, message, remove):
    direct(db, "CREATE VIEW harmless AS SELECT text FROM texts")
    direct(db, create)
    with pytest.raises(Conflict, match=f"is in format 1, .*{message}"):
        Ledger.open(db)
    assert stored_format(db) == "1"
    direct(db, remove)
    assert_whole(db, old)
    assert direct(db, "SELECT count(*) FROM harmless") == [(123,)]


def test_a_damaged_ledger_is_not_migrated(db, old):
    direct(db, "DELETE FROM content WHERE position = 2")
    with pytest.raises(Conflict, match=r"damaged \(position 2: its content is missing"):
        Ledger.open(db)
    assert stored_format(db) == "1"


def test_a_disk_that_is_too_small_is_refused_beforehand(sqlite_db, monkeypatch):
    install(sqlite_db)
    before = Path(sqlite_db).read_bytes()
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=len(before)))
    with pytest.raises(Unavailable, match=r"its disk needs [\d.]+ MiB free, and has"):
        Ledger.open(sqlite_db)
    assert Path(sqlite_db).read_bytes() == before


def test_a_postgresql_disk_that_fills_up_undoes_the_migration_and_names_the_need(postgres_db, monkeypatch):
    def full(sql):
        sql.execute("DO $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$")

    old = install(postgres_db)
    with monkeypatch.context() as patch, pytest.raises(Unavailable, match=r"No space.* needs [\d.]+ MiB free"):
        patch.setattr("ledger.maintenance.migration.format_1._copy_vectors", full)
        Ledger.open(postgres_db)
    assert stored_format(postgres_db) == "1"
    assert_whole(postgres_db, old)


def test_a_read_only_file_says_why_it_cannot_be_opened(sqlite_db, monkeypatch):
    install(sqlite_db)
    # Permissions do not bind root.
    monkeypatch.setattr("os.access", lambda path, mode: mode != os.W_OK and Path(path).exists())
    with pytest.raises(Unavailable, match=r"is in format 1, .*read-only"):
        Ledger.open(sqlite_db)


def test_a_replica_says_so_until_its_primary_has_migrated(postgres_binaries):
    with scratch_cluster(postgres_binaries) as primary:
        old = install(url := primary.new_ledger_url())
        with primary.replica() as standby:
            with pytest.raises(Unavailable, match=r"is in format 1, .*replica"):
                Ledger.open(url.replace(primary.url, standby.url))
            assert_whole(url, old)
            standby.catch_up_with(primary)
            assert_whole(url.replace(primary.url, standby.url), old)


def test_a_superusers_migration_keeps_the_owner_and_the_grants(postgres_cluster):
    own, other = postgres_cluster.new_database_url(), postgres_cluster.new_database_url()
    owner, reader = (url.rpartition("/")[2] for url in (own, other))
    old = install(db := f"{own}?options=-csearch_path%3Dmemory")
    run_sql(db, f"GRANT USAGE ON SCHEMA memory TO {reader}; GRANT SELECT ON ALL TABLES IN SCHEMA memory TO {reader}")
    Ledger.open(db.replace(f"//{owner}", "//postgres")).close()
    assert_whole(db.replace(f"//{owner}", f"//{reader}"), old)
    with Ledger.open(db) as ledger:
        ledger.remember("shop", text="Still mine")
        ledger.rebuild()
