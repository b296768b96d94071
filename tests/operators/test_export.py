import duckdb
import pyarrow.parquet as pq
import pytest

from ledger import Conflict, Ledger
from ledger.maintenance.export import run


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "_EVENTS_PER_FILE", 12)
    monkeypatch.setattr(run, "_EVENTS_PER_BATCH", 5)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "warehouse"


def select(columns, table, rest="ORDER BY position"):
    return duckdb.connect().sql(f"SELECT {columns} FROM 'warehouse/{table}/*.parquet' {rest}").fetchall()


def everything(folder):
    """Decompressed, since a search of the raw bytes could not fail."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != "_export.json"]
    return repr([pq.read_table(path).to_pylist() for path in files])


def test_duckdb_gets_the_ledgers_own_answers(ledger, story, out, examples):
    assert ledger.export(out).events == 0 and select("*", "reviews") == []
    story(ledger)
    ledger.export(out)
    ledger.refute("acme", id="sys:b", challenge=1, ground="unfounded")
    ledger.remember("acme", id="how", text="No longer a procedure")
    ledger.delete_record("acme", id="sys:c")
    assert ledger.export(out).events == 3
    assert "canary" not in everything(out) and "acme" not in everything(out)
    assert select(
        "position, strftime(make_timestamp(epoch_us(time)), '%Y-%m-%dT%H:%M:%S.%fZ'), type, stream", "events"
    ) == [(event.position, event.time, event.type, event.stream) for event in ledger.log("/").items]
    below = f"WHERE list_contains(ancestors, '{ledger.pseudonym(scope='acme/canary')}')"
    assert select("count(*)", "events", below) == [(len(ledger.log("acme/canary").items),)]
    assert select("status", "status_changes", "WHERE sort = 'procedure' ORDER BY position") == [
        ("draft",),
        ("approved",),
        ("published",),
    ]
    stream = ledger.get_record("acme", id="sys:b").record.stream
    assert select("position, role", "reviews", f"WHERE stream = {stream} ORDER BY position") == [
        (review.position, review.role) for review in ledger.reviews("acme", id="sys:b").items
    ]
    assert select("entries", "record_requests") == [(1,)]
    ledger.forget("acme/canary")
    ledger.export(out)
    by_status = dict(duckdb.connect().sql(examples("analytics.md", "sql")[0]).fetchall())
    assert by_status == {status: count for status, count in ledger.stats("/").claims.items() if count}


@pytest.mark.parametrize("flag", [True, False])
def test_erased_text_leaves_a_content_folder_with_or_without_the_flag(ledger, story, out, flag):
    story(ledger)
    ledger.remember("acme", id="single", text="one deleted memory")
    ledger.export(out, content=True)
    assert all(words in everything(out) for words in ("canary text", "canary ground", "bot's doubt", "one deleted"))
    assert not any(path.stat().st_mode & 0o077 for path in (out, *out.rglob("*")))
    ledger.forget("acme/canary")
    ledger.delete_record("acme", id="single")
    ledger.forget_account("/", account="bot")
    assert ledger.export(out, content=flag).files_rewritten
    assert not any(words in everything(out) for words in ("canary", "'bot'", "bot's doubt", "one deleted"))
    assert select("content IS NULL", "events") == [(event.content is None,) for event in ledger.log("/").items]


def test_an_interrupted_export_resumes_with_no_duplicate(ledger, story, out, monkeypatch):
    story(ledger)
    save = run.Folder.save_manifest

    def fail_on_second_file(folder):
        if folder.manifest.position > 12:
            raise KeyboardInterrupt
        save(folder)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(run.Folder, "save_manifest", fail_on_second_file)
        ledger.export(out)
    monkeypatch.setattr(run, "_EVENTS_PER_FILE", 7)
    head = ledger.export(out).position
    assert select("position", "events") == [(at,) for at in range(1, head + 1)]


def test_a_folder_that_does_not_fit_is_refused(ledger, new_db, story, out):
    story(ledger)
    ledger.export(out)
    with Ledger.open(new_db()) as other, pytest.raises(Conflict, match="another ledger"):
        other.export(out)
    with pytest.raises(Conflict, match="without content"):
        ledger.export(out, content=True)
    with pytest.raises(Conflict, match="another export"):
        ledger.export(out, progress=lambda *_: ledger.export(out))
    next((out / "events").iterdir()).unlink()
    with pytest.raises(Conflict, match="removed"):
        ledger.export(out)
