import gzip
import json
import os
from pathlib import Path

import pytest

from ledger import Conflict, Invalid, Ledger, NotFound, Unavailable, restore
from ledger.log import reading
from ledger.maintenance import consumers
from scripts.scratch_postgres import scratch_cluster
from tests.audit.samples import every_event, position_of
from tests.audit.tampering import run
from tests.contract.helpers import code, head, items


def answers(ledger):
    return items(ledger.log, "/"), items(ledger.inventory_page, "/", subtree=True), items(ledger.grants, "/")


def assert_no_ledger(db):
    with pytest.raises(NotFound):
        Ledger.open(db, create=False)
    assert "://" in db or not list(Path(db).parent.iterdir())


def test_a_ledger_moves_to_postgresql_and_back_byte_for_byte(new_sqlite_db, postgres_db, tmp_path):
    with Ledger.open(new_sqlite_db()) as ledger:
        every_event(ledger)
        root, expected = ledger.backup(tmp_path / "0").root, answers(ledger)
    for step, db in enumerate((postgres_db, new_sqlite_db())):
        assert restore(db, tmp_path / str(step), as_it_was=True).complete
        with Ledger.open(db) as copy:
            assert (copy.verify().ok, copy.verify().root, answers(copy)) == (True, root, expected)
            copy.backup(tmp_path / str(step + 1))
    assert (tmp_path / "0").read_bytes().partition(b"\n")[2] == (tmp_path / "2").read_bytes().partition(b"\n")[2]


def test_a_restored_ledger_keeps_its_rights_keys_and_fences(story):
    bot = story.as_account("bot")
    assert bot.remember("shop/ann", id="diet", text="Ann is vegetarian", idempotency_key="diet-1").replayed
    assert code(story.remember, "shop/gone", text="A forgotten secret", idempotency_key="late") == "forgotten"
    assert code(story.stage, "shop/gone", records=[{"text": "late"}]) == "forgotten"
    assert code(bot.remember, "shop", text="above me") == "forbidden"
    assert [view.id for view in bot.recall("shop/ann", query="train").items] == ["train"]
    with pytest.raises(Exception, match="append-only"), story.engine.database.writing() as sql:
        sql.execute("DELETE FROM envelopes")


def test_a_backup_carries_the_positions_of_feed_consumers(story, new_db, tmp_path):
    consumers.save_position(story.engine.database, "warehouse", 12)
    story.backup(tmp_path / "backup")
    restore(db := new_db(), tmp_path / "backup", as_it_was=True)
    with Ledger.open(db) as copy:
        assert consumers.saved_position(copy.engine.database, "warehouse") == 12


def test_an_empty_ledger_can_be_backed_up(ledger, new_db, tmp_path):
    ledger.backup(tmp_path / "backup")
    assert restore(new_db(), tmp_path / "backup", as_it_was=True).size == 0


