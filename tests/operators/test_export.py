import json
import shutil

import duckdb
import pyarrow.parquet as pq
import pytest

from ledger import Conflict, Ledger
from ledger.maintenance.export import run
from tests.audit.samples import every_event
from tests.contract.helpers import get, items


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


def test_analysts_get_hidden_statuses_lineage_and_receipts(ledger, out, examples):
    every_event(ledger)
    ledger.as_account("bot").recall("shop/ann", query="boat", run="chat-9")
    ledger.export(out, content=True)
    trip, city = (get(ledger, "shop/ann", id).stream for id in ("trip", "city"))
    changes = select("status", "status_changes", f"WHERE stream = {trip} AND sort = 'memory' ORDER BY position")
    assert changes == [(step.status,) for step in items(ledger.history, "shop/ann", id="trip")[1:]]
    assert {"stale", "retired", "superseded"} <= {status for (status,) in select("status", "status_changes")}
    edges = select("revision, source, source_revision", "lineage_edges", f"WHERE stream = {trip} ORDER BY position")
    assert edges == [(1, city, 1), (2, city, 1)]
    assert duckdb.connect().sql(examples("analytics.md", "sql")[1]).fetchall() == [("chat-9", "bot", "trip")]


def test_status_names_a_content_folder_until_it_is_cleared_or_dropped(ledger, out):
    ledger.remember("acme/ann", text="A secret")
    ledger.export(out, content=True)
    ledger.export(out.with_name("plain"))
    assert ledger.status().stale_exports == []
    for clear in (ledger.export, ledger.drop_export):
        ledger.forget("acme/ann")
        assert [(each.folder, each.erasures) for each in ledger.status().stale_exports] == [(str(out), 1)]
        assert clear(out)
        assert ledger.status().stale_exports == []


def test_a_name_that_was_erased_does_not_return_to_earlier_rows(ledger, out):
    ledger.remember("acme/ann", text="Before")
    ledger.forget("acme/ann")
    ledger.remember("acme/ann", text="After")
    ledger.export(out, content=True)
    assert select("scope_name", "events") == [(None,)] * 3 + [("acme/ann",)] * 2


def test_a_folder_in_the_first_layout_is_written_again(ledger, story, out):
    story(ledger)
    ledger.export(out, content=True)
    for table in ("lineage_edges", "receipts"):
        shutil.rmtree(out / table)
    for part in out.rglob("*.parquet"):
        pq.write_table(pq.read_table(part).drop_columns("run"), part)
    (out / "_export.json").write_text(json.dumps(json.loads((out / "_export.json").read_text()) | {"format": 1}))
    head = ledger.forget("acme/canary").position
    assert ledger.export(out).content
    assert select("position, run", "events") == [(at, None) for at in range(1, head + 1)]
    assert select("*", "receipts") == [] and "canary" not in everything(out)
