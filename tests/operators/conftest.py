import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EVIDENCE = [{"kind": "url", "ref": "https://example.com/canary-ref", "digest": "d"}]


@pytest.fixture
def examples():
    """The fenced blocks of one language in a page of the manual."""
    return lambda page, language: re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts the command in a scratch folder, and kills it after the test."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    started = []

    def start(db, *words):
        command = [sys.executable, "-m", "ledger", "--db", db, *words]
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def stored_bytes():
    """A SQLite ledger's files, or every live row of a PostgreSQL one."""

    def read(ledger):
        database = ledger.engine.database
        if database.file:
            # Closing a file that SQLite has open in this process would drop its locks.
            return subprocess.run(["cat", *database.file.parent.iterdir()], capture_output=True, check=True).stdout
        with database.reading() as sql:
            return repr([sql.rows(f"SELECT * FROM {table}") for table in sql.tables()]).encode()

    return read


@pytest.fixture
def story():
    """Writes a little of everything. All that is typed in the scope `acme/canary` has that word in it."""

    def tell(ledger):
        scope = "acme/canary"
        ledger.grant("acme", account="bot", role="writer")
        bot = ledger.as_account("bot")
        bot.remember(scope, id="canary-id", text="canary text", metadata={"canary": 1}, idempotency_key="canary-key")
        bot.stage(scope, records=[{"text": "staged canary"}], batch="canary")
        bot.append_transcript(scope, role="user", text="canary said")
        entries = [{"id": "canary-entry", "kind": "note", "text": "canary entry"}]
        ledger.record(scope, about="canary-about", entries=entries, idempotency_key="canary-request")
        bot.propose(scope, id="sys:canary", text="canary claim", evidence_refs=EVIDENCE)
        bot.challenge(scope, id="sys:canary", ground="canary ground", evidence_refs=EVIDENCE)
        ledger.remember("acme", id="how", text="Ask first", layer="procedural")
        ledger.approve_procedure("acme", id="how")
        evidence = [{"kind": "url", "ref": "r", "digest": "d"}]
        for name in "abcde":
            bot.propose("acme", id=f"sys:{name}", text=f"Claim {name}", evidence_refs=evidence)
        ledger.admit("acme", id="sys:a", ground="ok")
        ledger.admit("acme", id="sys:b", ground="ok", supersedes=["sys:a"])
        ledger.reject("acme", id="sys:c", ground="no")
        bot.challenge("acme", id="sys:b", ground="bot's doubt", evidence_refs=evidence)
        bot.challenge("acme", id="sys:d", ground="hm")
        ledger.retract("acme", id="sys:d", ground="gone")

    return tell
