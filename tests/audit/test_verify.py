from pathlib import Path

import pytest

from ledger import Forbidden, Invalid, Ledger
from ledger.domain.events import EVENT_TYPES
from ledger.domain.events.memories import MessageAppended
from ledger.maintenance.verify import claims as claim_checks
from ledger.maintenance.verify import indexes
from ledger.maintenance.verify.roles import LEDGERS_OWN, NEEDS
from projections.registry import BUILT_IN
from tests.audit.samples import RandomRepairs, RandomWork, every_event, position_of
from tests.audit.tampering import forge, rewrite, run, stored, unguarded
from tests.contract.helpers import head, items


def caught(ledger, position, words, **options):
    result = ledger.verify(**options)
    assert (result.ok, result.bad_position) == (False, position), result
    assert words in result.fault


def test_an_empty_ledger_verifies_with_the_empty_root(ledger):
    result = ledger.verify()
    assert (result.ok, result.size, result.root) == (True, 0, "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=")


def test_an_honest_ledger_with_every_type_of_event_verifies(ledger):
    every_event(ledger)
    assert {event.type for event in items(ledger.log, "/")} == set(EVENT_TYPES) == {*NEEDS, *LEDGERS_OWN}
    result = ledger.verify()
    assert (result.ok, result.size, result.fault) == (True, head(ledger), None)


def test_random_honest_work_verifies_even_when_no_claim_stays_in_memory(ledger, monkeypatch):
    monkeypatch.setattr(claim_checks, "_CACHED_CLAIMS", 1)
    RandomWork(ledger, 1).run(150)
    assert ledger.verify().fault is None


def test_random_honest_repairs_verify(ledger):
    RandomRepairs(ledger, 2).run(300)
    assert {"writes.restored", "memory.withheld", "content.redacted"} <= {each.type for each in items(ledger.log, "/")}
    assert ledger.verify().fault is None


def test_it_needs_direct_access(story):
    with pytest.raises(Forbidden):
        story.as_account("sam").verify()


def test_it_holds_up_no_writer_and_reports_one_snapshot(story):
    before = story.verify()
    assert story.verify(progress=lambda done, total: story.remember("shop", text="meanwhile")) == before
    assert head(story) > before.size


@pytest.mark.parametrize("change", ["stream = 2", "version = 9", "time = 1", "header = 1", "facts = '{}'", "run = 'x'"])
def test_an_edited_envelope_is_named(story, change):
    position = position_of(story, "claim.challenged")
    run(story, f"UPDATE envelopes SET {change} WHERE position = ?", position)
    caught(story, position, "edited")


@pytest.mark.parametrize("change", ["type = 'claim.admitted'", "actor = 'x'", "scope = '/x/'"])
def test_an_edited_header_is_named(story, change):
    run(story, f"UPDATE headers SET {change} WHERE header = 1")
    caught(story, 1, "edited")


def test_an_edited_tree_node_is_named(story):
    (hashes,) = stored(story, "SELECT hashes FROM tree_nodes WHERE position = 32")
    run(story, "UPDATE tree_nodes SET hashes = ? WHERE position = 32", hashes[:-32] + bytes(32))
    caught(story, 32, "tree")


@pytest.mark.parametrize(("column", "value"), [("body", b'{"id":"diet"}'), ("salt", bytes(16)), ("label", "other")])
def test_edited_content_is_named(story, column, value):
    position = position_of(story, "memory.written")
    run(story, f"UPDATE content_rows SET {column} = ? WHERE position = ?", value, position)
    caught(story, position, "so it was edited")


def test_content_deleted_with_no_erasing_event_is_named(story):
    position = position_of(story, "claim.admitted")
    run(story, "DELETE FROM content_rows WHERE position = ?", position)
    caught(story, position, "no event erased it")


def test_an_earlier_forget_does_not_excuse_later_missing_content(story):
    position = story.remember("shop/gone", text="A new start").position
    run(story, "DELETE FROM content_rows WHERE position = ?", position)
    caught(story, position, "no event erased it")


@pytest.mark.parametrize(
    ("kind", "nth", "erase"),
    [
        ("memory.written", 0, lambda ledger: ledger.delete_record("shop/ann", id="diet")),
        ("transcript.appended", 0, lambda ledger: ledger.forget("shop")),
        ("memory.staged", 2, lambda ledger: ledger.discard("shop", all=True)),
        ("claim.admitted", 0, lambda ledger: ledger.forget_account("/", account="sam")),
    ],
)
def test_erased_content_that_was_put_back_is_named(story, kind, nth, erase):
    position = position_of(story, kind, nth)
    row = stored(story, "SELECT * FROM content_rows WHERE position = ?", position)
    erasure = erase(story).position
    assert story.verify().ok
    with unguarded(story) as sql:
        sql.execute("DELETE FROM content_rows WHERE position = ?", [position])
        sql.insert("content_rows", [row])
    caught(story, position, f"the event at {erasure} erased it")


def test_content_with_no_event_is_named(story):
    run(story, "INSERT INTO content_rows VALUES (9999, 1, ?, '', ?)", bytes(16), b"{}")
    caught(story, 9999, "no event")


def test_a_dropped_erasure_is_named_rather_than_what_it_erased(story):
    position = position_of(story, "memory.deleted")
    run(story, "DELETE FROM envelopes WHERE position = ?", position)
    caught(story, position, "missing")