def test_a_backup_is_private_and_holds_nothing_erased(story, tmp_path):
    path = tmp_path / "backup"
    path.touch(0o666)
    story.backup(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert "vegetarian" in path.read_text()
    assert not any(words in path.read_text() for words in ("forgotten secret", "A slip", "doomed", "Zoe's"))


def test_a_backup_is_one_snapshot_while_others_write_and_erase(story, new_db, tmp_path, monkeypatch):
    def meddle(done, total):
        story.apply(
            [{"op": "remember", "scope": "shop", "text": "meanwhile"}, {"op": "discard", "scope": "/", "all": True}]
        )

    monkeypatch.setattr(reading, "batch_end", lambda sql, after, through: min(after + 10, through))
    before = story.verify()
    assert story.backup(tmp_path / "backup", progress=meddle).size == before.size < head(story)
    restore(db := new_db(), tmp_path / "backup", as_it_was=True)
    with Ledger.open(db) as copy:
        assert copy.verify() == before


def test_a_backup_never_replaces_another_sort_of_file(sqlite_db, key):
    with Ledger.open(sqlite_db) as ledger:
        ledger.remember("shop", text="Precious")
        for path, cause in ((sqlite_db, "a ledger's own file"), (key, "not a backup")):
            with pytest.raises(Conflict, match=cause):
                ledger.backup(path)
        assert ledger.verify().ok


def test_a_backup_clears_away_what_a_killed_one_left(sqlite_db, tmp_path):
    killed, running = tmp_path / ".nightly.aaaaaaaa.partial", tmp_path / ".nightly.bbbbbbbb.partial"
    killed.touch()
    running.touch()
    os.utime(killed, (0, 0))
    with Ledger.open(sqlite_db) as ledger:
        ledger.backup(tmp_path / "nightly")
    assert set(tmp_path.iterdir()) == {running, tmp_path / "nightly"}


def test_a_damaged_ledger_does_not_replace_a_good_backup(story, tmp_path):
    story.backup(tmp_path / "backup")
    good = (tmp_path / "backup").read_bytes()
    run(story, "DELETE FROM content_rows WHERE position = ?", position := position_of(story, "claim.admitted"))
    with pytest.raises(Conflict, match=f"position {position}"):
        story.backup(tmp_path / "backup")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [good]


def test_restore_fills_an_empty_ledger_and_refuses_one_with_events(db, story_backup):
    with Ledger.open(db) as stale:
        size = restore(db, story_backup, as_it_was=True).size
        with pytest.raises(Unavailable, match="restored"):
            stale.remember("shop", text="Under the old secret")
    with pytest.raises(Conflict, match="already holds"):
        restore(db, story_backup, as_it_was=True)
    with Ledger.open(db) as ledger:
        assert (ledger.verify().ok, head(ledger)) == (True, size)


def changed(lines, at, **fields):
    value = {name: field for name, field in (json.loads(lines[at]) | fields).items() if field is not None}
    return [*lines[:at], json.dumps(value) + "\n", *lines[at + 1 :]]


DAMAGE = {
    "cut inside a line": (lambda lines: [*lines[:20], lines[20][:50]], "line 21: .*cut short"),
    "cut between lines": (lambda lines: lines[:20], "line 21: .*after 19 of"),
    "a dropped line": (lambda lines: lines[:9] + lines[10:], "line 10: .*missing or moved"),
    "a line too many": (lambda lines: [*lines, lines[-1]], "should end"),
    "an edited envelope": (lambda lines: changed(lines, 5, envelope="{}"), "line 6: .*hash"),
    "edited content": (lambda lines: changed(lines, 1, content='{"name":"shoe"}'), "line 2: .*commitment"),
    "lost content": (lambda lines: ["\n", *changed(lines, 1, content=None, salt=None)], "line 3: .*no event erased"),
    "an edited secret": (lambda lines: changed(lines, 0, secret="0" * 64), "line 1: .*checksum"),
    "a newer format": (lambda lines: changed(lines, 0, format=3), "line 1: .*format 3"),
    "old line ends": (lambda lines: [line.replace("\n", "\r") for line in lines], "line 1: .*carriage return"),
    "no header": (lambda lines: lines[1:], "line 1: .*not the first line of a backup"),
    "nothing": (lambda lines: [], "line 1: .*empty"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_backup_is_refused_with_its_line_and_leaves_nothing(db, story_backup, tmp_path, damage):
    spoil, message = DAMAGE[damage]
    (tmp_path / "bad").write_text("".join(spoil(story_backup.read_text().splitlines(keepends=True))))
    with pytest.raises(Invalid, match=message):
        restore(db, tmp_path / "bad")
    assert_no_ledger(db)


def test_an_interrupted_restore_leaves_an_empty_ledger_as_it_was(db, story_backup):
    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    with Ledger.open(db) as ledger:
        with pytest.raises(KeyboardInterrupt):
            restore(db, story_backup, as_it_was=True, progress=interrupt)
        assert ledger.remember("shop", text="Still usable").position == 2
        assert ledger.verify().ok


def test_a_backup_that_was_reformatted_or_saved_on_windows_still_restores(sqlite_db, story_backup, tmp_path):
    values = [json.loads(line) for line in story_backup.read_text().splitlines()]
    text = "\ufeff" + "\r\n\r\n".join(json.dumps(value, sort_keys=True) for value in values)
    (tmp_path / "backup").write_bytes(text.encode())
    assert restore(sqlite_db, tmp_path / "backup", as_it_was=True).root == values[0]["root"]


@pytest.mark.parametrize("encode", [lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode())])
def test_a_backup_that_is_not_utf_8_says_so(sqlite_db, story_backup, tmp_path, encode):
    (tmp_path / "backup").write_bytes(encode(story_backup.read_text()))
    with pytest.raises(Invalid, match="not UTF-8"):
        restore(sqlite_db, tmp_path / "backup", as_it_was=True)


def test_a_replica_can_be_verified_backed_up_and_signed(postgres_binaries, story_backup, key, tmp_path):
    with scratch_cluster(postgres_binaries) as primary:
        root = restore(url := primary.new_ledger_url(), story_backup, as_it_was=True).root
        with primary.replica() as standby:
            standby.catch_up_with(primary)
            with Ledger.open(url.replace(primary.url, standby.url)) as replica:
                assert replica.engine.database.is_replica
                assert replica.verify(checkpoint=replica.checkpoint(key), key=key).ok
                assert replica.backup(tmp_path / "backup").root == root
