import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from ledger import Invalid, Ledger, LedgerError, NotFound, Unavailable
from ledger.log.schema import put_setting
from projections.registry import BUILT_IN
from tests.contract.helpers import admitted, dispute, entry, file_bytes, link, proof, record


def test_a_new_ledger_is_readable_by_its_owner_only(sqlite_db):
    with Ledger.open(sqlite_db) as ledger:
        ledger.remember("shop", text="x")
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in Path(sqlite_db).parent.iterdir()}
    assert modes == {"ledger.db": 0o600, "ledger.db-wal": 0o600, "ledger.db-shm": 0o600}


def test_the_default_location_is_the_environments_else_the_working_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Ledger.open().close()
    monkeypatch.setenv("MEMORY_LEDGER_DB", "what? 100% #1.db")
    Ledger.open().close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["memory-ledger.db", "what? 100% #1.db"]


def test_a_hosts_eventsourcing_settings_do_not_redirect_a_ledger(sqlite_db, monkeypatch):
    monkeypatch.setenv("PERSISTENCE_MODULE", "eventsourcing.popo")
    monkeypatch.setenv("COMPRESSOR_TOPIC", "zlib")
    with Ledger.open(sqlite_db) as ledger:
        ledger.remember("shop", text="in plain sight")
    assert b"in plain sight" in file_bytes(sqlite_db)


def test_opening_to_read_creates_nothing(db):
    for _ in range(2):
        with pytest.raises(NotFound, match="there is no ledger at"):
            Ledger.open(db, create=False)


@pytest.mark.parametrize("location", ["", ":memory:", "sqlite:///x.db", "mysql://host/db", "host=h password=hunter2"])
def test_a_location_that_is_neither_a_path_nor_postgresql_is_refused(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Invalid, match="path of a SQLite file"):
        Ledger.open(location)
    assert not list(tmp_path.iterdir())


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(Unavailable, match="nowhere"):
        Ledger.open(tmp_path / "nowhere" / "ledger.db")


def test_a_file_that_is_no_ledger_is_refused_untouched(tmp_path):
    (tmp_path / "notes.txt").write_text("a shopping list\n" * 50)
    (tmp_path / "short.txt").write_text("x")
    with closing(sqlite3.connect(tmp_path / "app.db")) as connection:
        connection.execute("CREATE TABLE events (name)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path in (*before, tmp_path):
        with pytest.raises(Invalid, match="not a ledger"):
            Ledger.open(path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_newer_format_is_refused_untouched(db):
    with Ledger.open(db) as ledger, ledger.engine.database.writing() as sql:
        put_setting(sql, "format", "3")
    before = "://" in db or file_bytes(db)
    with pytest.raises(Invalid, match="is in format 3"):
        Ledger.open(db)
    assert before == ("://" in db or file_bytes(db))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("format", "is in format 99"),
        ("projection:status", "read model status"),
        ("projection:novel", "read model novel"),
    ],
)
def test_an_open_handle_stops_writing_once_a_newer_release_has_upgraded_the_ledger(ledger, db, name, cause):
    before = ledger.remember("shop", text="Accepted").position
    with Ledger.open(db) as newer, newer.engine.database.writing() as sql:
        put_setting(sql, name, "99")
    for attempt in (lambda: ledger.remember("shop", text="Never recalled"), lambda: Ledger.open(db)):
        with pytest.raises(Invalid, match=f"{cause}.*upgrade memory-ledger"):
            attempt()
    assert ledger.position("shop").position == before


def test_a_ledger_with_an_unknown_type_of_event_is_refused(db):
    with Ledger.open(db) as ledger, ledger.engine.database.writing() as sql:
        sql.insert("headers", [(1, "/", "memory.dreamt", "owner")])
    with pytest.raises(Invalid, match=r"memory\.dreamt.*upgrade memory-ledger"):
        Ledger.open(db)


def test_an_applications_own_tables_are_left_alone(postgres_db):
    schema = postgres_db.rpartition("%3D")[2]
    with psycopg.connect(postgres_db, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}; CREATE TABLE memories AS SELECT 1 AS mine")
        with pytest.raises(Invalid, match="a schema of its own"):
            Ledger.open(postgres_db)
        assert connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = %s", [schema]).fetchall() == [
            ("memories",)
        ]


def test_no_message_shows_a_password(postgres_cluster):
    server = f"127.0.0.1:{postgres_cluster.port}"
    urls = [
        f"postgresql://postgres:{password}@{server}/postgres" for password in ("hunter2", "hunter2%zz", "a/hunter2")
    ]
    urls += [
        f"postgresql://{server}/postgres?password=hunter2",
        f"postgres+psycopg://postgres:hunter2@{server}/postgres",
    ]
    for url in urls:
        with pytest.raises(LedgerError) as refused:
            Ledger.open(url)
        assert "hunter2" not in repr(refused.value) + repr(refused.value.__cause__)


def test_a_closed_handle_says_so(db):
    with Ledger.open(db) as ledger:
        pass
    for call in (lambda: ledger.remember("shop", text="x"), lambda: ledger.record_page("shop")):
        with pytest.raises(Unavailable, match="closed"):
            call()


def test_the_database_itself_refuses_to_change_the_log(ledger, db):
    ledger.remember("shop", text="x")
    replace = "TRUNCATE envelopes" if "://" in db else "INSERT OR REPLACE INTO envelopes SELECT * FROM envelopes"
    for change in (
        "UPDATE headers SET actor = 'x'",
        "DELETE FROM envelopes",
        "UPDATE content_rows SET salt = body",
        replace,
    ):
        with pytest.raises(Exception, match="append-only"), ledger.engine.database.writing() as sql:
            sql.execute(change)


def test_dropping_every_read_model_changes_no_answer(db):
    reads = [
        {"op": "inventory_page", "scope": "/", "subtree": True},
        {"op": "inspect", "scope": "shop", "id": "a"},
        {"op": "record_page", "scope": "shop", "as": "bot"},
        {"op": "record_page", "scope": "shop", "as_of": 6},
        {"op": "remember", "scope": "shop", "text": "x", "idempotency_key": "k"},
        {"op": "stage", "scope": "gone", "records": [{"text": "x"}]},
    ]
    with Ledger.open(db) as ledger:
        ledger.grant("shop", account="bot", role="reader")
        admitted(ledger)
        ledger.remember("shop", text="x", idempotency_key="k")
        dispute(ledger)
        record(ledger, entries=[entry("a"), entry("b")], relations=[link("a", "b")], evidence=[proof("v", "a", "b")])
        ledger.delete_record("shop", id="b")
        ledger.forget("gone")
        before = repr(ledger.apply(reads, keep_going=True))
        with ledger.engine.database.writing() as sql:
            for table in (table for projection in BUILT_IN for table in projection.tables):
                sql.execute(f"DROP TABLE {table.name}")
    with Ledger.open(db) as ledger:
        assert repr(ledger.apply(reads, keep_going=True)) == before
