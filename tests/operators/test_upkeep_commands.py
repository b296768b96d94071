import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from ledger import Ledger
from ledger.domain.events import EVENT_TYPES
from ledger.doors.cli.dispatch import run
from ledger.maintenance.schemas import event_schema

PUBLISHED = Path(__file__).parents[2] / "docs" / "schemas" / "v1"


@pytest.fixture
def command(sqlite_db, story, capsys):
    with Ledger.open(sqlite_db) as ledger:
        story(ledger)

    def command(*words):
        assert run(["--db", sqlite_db, *words]) == 0
        return capsys.readouterr().out

    return command


def test_the_published_schemas_are_current():
    published = {path.stem: json.loads(path.read_text()) for path in PUBLISHED.iterdir()}
    assert published == {name: event_schema(name) for name in EVENT_TYPES}, (
        "memory-ledger schemas --out docs/schemas/v1"
    )


def test_cloud_events_carry_data_that_meets_its_schema_before_and_after_erasure(command):
    schemas = {
        schema["$id"]: Draft202012Validator(schema) for schema in json.loads(command("schemas", "--json")).values()
    }
    lines = command("tail", "--after", "0", "--format", "cloudevents")
    command("forget", "acme")
    for event in map(json.loads, (lines + command("tail", "--after", "0", "--format", "cloudevents")).splitlines()):
        assert (event["specversion"], event["id"]) == ("1.0", str(event["data"]["position"]))
        schemas[event["dataschema"]].validate(event["data"])
        assert not schemas[event["dataschema"]].is_valid(event["data"] | {"facts": None})


def test_tail_shows_the_last_ten_or_what_a_consumer_has_not_seen(command):
    assert len(command("tail").splitlines()) == 10
    assert len(command("tail", "--consumer", "billing").splitlines()) > 10
    command("remember", "acme", "one more")
    assert json.loads(command("status", "--json"))["consumers"][0]["lag"] == 1
    assert "billing" in command("status")
    assert json.loads(command("tail", "--consumer", "billing"))["content"]["text"] == "one more"


def test_tail_follows_another_process(ledger, db, start):
    ledger.remember("acme", text="one")
    lines = start(db, "tail", "--follow", "--type", "memory.written").stdout
    assert json.loads(next(lines))["content"]["text"] == "one"
    ledger.remember("acme", text="two")
    assert json.loads(next(lines))["content"]["text"] == "two"


def test_the_upkeep_commands_say_what_they_did(command, tmp_path):
    assert command("rebuild", "STATUS").startswith("Rebuilt status from")
    assert command("scrub") == "No erasure is pending.\n"
    assert "without names or text" in command("export", str(tmp_path / "out"))
    assert "draft procedures" in command("stats", "acme")


def test_the_manuals_feed_example_runs(examples, sqlite_db, command, monkeypatch, capsys):
    monkeypatch.setenv("MEMORY_LEDGER_DB", sqlite_db)
    exec(examples("analytics.md", "python")[0], {})
    assert len(capsys.readouterr().out.splitlines()) == 2
