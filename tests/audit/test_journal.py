"""The journal, and where else a restore learns what to repeat."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ledger import Conflict, Invalid, Ledger, NotFound, restore
from tests.contract.helpers import ids


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.jsonl"


@pytest.fixture
def journal(sqlite_db, backup):
    """That of a closed SQLite ledger with the memories a, b and c, which has been backed up."""
    with Ledger.open(sqlite_db) as ledger:
        fill(ledger)
        return Path(ledger.backup(backup).journal)


def fill(ledger):
    for id in "abc":
        ledger.remember("shop/PRIVATE", id=id, text="PRIVATE")


def delete(db, *deleted):
    with Ledger.open(db) as ledger:
        for id in deleted:
            ledger.delete_record("shop/PRIVATE", id=id)


def restored(db, backup, **options):
    restore(db, backup, **options)
    with Ledger.open(db) as copy:
        return "".join(ids(copy.inventory_page, "shop/PRIVATE"))


def test_a_plain_restore_applies_the_journal_of_a_ledger_that_is_gone(sqlite_db, journal, backup, new_db):
    delete(sqlite_db, "a")
    Path(sqlite_db).unlink()
    assert restored(new_db(), backup) == "bc"
    assert restored(new_db(), backup, as_it_was=True) == "abc"
    assert "PRIVATE" not in journal.read_text()
    assert journal.stat().st_mode & 0o777 == 0o600


def test_with_no_journal_it_refuses_until_it_is_given_a_source(sqlite_db, journal, backup, db, tmp_path, new_db):
    delete(sqlite_db, "a")
    moved = journal.rename(tmp_path / "moved")
    with pytest.raises(Conflict, match=r"is not there.*--as-it-was"):
        restore(db, backup)
    with pytest.raises(NotFound):
        Ledger.open(db, create=False)
    assert restored(db, backup, erasures=moved) == restored(new_db(), backup, erasures=sqlite_db) == "bc"


def test_the_ledger_itself_is_a_source_and_another_is_none(ledger, db, new_db, backup):
    fill(ledger)
    ledger.backup(backup)
    delete(db, "b")
    assert restored(new_db(), backup, erasures=db) == "ac"
    with Ledger.open(other := new_db()) as stranger:
        fill(stranger)
    with pytest.raises(Invalid, match="does not continue this backup"):
        restore(new_db(), backup, erasures=other)


def test_an_erasure_costs_one_flush_of_the_journal_and_a_write_none(sqlite_db, journal, monkeypatch):
    flushed, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.append(fsync(descriptor)))
    with Ledger.open(sqlite_db) as ledger:
        ledger.remember("shop", text="No erasure")
        assert flushed == []
        ledger.delete_record("shop/PRIVATE", id="a")
        assert (len(flushed), len(journal.read_text().splitlines())) == (1, 2)


def test_a_retry_after_a_crash_is_not_answered_before_the_journal_has_the_erasure(
    sqlite_db, journal, backup, new_sqlite_db
):
    program = """import os, sys, ledger, ledger.log.journal
