"""The commands, as the manual uses them and as people misuse them."""

import json
import re
import shlex
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.doors.cli.dispatch import run
from tests.audit import tampering

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, checks its exit status, and returns all that it printed."""
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        ended = run(shlex.split(line.removeprefix("memory-ledger ")))
        printed = "".join(capsys.readouterr())
        assert ended == status, (line, printed)
        return printed

    return command


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def run_page(command, page):
    for program in blocks(page, "python"):
        exec(program, {})
    return "".join(command(line) for block in blocks(page, "sh") for line in block.splitlines())


def test_the_audit_page_runs_and_prints_the_timeline_that_it_shows(command):
    printed, (timeline,) = run_page(command, "audit.md"), blocks("audit.md", "text")
    assert re.sub(r"\S+ \S+ UTC", "", timeline) in re.sub(r"\S+ \S+ UTC", "", printed)
    assert "Hidden as of position 10. It is suspended" in printed
    assert re.search(r"sys:refunds +admitted +suspended", printed)
    assert re.search(r"9 +\S+ \S+ +bot +acme/alice +recall +sys:refunds +1", printed)
    assert printed.count("Proved: ") == 2


def test_the_erasure_page_runs_and_restores_nothing_that_was_erased(command):
    assert re.search(r"type +scope.forgotten", run_page(command, "erasure.md"))
    assert not re.search(b"vegetarian|acme/bob|carol", Path("restored.db").read_bytes())


def test_a_failed_verification_exits_with_1_and_says_where(command):
    command("remember shop hello")
    with Ledger.open() as ledger:
        tampering.run(ledger, "DELETE FROM memories")
        assert "rebuild status" in command("verify", 1)
        tampering.run(ledger, "DELETE FROM content_rows WHERE position = 2")
    assert "position 2" in command("verify", 1)
    answer = json.loads(command("verify --json", 1))
    assert (answer["ok"], answer["size"], answer["bad_position"]) == (False, 2, 2)


def test_stored_text_in_a_timeline_cannot_drive_the_terminal_or_imitate_a_step(command):
    with Ledger.open() as ledger:
        ledger.remember("shop", id="a", text="one\x1b[2J\n2026-01-01 00:00:00 UTC  #3  sam admitted it")
    printed = command("history shop a")
    assert "\x1b" not in printed
    assert len(printed.splitlines()) == 2


@pytest.mark.parametrize("line", ["checkpoint --key key", "prove 1 --key key", "list-erasures"])
def test_no_output_replaces_a_key_or_the_ledger_but_each_replaces_its_own_sort(command, line):
    command("remember shop hello")
    command("make-key key")
    for name in ("key", "memory-ledger.db"):
        before = Path(name).read_bytes()
        assert name in command(f"{line} --out {name}", 1)
        assert Path(name).read_bytes() == before
    for _ in range(2):
        command(f"{line} --out output")
    assert Path("output").read_text(encoding="utf-8") == command(line)


def test_slips_get_one_line_that_names_the_cause(command):
    for line in ("verify", "backup b", "list-erasures"):
        assert "no ledger at memory-ledger.db" in command(line, 1)
    assert "no file nowhere" in command("restore nowhere", 1)
    assert not list(Path().iterdir())
    command("remember shop hello")
    public = command("make-key key").splitlines()[0]
    command("checkpoint --key key --out signed")
    command(f"verify --checkpoint signed --key {public}")
    Path("wide").write_text(Path("signed").read_text(encoding="utf-8"), encoding="utf-16")
    for line, cause in {
        "make-key key": "already exists",
        "checkpoint --key key.pub": "a public key cannot sign",
        f"verify --checkpoint signed --key {public[:-4]}": "not an Ed25519 key",
        "verify --checkpoint wide --key key.pub": "not UTF-8",
        "verify --checkpoint key.pub --key key.pub": "a signed note is",
        "check-proof signed --key key.pub": "should begin with",
        "prove 3 --checkpoint signed": "from 1 to 2",
        "list-erasures --since 9": "from 0 to 2",
        "backup missing/b": "cannot write missing/b",
        "--as bot backup b": "direct access",
        "--as bot restore b": "direct access",
    }.items():
        printed = command(line, 1)
        assert cause in printed
        assert printed.count("\n") == 1
    assert "--checkpoint" in command("prove 1", 2)