def test_swapped_events_are_named(story):
    with unguarded(story) as sql:
        for old, new in ((5, -1), (7, 5), (-1, 7)):
            sql.execute("UPDATE envelopes SET position = ? WHERE position = ?", [new, old])
    caught(story, 5, "moved")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"time": "2001-01-01T00:00:00.000000Z"}, "time"),
        ({"version": 70}, "version 70"),
        ({"facts": {"challenge": "one"}}, "well-formed"),
        ({"commitment": None}, "commitment"),
        ({"scope": "/"}, "role"),
    ],
)
def test_a_forger_who_mends_the_hashes_is_still_held_to_the_format(story, changes, words):
    position = position_of(story, "challenge.refuted")
    rewrite(story, position, **changes)
    caught(story, position, words)


def test_an_event_by_an_account_that_lacked_the_role_is_named(story):
    caught(
        story, forge(story, "bot", "shop", MessageAppended, content={"role": "user", "text": "hello"}), "role writer"
    )


def test_a_swapped_secret_is_caught_by_the_first_name(story):
    run(story, "UPDATE ledger_meta SET value = ? WHERE name = 'secret'", "00" * 32)
    caught(story, 1, "pseudonym")


def test_an_emptied_table_of_any_read_model_is_named_and_a_rebuild_mends_it(story):
    story.create_token("bot", scope="shop")
    unused = []
    for projection in BUILT_IN:
        for table in projection.tables:
            if stored(story, f"SELECT count(*) FROM {table.name}") == (0,):
                unused.append(table.name)
                continue
            run(story, f"DELETE FROM {table.name}")
            result = story.verify()
            assert (result.ok, result.bad_read_model) == (False, projection.name)
            assert f"{table.name} lacks a row" in result.fault
            story.rebuild(projection.name)
    assert len(unused) <= 1, unused
    assert story.verify().ok


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("UPDATE memories SET status = 'admitted' WHERE status = 'rejected'", "status"),
        ("INSERT INTO grants VALUES ('~eve', '/', 'admin', 0)", "rights"),
        ("INSERT INTO search_vectors VALUES (9999, 1)", "search"),
        ("ALTER TABLE memories RENAME COLUMN status TO state", "status"),
        ("DROP TABLE messages", "transcripts"),
    ],
)
def test_an_edited_read_model_is_named(story, statement, name):
    run(story, statement)
    result = story.verify()
    assert (result.ok, result.bad_read_model, result.bad_position) == (False, name, None)


def test_a_large_sqlite_ledgers_indexes_are_checked_in_another_process(sqlite_db, monkeypatch):
    monkeypatch.setattr("ledger.maintenance.second_process.EVENTS_WORTH_A_PROCESS", 1)
    with Ledger.open(sqlite_db) as ledger:
        ledger.remember("shop", text="Some text")
        with monkeypatch.context() as patch:
            patch.setattr(indexes, "search_fault", lambda sql: "checked here")
            assert ledger.verify().ok
        run(ledger, "INSERT INTO search_vectors VALUES (9999, 1)")
        assert ledger.verify().bad_read_model == "search"


def test_an_index_edited_inside_a_sqlite_file_is_caught(sqlite_db):
    with Ledger.open(sqlite_db) as ledger:
        ledger.remember("shop", id="needle", text="Some text")
        (index,) = stored(ledger, "SELECT rootpage FROM sqlite_master WHERE sql LIKE '%ON scopes (scope)'")
        (size,) = stored(ledger, "PRAGMA page_size")
        scope = ledger.pseudonym(scope="shop").encode()
    data = bytearray(Path(sqlite_db).read_bytes())
    page = slice((index - 1) * size, index * size)
    data[page] = data[page].replace(scope, scope.upper())
    Path(sqlite_db).write_bytes(data)
    with Ledger.open(sqlite_db) as ledger:
        caught(ledger, None, "damaged")


def test_a_sqlite_row_that_is_no_longer_text_is_named(sqlite_db):
    with Ledger.open(sqlite_db) as ledger:
        ledger.apply([{"op": "remember", "scope": "shop", "text": "Some text"}] * 6)
        run(ledger, "UPDATE envelopes SET run = CAST(x'ff' AS TEXT) WHERE position = 5")
        caught(ledger, 5, "cannot be read")


def test_a_log_that_only_grew_passes_its_old_checkpoint_even_after_erasures(story, key):
    checkpoint = story.checkpoint(key)
    story.forget("shop")
    assert story.verify(checkpoint=checkpoint, key=key).ok


def test_only_a_checkpoint_exposes_a_cut_tail(story, key):
    last = story.remember("shop", text="Inconvenient").position
    checkpoint = story.checkpoint(key)
    for table in ("envelopes", "content_rows"):
        run(story, f"DELETE FROM {table} WHERE position = ?", last)
    story.rebuild()
    assert story.verify().ok
    caught(story, last, "cut", checkpoint=checkpoint, key=key)


def test_only_a_checkpoint_exposes_a_careful_rewrite(story, key):
    checkpoint = story.checkpoint(key)
    rewrite(story, position_of(story, "claim.rejected"), actor="owner")
    assert story.verify().ok
    caught(story, None, "rewritten", checkpoint=checkpoint, key=key)


def test_a_log_made_again_from_scratch_fails_the_checkpoint(story, new_db, key):
    with Ledger.open(new_db()) as imitation:
        every_event(imitation)
        caught(imitation, None, "rewritten", checkpoint=story.checkpoint(key), key=key)


def test_a_checkpoint_is_no_use_without_its_key(story, key):
    with pytest.raises(Invalid, match="key: is required"):
        story.verify(checkpoint=story.checkpoint(key))
    with pytest.raises(Invalid, match="checkpoint: is required"):
        story.verify(key=key)
