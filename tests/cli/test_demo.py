import re
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def temporary_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("demo")))


def test_the_story_plays_out(cli):
    ran = cli("demo")
    assert ran.status == 0
    assert re.findall(r"Status: (\w+)", ran.out) == ["candidate", "admitted", "suspended", "admitted"]
    assert "Shown to billing-bot, in the run payout-3" in ran.out
    assert re.search(r"payout +stale", ran.out)
    assert 'now recalls "Wants refunds as store credit."' in ran.out
    for words in (
        "forbidden, because shop is guarded",
        "the proof shows the revert",
        "It is replayed",
        "refused as forgotten",
        "3 cases wait",
        "events verify",
    ):
        assert words in ran.out


def test_every_suggested_command_works(bare):
    suggested = re.findall(r"^  memory-ledger (.*)", bare("demo").out, re.MULTILINE)
    assert len(suggested) > 3
    # The console serves until it is stopped, and has tests of its own.
    for line in (line for line in suggested if not line.endswith(" console")):
        ran = bare(line)
        assert (ran.status, ran.err) == (0, "")
        assert "Nothing found" not in ran.out


def test_it_runs_twice_and_leaves_the_default_ledger_alone(bare, monkeypatch):
    monkeypatch.setenv("MEMORY_LEDGER_DB", "mine.db")
    first, second = bare("demo --json").json, bare("demo --json").json
    assert (first["verified"], second["verified"]) == (True, True)
    assert first["db"] != second["db"]
    assert list(Path().iterdir()) == []


def test_it_refuses_a_ledger_that_exists(cli):
    position = cli("remember acme tea --json").json["position"]
    assert cli("demo --json").json["error"]["code"] == "conflict"
    assert cli("position acme --json").json["position"] == position
