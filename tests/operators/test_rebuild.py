import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from ledger import Invalid, Ledger
from ledger.engine import pacing
from ledger.maintenance import folding, search_index, second_process
from projections.registry import BUILT_IN
from projections.status import MemoryStatus


@pytest.fixture
def short_holds(monkeypatch):
    monkeypatch.setattr(pacing, "HOLD_SECONDS", 0.002)
    monkeypatch.setattr(folding, "_LARGEST_BATCH", 10)
    monkeypatch.setattr(folding, "_BUSY_GAP_SECONDS", 0)
    monkeypatch.setattr("ledger.log.sqlite_catalog._ROWS_PER_PIECE", 3)


def answers(ledger):
    return [ledger.inventory_page("acme", subtree=True), ledger.grants("/"), ledger.batches("acme")]


def table_names(ledger):
    with ledger.engine.database.reading() as sql:
        return sql.tables()


class Killed(BaseException):
    pass


def die(done, total):
    raise Killed


def test_tables_dropped_by_hand_are_rebuilt_to_the_same_answers(ledger, story, short_holds):
    story(ledger)
    before, names = answers(ledger), table_names(ledger)
    with ledger.engine.database.writing() as sql:
        for table in (table for projection in BUILT_IN for table in projection.tables):
            sql.execute(f"DROP TABLE {table.name}")
    ledger.rebuild()
    ledger.rebuild()
    assert (answers(ledger), table_names(ledger)) == (before, names)


def test_reads_writes_and_an_erasure_go_on_during_a_rebuild(ledger, story, short_holds, stored_bytes):
    story(ledger)
    seen = []

    def meanwhile(done, total):
        seen.append(len(ledger.claims("acme").items))
        if len(seen) == 1:
            ledger.remember("acme", id="late", text="Written meanwhile")
            assert ledger.forget("acme/canary").complete

    ledger.rebuild(progress=meanwhile)
    assert set(seen) == {5} and ledger.get_record("acme", id="late")
    assert ledger.scrub() and b"canary" not in stored_bytes(ledger)
    assert ledger.verify().ok


def test_an_interrupted_rebuild_harms_nothing_and_keeps_no_erased_bytes(ledger, story, short_holds, stored_bytes):
    story(ledger)
    before, names = answers(ledger), table_names(ledger)
    with pytest.raises(Killed):
        ledger.rebuild(progress=die)
    assert answers(ledger) == before
    time.sleep(1.05)
    assert "stalled" in {each.state for each in ledger.status().projections}
    assert ledger.forget("acme/canary").complete and b"canary" not in stored_bytes(ledger)
    ledger.rebuild()
    assert table_names(ledger) == names


def test_rebuilds_at_once_do_not_harm_each_other(ledger, db, story, short_holds):
    story(ledger)
    before, names = answers(ledger), table_names(ledger)

    def rebuild(wanted):
        with Ledger.open(db) as own:
            own.rebuild(*wanted)

    with ThreadPoolExecutor() as pool:
        list(pool.map(rebuild, [(), ("status", "names"), ()]))
    assert (answers(ledger), table_names(ledger)) == (before, names) and ledger.verify().ok


def test_a_changed_projection_rebuilds_itself_on_open(ledger, db, story, monkeypatch):
    story(ledger)
    before = answers(ledger)
    with ledger.engine.database.writing() as sql:
        sql.execute("DELETE FROM memories")
    monkeypatch.setattr(MemoryStatus, "version", 99)
    with Ledger.open(db) as reopened:
        assert answers(reopened) == before
        assert {each.name: each.version for each in reopened.status().projections}["status"] == 99


def test_a_reader_from_before_the_swap_keeps_its_snapshot(ledger, story):
    story(ledger)
    count = len(ledger.inventory_page("/", subtree=True).items)
    rebuilding = threading.Thread(target=ledger.rebuild)
    with ledger.engine.database.reading() as sql:
        sql.value("SELECT max(position) FROM events")
        rebuilding.start()
        rebuilding.join(1)
        ledger.remember("acme", text="A writer is not kept out")
        assert sql.value("SELECT count(*) FROM memories") == count
    rebuilding.join()


def test_a_view_still_shows_the_live_table_after_a_rebuild(ledger):
    with ledger.engine.database.writing() as sql:
        sql.execute("CREATE VIEW my_streams AS SELECT stream FROM memories")
    ledger.rebuild("status")
    ledger.remember("acme", id="new", text="x")
    assert ledger.query("SELECT stream FROM my_streams") == [(2,)]


def test_postgres_grants_survive_a_rebuild(postgres_db):
    with Ledger.open(postgres_db) as ledger, psycopg.connect(postgres_db, autocommit=True) as admin:
        admin.execute("GRANT SELECT ON memories TO PUBLIC")
        ledger.rebuild("status")
        assert admin.execute("SELECT has_table_privilege('public', 'memories', 'SELECT')").fetchone() == (True,)


def test_an_unknown_name_lists_the_read_models(ledger):
    with pytest.raises(Invalid, match="names, rights"):
        ledger.rebuild("nothing")


@pytest.mark.parametrize("has_python", [True, False])
def test_the_search_index_is_rebuilt_beside_damaged_read_models(sqlite_db, monkeypatch, has_python):
    monkeypatch.setattr(second_process, "EVENTS_WORTH_A_PROCESS", 1)
    if has_python:
        monkeypatch.setattr(search_index, "_drop_segments", lambda database: pytest.fail("it ran in this process"))
    else:
        monkeypatch.setattr("sys.executable", "/no/such/python")
    with Ledger.open(sqlite_db) as ledger:
        ledger.apply([{"op": "remember", "scope": scope, "text": f"Note {n}"} for n in range(300) for scope in "ab"])
        with ledger.engine.database.writing() as sql:
            last = "stream = (SELECT max(stream) FROM memories)"
            sql.execute(f"UPDATE memories SET scope = ? WHERE {last}", [ledger.pseudonym(scope="a")])
        ledger.rebuild()
        assert ledger.query("SELECT count(*) FROM search_segments") == [(2,)]
        assert ledger.verify().ok


def test_text_that_is_erased_while_its_segment_waits_is_not_stored(ledger, monkeypatch, stored_bytes):
    ledger.apply([{"op": "remember", "scope": "a", "text": f"Note {n}"} for n in range(300)])
    ledger.remember("a", id="secret", text="canary")
    store = search_index._store

    def erase_and_store(*arguments):
        ledger.delete_record("a", id="secret")
        store(*arguments)

    monkeypatch.setattr(search_index, "_store", erase_and_store)
    ledger.rebuild("search")
    assert ledger.scrub() and b"canary" not in stored_bytes(ledger)


def test_an_erasure_just_after_a_batch_was_read_ahead_holds(ledger, short_holds):
    ledger.apply([{"op": "remember", "scope": f"s{n % 2}", "id": f"m{n}", "text": "Old"} for n in range(300)])

    def erase_what_is_next(done, total):
        if done < 100 and ledger.inventory_page("s1").items:
            ledger.forget("s1")
            for id in (f"m{n}" for n in range(0, 120, 2)):
                ledger.delete_record("s0", id=id)
            ledger.remember("s0", id="m20", text="New")

    ledger.rebuild(progress=erase_what_is_next)
    assert ledger.get_record("s0", id="m20").record.text == "New"
    assert not ledger.inventory_page("s1").items and ledger.verify().ok
