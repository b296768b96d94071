import random
import runpy
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import Conflict, Ledger, Projection, ProjectionFailed, Table, on

COUNTER = """
from ledger import Projection, Table

class Seen(Projection):
    name = "seen"
    holds_content = False
    tables = [Table("seen", "position INTEGER")]

    def fold(self, events, rows):
        for event in events:
            rows.execute("INSERT INTO {seen} VALUES (?)", [event["position"]])
"""


@pytest.fixture
def tags(examples, tmp_path):
    (tmp_path / "tags.py").write_text(examples("projections.md", "python")[0])
    return runpy.run_path(str(tmp_path / "tags.py"))["Tags"]


def state(ledger, name):
    return next(each for each in ledger.status().projections if each.name == name)


def test_the_manuals_example_runs(tags, examples, db, monkeypatch):
    monkeypatch.setenv("MEMORY_LEDGER_DB", db)
    exec(examples("projections.md", "python")[1], {"Tags": tags})


def test_a_projection_killed_at_random_under_four_writers_has_each_event_once(ledger, db, start, tmp_path):
    (tmp_path / "seen.py").write_text(COUNTER)
    stop, chance = threading.Event(), random.Random(6)

    def writer(number):
        with Ledger.open(db) as own:
            while not stop.wait(0.01):
                own.apply([{"op": "remember", "scope": f"acme/{number}", "text": "x"}] * 5)

    def reached():
        return max((each.position for each in ledger.status().projections if each.name == "seen"), default=0)

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(writer, number) for number in range(4)]
        try:
            for _ in range(4):
                before, process = reached(), start(db, "project", "seen:Seen", "--follow")
                while reached() == before:
                    assert process.poll() is None
                    time.sleep(0.02)
                time.sleep(chance.random() / 10)
                process.kill()
                process.wait()
        finally:
            stop.set()
        [each.result() for each in writers]
    assert start(db, "project", "seen:Seen").wait() == 0
    head = ledger.position("/").position
    assert ledger.query("SELECT position FROM seen ORDER BY 1") == [(at,) for at in range(1, head + 1)]


def test_a_fold_that_raises_stops_at_that_event_and_resumes_once_mended(ledger, tags):
    class Fussy(tags):
        def fold(self, events, rows):
            super().fold(events, rows)
            if any(event["position"] == 137 for event in events):
                raise KeyError("private words")

    ledger.apply([{"op": "remember", "scope": "acme", "text": "x", "metadata": {"tags": ["t"]}}] * 300)
    with pytest.raises(ProjectionFailed, match="position 137: KeyError"):
        ledger.project(Fussy)
    found = state(ledger, "tags")
    assert (found.position, found.lag, found.state, found.failure) == (136, 165, "failed", "KeyError")
    assert ledger.query("SELECT count(*) FROM tags") == [(135,)]
    assert ledger.project(tags) == 301 and state(ledger, "tags").state == "current"
    assert ledger.query("SELECT count(*) FROM tags") == [(300,)]


@pytest.mark.parametrize("remedy", ["catch up", "drop"])
def test_an_erasure_is_not_complete_while_a_projection_holds_its_bytes(ledger, tags, stored_bytes, remedy):
    ledger.remember("acme", id="a", text="x", metadata={"tags": ["canary"]})
    ledger.project(tags)
    assert not ledger.delete_record("acme", id="a").complete
    assert ledger.status().scrubs_wait_for == ["tags"]
    assert ledger.project(tags) if remedy == "catch up" else ledger.drop_projection("tags")
    assert ledger.scrub() and ledger.status().pending_scrubs == 0
    assert b"canary" not in stored_bytes(ledger)


def test_a_following_projection_folds_an_erasure_by_itself(ledger, tags):
    ledger.remember("acme", text="x", metadata={"tags": ["canary"]})
    ledger.project(tags)
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        following = pool.submit(ledger.project, tags, until=stop)
        try:
            ledger.forget("acme")
            assert ledger.scrub()
        finally:
            stop.set()
        assert following.result() == 3
    assert ledger.query("SELECT * FROM tags") == []


def test_a_new_version_rebuilds_and_the_old_one_is_turned_away(ledger, tags):
    class Second(Projection):
        name, version, holds_content = "tags", 2, False
        tables = [Table("written", "position INTEGER")]

        @on("memory.written")
        def write(self, event, rows):
            rows.add("written", (event["position"],))

    ledger.remember("acme", text="x")
    ledger.project(tags)
    ledger.project(Second)
    ledger.rebuild(Second)
    assert ledger.query("SELECT * FROM written") == [(2,)]
    with ledger.engine.database.reading() as sql:
        assert "tags" not in sql.tables()
    with pytest.raises(Conflict, match="version 2"):
        ledger.project(tags)
