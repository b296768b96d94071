import json
from pathlib import Path

import pytest

EVIDENCE = json.dumps([{"kind": "url", "ref": "https://example.org", "digest": "d"}])


def test_a_memory_is_written_and_read_back(cli):
    written = cli(
        """remember acme 'Likes tea' --id drink --salience .75 --layer EPISODIC --metadata '{"n": 1}' --json"""
    )
    assert written.json["revision"] == 1
    record = cli("get-record acme drink --json").json["record"]
    assert (record["text"], record["salience"], record["layer"]) == ("Likes tea", 0.75, "episodic")
    assert record["metadata"] == {"n": 1}


def test_underscores_dashes_and_named_fields_all_mean_the_same(bare):
    bare("remember acme tea --id drink")
    spellings = ["get-record acme drink", "get_record acme --id drink", "Get-Record --scope acme drink"]
    assert [bare(f"{line} --json").json["record"]["text"] for line in spellings] == ["tea"] * 3


def test_shared_options_go_before_or_after_the_command(bare):
    bare("--db=one.db grant acme bot writer")
    assert bare("--json --as bot --db one.db remember acme tea --id a").json["id"] == "a"
    assert bare("get-record acme a --db one.db --json").json["record"]["author"] == "bot"
    assert bare("remember other tea --db one.db --as bot --json").json["error"]["code"] == "forbidden"
    assert not Path("memory-ledger.db").exists()


def test_shared_options_reach_a_command_within_a_group(bare):
    bare("--db one.db remember acme tea")
    for line in ("--db one.db --json token list", "token --db one.db list --json", "token list --db one.db --json"):
        assert bare(line).json["items"] == []


def test_a_commands_own_account_is_not_taken_for_the_acting_one(bare):
    bare("grant acme bot writer")
    assert bare("token create bot --scope acme").status == 0
    assert [token["account"] for token in bare("token list --json").json["items"]] == ["bot"]


def test_the_environment_names_the_ledger_unless_db_does(bare, monkeypatch):
    monkeypatch.setenv("MEMORY_LEDGER_DB", "from-env.db")
    bare("remember acme tea")
    bare("remember acme tea --db named.db")
    assert sorted(path.name for path in Path().glob("*.db")) == ["from-env.db", "named.db"]


@pytest.mark.parametrize("text", ["007", "@home", "[1]", "null", "true"])
def test_text_that_looks_like_something_else_stays_text(bare, text):
    bare("remember acme", text, "--id", text)
    assert bare("get-record --json acme", text).json["record"]["text"] == text


def test_text_may_begin_with_a_dash(bare):
    bare("remember acme --id a -- '-5 degrees'")
    bare("remember acme --id b --text --json")
    assert [item["text"] for item in bare("record-page acme --json").json["items"]] == ["-5 degrees", "--json"]


def test_a_json_field_comes_from_a_file(bare):
    Path("records.json").write_text('[\r\n{"id": "a", "text": "é"}\r\n]', encoding="utf-8-sig")
    assert bare("stage acme --records @records.json --json").json["ids"] == ["a"]
    Path("records.json").write_text('[\n{"id" "a"}]')
    assert "records: records.json, line 2: not valid JSON" in bare("stage acme --records @records.json").err


def test_a_list_of_names_is_repeated_or_json(bare):
    for id in ("sys:a", "sys:b"):
        bare(f"propose acme claim --id {id} --evidence-refs", EVIDENCE)
    bare("propose acme claim --id sys:c --supersedes sys:a --supersedes sys:b --evidence-refs", EVIDENCE)
    assert bare("get-record acme sys:c --json").json["record"]["supersedes"] == ["sys:a", "sys:b"]
    assert bare("admit acme sys:c fine --json").json["error"]["code"] == "conflict"
    assert bare("admit acme sys:c fine --supersedes [] --json").json["status"] == "admitted"


def test_a_flag_that_is_on_by_default_can_be_turned_off(bare):
    bare("remember acme steps --layer procedural")
    assert [len(bare(f"procedures acme --json {flag}").json["items"]) for flag in ("", "--no-drafts")] == [1, 0]


def test_as_of_is_a_position_or_a_time(bare):
    first = bare("remember acme old --id a --json").json["position"]
    bare("remember acme new --id a")
    assert bare(f"get-record acme a --as-of {first} --json").json["record"]["text"] == "old"
    assert bare("record-page acme --as-of 2001-01-01T00:00:00Z --json").json["items"] == []


def test_the_hint_leads_to_the_next_page(cli):
    for text in ("first", "second"):
        cli(f"remember acme {text} --id {text}")
    page = cli("record-page acme --limit 1")
    last = cli("record-page acme --limit 1 " + page.err.partition("add: ")[2])
    assert ("first" in page.out, "second" in page.out) == (True, False)
    assert ("first" in last.out, "second" in last.out, last.err) == (False, True, "")


def test_reading_creates_no_ledger(cli):
    for _ in range(2):
        ran = cli("record-page acme")
        assert ran.status == 1
        assert "there is no ledger at" in ran.err


@pytest.mark.parametrize(
    "line",
    [
        "forget acme",
        "revoke acme bot",
        "forget-account / bot",
        "delete-record acme a",
        "publish acme",
        "discard acme",
        "sweep acme",
        "dump acme",
    ],
)
def test_a_write_that_stores_nothing_creates_no_ledger(cli, db, line):
    for _ in range(2):
        ran = cli(line)
        assert ran.status == 1
        assert "there is no ledger at" in ran.err
    assert "://" in db or (db in ran.err and not Path(db).exists())


def test_a_missing_ledger_is_named_and_no_file_appears(bare):
    assert "absent.db" in bare("--db absent.db log acme").err
    assert bare("remember acme/ tea").status == 1
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("remember acme tea --salience high", 1, "salience: should be a valid number"),
        ("remember acme tea --metadata {n:1}", 1, "metadata: not valid JSON"),
        ("remember acme tea --metadata @absent.json", 1, "absent.json: No such file"),
        ("remember acme \udcff", 1, "text: holds a lone surrogate"),
        ("record-page acme --limit 0", 1, "limit: should be greater"),
        ("remember acme", 2, "TEXT is missing"),
        ("propose acme claim", 2, "--evidence-refs is missing"),
        ("remember acme likes tea", 2, "extra argument"),
        ("remember acme tea --text coffee", 2, "one argument too many"),
        ("remember acme tea --salince 1", 2, "--salience"),
        ("remembr acme tea", 2, "'remember'"),
        ("--db", 2, "requires an argument"),
        ("--json", 2, "Missing command"),
    ],
)
def test_an_error_is_one_line_that_names_its_cause(bare, line, status, words):
    ran = bare(line)
    assert (ran.status, ran.out, ran.err.count("\n")) == (status, "", 1)
    assert words in ran.err
