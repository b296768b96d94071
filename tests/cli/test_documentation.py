import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.doors.cli import operations, subcommands
from ledger.doors.cli.root import MAIN_COMMANDS
from ledger.operations.catalogue import OPERATIONS
from scripts.write_reference import PAGE, reference

GENERATED = [name for name in OPERATIONS if name not in ("record", "dump")]


def test_the_reference_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: python scripts/write_reference.py"


@pytest.mark.parametrize("name", subcommands.names())
def test_each_command_has_a_heading_and_an_example_in_its_help(bare, name):
    found = subcommands.find(name)
    assert found.group in subcommands.GROUPS
    assert found.summary
    assert found.examples
    ran = bare(f"{name} --help")
    assert ran.status == 0
    assert all(f"  {example}\n" in ran.out for example in found.examples)


def test_the_overview_leads_with_the_main_commands_and_lists_every_one(bare):
    main, every = re.split("Main commands:|All commands:|Options:", bare("--help").out)[1:3]
    assert re.findall(r"^  ([a-z-]+) ", main, re.MULTILINE) == list(MAIN_COMMANDS)
    listed = re.findall(r"[a-z-]+", " ".join(line[16:] for line in every.splitlines()))
    assert sorted(listed) == sorted(subcommands.names())
    assert bare("") == bare("help") == bare("--help")
    assert bare("help remember") == bare("remember -h")


def test_the_version_is_the_installed_packages(bare, monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", {"memory-ledger": "7.1"}.get)
    assert bare("--version") == (0, "memory-ledger 7.1\n", "")


@pytest.mark.parametrize("name", GENERATED)
def test_an_operations_example_runs_and_means_what_its_json_does(bare, monkeypatch, name):
    with Ledger.open("memory-ledger.db") as ledger:
        for op in ("grant", "remember", "propose", "admit", "record")[: {"propose": 2, "redact": 4}.get(name)]:
            getattr(ledger, op)(**OPERATIONS[op].example)
        ledger.remember("acme", id="refund", text="Refund the order", layer="procedural")
        while name == "redact" and ledger.position("/").position <= OPERATIONS[name].example["position"]:
            ledger.append_transcript("acme/alice", role="user", text="A password")
        while name == "outcome" and ledger.position("/").position <= OPERATIONS[name].example["position"]:
            ledger.forget("acme/bob")
        if name != "propose":
            ledger.challenge("acme", id="sys:refunds", ground="Unsure")
    performed, read = [], operations._fields
    monkeypatch.setattr(operations, "_fields", lambda *given: performed.append(read(*given)) or performed[-1])
    (example,) = subcommands.find(name).examples
    ran = bare(example.removeprefix("memory-ledger"))
    assert ran.status == 0, ran.err
    assert performed == [OPERATIONS[name].example]


@pytest.mark.parametrize("page", ["cli.md", "import.md"])
def test_the_guides_examples_run(bare, page):
    guide = PAGE.with_name(page).read_text(encoding="utf-8")
    for name, content in re.findall(r"`([\w.]+)`:\n\n```\w*\n(.*?)```", guide, re.DOTALL):
        Path(name).write_text(content, encoding="utf-8")
    with closing(sqlite3.connect("store.db")) as store:
        store.execute("CREATE TABLE store AS SELECT 'ann' prefix, 'diet' key, '{}' value, '2026-03-01' updated_at")
    sessions = "".join(re.findall(r"```console\n(.*?)```", guide, re.DOTALL)).split("$ memory-ledger ")[1:]
    assert len(sessions) > 5
    for session in sessions:
        line, _, shown = session.partition("\n")
        ran = bare("", *shlex.split(line))
        assert ran.err + ran.out == shown
    for program in re.findall(r"```python\n(.*?)```", guide, re.DOTALL):
        exec(program, {})