ledger.log.journal.catch_up = lambda *arguments, **options: os.kill(os.getpid(), 9)
ledger.Ledger.open(sys.argv[1]).delete_record("shop/PRIVATE", id="a")"""
    with Ledger.open(sqlite_db) as survivor:
        survivor.delete_record("shop/PRIVATE", id="c")
        subprocess.run([sys.executable, "-c", program, sqlite_db], cwd=Path(__file__).parents[2])
        survivor.remember("shop", text="Meanwhile")
        assert survivor.status().journal.lag == 1
        assert not survivor.delete_record("shop/PRIVATE", id="a").deleted
    assert restored(new_sqlite_db(), backup, erasures=journal) == "b"


def test_half_a_line_is_passed_over_and_then_written_again(sqlite_db, journal, backup, new_sqlite_db):
    delete(sqlite_db, "a", "b")
    journal.write_bytes(journal.read_bytes()[:-40])
    assert restored(new_sqlite_db(), backup, erasures=journal) == "bc"
    assert restored(new_sqlite_db(), backup) == "c"
    delete(sqlite_db, "c")
    assert restored(new_sqlite_db(), backup, erasures=journal) == ""


def test_lines_in_which_a_power_cut_left_zeros_are_written_again(sqlite_db, journal, backup, new_sqlite_db):
    start = journal.stat().st_size
    with Ledger.open(sqlite_db) as ledger:
        for id in "ab":
            ledger.delete_record("shop/PRIVATE", id=id)
        with journal.open("r+b") as file:
            file.seek(start + 20)
            file.write(bytes(100))
        ledger.delete_record("shop/PRIVATE", id="c")
    Path(sqlite_db).unlink()
    assert restored(new_sqlite_db(), backup) == ""


def test_a_lost_journal_is_written_again_from_the_log(sqlite_db, journal, backup, new_sqlite_db):
    delete(sqlite_db, "a")
    journal.unlink()
    delete(sqlite_db, "b")
    Path(sqlite_db).unlink()
    assert restored(new_sqlite_db(), backup) == "c"


def test_a_journal_that_is_damaged_or_older_than_the_backup_is_refused(sqlite_db, journal, backup, new_sqlite_db):
    delete(sqlite_db, "a", "b")
    with Ledger.open(sqlite_db) as ledger:
        ledger.backup(backup)
    header, first, second = journal.read_text().splitlines(keepends=True)
    for text, message in ((header + second, "line before it is missing"), (header + first, "so it is older")):
        journal.write_text(text)
        with pytest.raises(Invalid, match=message):
            restore(new_sqlite_db(), backup)


def test_a_restore_in_place_starts_a_new_journal_and_keeps_the_old(sqlite_db, journal, backup, new_sqlite_db, tmp_path):
    with Ledger.open(sqlite_db) as ledger:
        fill(ledger)
        ledger.backup(later := tmp_path / "later.jsonl")
    delete(sqlite_db, "a")
    Path(sqlite_db).unlink()
    assert restored(sqlite_db, backup) == "bc"
    delete(sqlite_db, "b")
    assert restored(new_sqlite_db(), backup) == "c"
    with pytest.raises(Conflict, match="started again"):
        restore(new_sqlite_db(), later)
    assert restored(new_sqlite_db(), later, erasures=f"{journal}.1") == "bc"


def test_a_journal_that_cannot_be_written_is_reported_and_catches_up(sqlite_db, journal, backup, new_sqlite_db, caplog):
    journal.unlink()
    journal.mkdir()
    with Ledger.open(sqlite_db) as ledger:
        assert ledger.delete_record("shop/PRIVATE", id="a").deleted
        assert "The journal is behind" in caplog.text
        assert ledger.status().journal.lag == 1
        shutil.rmtree(journal)
        ledger.delete_record("shop/PRIVATE", id="b")
    assert restored(new_sqlite_db(), backup, erasures=journal) == "c"


def test_a_postgresql_ledger_has_a_journal_once_one_is_kept(postgres_db, new_sqlite_db, backup, tmp_path, monkeypatch):
    with Ledger.open(postgres_db) as server:
        fill(server)
        assert server.backup(backup).journal is None
        with pytest.raises(Conflict, match="names no journal"):
            restore(new_sqlite_db(), backup)
        with pytest.raises(Conflict, match="is not a journal"), server.keeping_journal(backup):
            pass
        with server.keeping_journal(tmp_path / "journal"):
            server.backup(backup)
            with monkeypatch.context() as elsewhere:
                elsewhere.setattr("ledger.log.journal.try_to_catch_up", lambda *arguments: True)
                delete(postgres_db, "a")
            deadline = time.monotonic() + 10
            while server.status().journal.lag:
                assert time.monotonic() < deadline
        delete(postgres_db, "b")
    assert restored(new_sqlite_db(), backup) == "c"


def test_a_journal_that_was_moved_leaves_no_stale_one_for_earlier_backups(sqlite_db, journal, backup, db, tmp_path):
    with Ledger.open(sqlite_db) as ledger, ledger.keeping_journal(tmp_path / "elsewhere"):
        pass
    delete(sqlite_db, "a")
    with pytest.raises(Conflict, match="is not there"):
        restore(db, backup)
    assert restored(db, backup, erasures=tmp_path / "elsewhere") == "bc"


@pytest.mark.parametrize("go", [os.rename, shutil.copy, None])
def test_a_ledger_that_went_on_elsewhere_is_not_ignored(sqlite_db, journal, backup, new_sqlite_db, go):
    elsewhere = new_sqlite_db()
    go(sqlite_db, elsewhere) if go else restore(elsewhere, backup)
    assert restored(new_sqlite_db(), backup) == "abc"
    delete(elsewhere, "a")
    with pytest.raises(Conflict, match=f"{elsewhere}.erasures has changes"):
        restore(new_sqlite_db(), backup)
    assert restored(new_sqlite_db(), backup, erasures=elsewhere) == "bc"


def test_a_journal_that_was_set_aside_still_counts(sqlite_db, journal, backup, new_sqlite_db, tmp_path):
    older = shutil.copy(sqlite_db, tmp_path / "older.db")
    delete(sqlite_db, "a")
    shutil.copy(older, sqlite_db)
    delete(sqlite_db, "b")
    Path(sqlite_db).unlink()
    with Ledger.open(sqlite_db) as newcomer:
        newcomer.forget("shop")
    assert restored(new_sqlite_db(), backup) == "c"
