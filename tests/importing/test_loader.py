from pathlib import Path

import pytest

from ledger import Invalid
from ledger.maintenance.importing import loader

ROWS = "id,scope,text\na,ann,Likes tea\nb,ann,Has a dog\nc,bob,Plays golf\n"


def counts(done):
    return done.imported, done.skipped, done.failed


@pytest.fixture
def load(ledger, saved):
    """Imports a spreadsheet, and checks that a dry run foretold the result."""

    def load(content=ROWS, by=ledger, **how):
        before = ledger.position("/").position
        plan = by.import_memories("csv", saved(content), scope="acme", dry_run=True, **how)
        assert ledger.position("/").position == before
        done = by.import_memories("csv", saved(content), scope="acme", **how)
        assert (counts(plan), plan.failures) == (counts(done), done.failures)
        return done

    return load


def test_a_second_import_adds_nothing_and_keeps_later_edits(ledger, load):
    assert counts(load()) == (3, 0, 0)
    edited = ledger.remember("acme/ann", id="a", text="Likes coffee")
    assert counts(load()) == (0, 3, 0)
    assert ledger.position("/").position == edited.position
    assert counts(load(ROWS + "d,bob,Owns a boat\n")) == (1, 3, 0)


def test_nothing_erased_comes_back_even_from_a_changed_source(ledger, load, held):
    load()
    ledger.delete_record("acme/ann", id="a")
    ledger.forget("acme/bob")
    for content in (ROWS, ROWS.replace("tea", "green tea") + "d,bob,Owns a boat\n"):
        done = load(content)
        assert (done.imported, done.failed, done.erased) == (0, 0, done.skipped - 1)
    assert list(held(ledger)) == [("acme/ann", "b")]


def test_since_brings_back_only_what_was_erased_before_it(ledger, load, held):
    load()
    since = ledger.forget("acme/bob").position
    ledger.delete_record("acme/ann", id="a")
    assert [counts(load(since=since)) for _ in range(2)] == [(1, 2, 0), (0, 3, 0)]
    assert list(held(ledger)) == [("acme/ann", "b"), ("acme/bob", "c")]


def test_an_id_in_use_is_reported_and_not_written_over(ledger, load):
    ledger.remember("acme/ann", id="a", text="Mine")
    done = load(ROWS + "b,ann,Has a cat\nb,ann,Has a dog\n")
    assert counts(done) == (2, 1, 2)
    assert [(each.line, each.code) for each in done.failures] == [(2, "conflict"), (5, "conflict")]
    assert [each.text for each in ledger.records("acme/ann")] == ["Mine", "Has a dog"]


def test_revert_takes_back_the_run_and_nothing_else(ledger, load):
    ledger.remember("acme/ann", id="own", text="Mine")
    ledger.revert("acme", runs=[load().run], ground="wrong file")
    assert [each.id for scope in ("acme/ann", "acme/bob") for each in ledger.records(scope)] == ["own"]


def test_an_account_imports_only_where_it_may_write(ledger, load):
    ledger.grant("acme/ann", account="bot", role="writer")
    done = load(by=ledger.as_account("bot"))
    assert (counts(done), done.failures[0].code) == ((2, 0, 1), "forbidden")
    assert ledger.get_record("acme/ann", id="a").record.author == "bot"


def test_rows_are_written_in_batches_while_the_source_is_read(local, saved, monkeypatch):
    monkeypatch.setattr(loader, "_ROWS_AT_ONCE", 300)
    seen = []
    source = saved("text\n" + "".join(f"note {number}\n" for number in range(2_100)))
    local.import_memories("csv", source, scope="acme", progress=lambda *_: seen.append(local.position("/").position))
    assert 0 < seen[0] < seen[-1] < local.position("/").position


def test_every_failure_is_passed_on_though_the_result_keeps_few(local, saved, monkeypatch):
    monkeypatch.setattr(loader, "_FAILURES_KEPT", 2)
    told = []
    done = local.import_memories("csv", saved("id,text\n" + "a,\n" * 5), scope="acme", on_failure=told.append)
    assert (done.failed, len(done.failures), [each.line for each in told]) == (5, 2, [2, 3, 4, 5, 6])


@pytest.mark.parametrize(
    ("format", "how", "path"),
    [
        ("excel", {}, "format"),
        ("csv", {"scope": "acme/"}, "scope"),
        ("csv", {"timezone": "Mars/Olympus"}, "timezone"),
        ("csv", {"encoding": "runes"}, "encoding"),
        ("csv", {"since": 99}, "since"),
        ("csv", {"columns": {"colour": "id"}}, "columns"),
        ("mem0", {"columns": {"text": "id"}}, "columns"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(local, saved, format, how, path):
    with pytest.raises(Invalid) as refusal:
        local.import_memories(format, saved(ROWS), **{"scope": "acme"} | how)
    assert (refusal.value.path, local.position("/").position) == (path, 0)


def test_the_command_reports_each_bad_row_and_exits_with_1(cli, saved):
    ran = cli("import csv --scope acme --json", saved(ROWS + "d,bob,\nsys:e,bob,Reserved\n"))
    assert (ran.status, ran.json["imported"], ran.json["skipped"], ran.json["failed"]) == (1, 3, 0, 2)
    assert [line.split(": ")[1:3] for line in ran.err.splitlines()] == [["line 5", "text"], ["line 6", "id"]]
    assert len(cli("log acme --json --types memory.written --run", ran.json["run"]).json["items"]) == 3


def test_the_command_that_the_import_suggests_takes_it_back(bare, saved):
    suggested = bare("import csv --scope acme", saved(ROWS)).out.partition("memory-ledger ")[2]
    assert bare(suggested).status == 0
    assert bare("record-page acme/ann --json").json["items"] == []


@pytest.mark.parametrize(
    ("line", "status"),
    [("csv source --dry-run", 0), ("csv absent", 1), ("letta source", 1), ("langgraph source", 1), ("csv .", 1)],
)
def test_a_dry_run_or_an_unreadable_source_creates_no_ledger(bare, saved, line, status):
    saved(ROWS)
    assert bare(f"import {line} --scope acme").status == status
    assert [path.name for path in Path().iterdir()] == ["source"]
