"""Inputs that once crashed a parser, stalled it or were misread. scripts/fuzz.py looks for more."""

import json
from io import BytesIO

import pytest

from ledger import Invalid, Ledger, restore
from ledger.domain.events.erasures import ScopeForgotten
from ledger.domain.events.repairs import RevertUndone
from ledger.maintenance import json_stream
from tests.audit.tampering import forge


@pytest.fixture
def ledger(sqlite_db):
    with Ledger.open(sqlite_db) as ledger:
        yield ledger


@pytest.fixture
def imported(ledger, tmp_path):
    def imported(format, text):
        (tmp_path / "source").write_text(text)
        return ledger.import_memories(format, tmp_path / "source", scope="new")

    return imported


@pytest.mark.parametrize(
    "value", ["!!bool maybe", "!!timestamp soon", '!!int ""', '!!float ""', '"\\UFFFFFFFF"', "[" * 100 + "]" * 100]
)
def test_front_matter_that_cannot_be_loaded_stays_in_the_note(ledger, imported, value):
    assert imported("markdown", f"---\nfield: {value}\n---\nLikes tea").failed == 0
    assert value in "".join(memory.text for memory in ledger.records("new"))


@pytest.mark.parametrize("value", ["12:30", "1:02:03.5", "1" + ":59" * 400 + ".5"], ids=["time", "duration", "long"])
def test_a_time_of_day_in_front_matter_is_not_a_number_in_base_60(ledger, imported, value):
    imported("markdown", f"---\nstarts: {value}\nseats: 12\n---\nLunch")
    assert [memory.metadata for memory in ledger.records("new")] == [{"starts": value, "seats": 12}]


def test_a_deeply_nested_letta_block_costs_no_other(imported):
    blocks = [{"label": "deep", "value": "One", "metadata": {"a": "NESTED"}}, {"label": "plain", "value": "Two"}]
    text = json.dumps({"name": "sam", "core_memory": blocks}).replace('"NESTED"', "[" * 600 + "]" * 600)
    done = imported("letta", text)
    assert (done.imported, done.failed) == (1, 1)
    assert "deep" in done.failures[0].message


def test_a_dumped_item_with_a_bad_run_costs_no_other(ledger, imported, tmp_path):
    for text in ("One", "Two"):
        ledger.remember("old", text=text, run="chat")
    ledger.write_dump("old", tmp_path / "dump")
    lines = list(map(json.loads, (tmp_path / "dump").read_text().splitlines()))
    lines[1]["run"] = 7
    done = imported("dump", "\n".join(map(json.dumps, lines)))
    assert (done.imported, done.failed) == (1, 1)
    assert (done.failures[0].line, done.failures[0].message) == (2, "run: should be a valid string")


def test_a_scope_that_is_no_pseudonym_fails_verify_and_is_not_repeated(ledger, tmp_path, monkeypatch):
    ledger.remember("shop", text="Kept")
    ledger.backup(tmp_path / "backup")
    monkeypatch.setattr(ledger.engine.services.pseudonyms, "scope", lambda path: "/x/")
    position = forge(ledger, "owner", "other", ScopeForgotten, memories=0, claims=0, staged=0, messages=0)
    assert ledger.verify().fault == f"position {position}: its scope is no pseudonym"
    with pytest.raises(Invalid, match="no event to repeat"):
        restore(tmp_path / "copy.db", tmp_path / "backup")


def test_a_restore_passes_over_an_undo_of_what_is_no_revert(ledger, tmp_path):
    stream = ledger.remember("shop", text="Kept").position
    ledger.backup(tmp_path / "backup")
    forge(ledger, "owner", "shop", RevertUndone, (stream, 1), {"ground": "None"})
    restore(tmp_path / "copy.db", tmp_path / "backup")
    with Ledger.open(tmp_path / "copy.db") as copy:
        assert copy.verify().ok


def test_a_deeply_nested_format_number_is_refused(tmp_path):
    (tmp_path / "backup").write_text('{"kind": "memory-ledger backup", "format": ' + "[" * 1000 + "]" * 1000 + "}")
    with pytest.raises(Invalid, match="this release reads format"):
        restore(tmp_path / "copy.db", tmp_path / "backup", as_it_was=True)


def test_a_number_that_lies_across_two_reads_is_one_value(monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK_BYTES", 1)
    items = filter(None, json_stream.JsonStream(BytesIO(b"[1.5, 2e3, 4E-1]")))
    assert [value for _, value in items] == [1.5, 2000, 0.4]
