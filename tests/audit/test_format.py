"""The formats are frozen: today's code opens files that were made then, and docs/format.md is enough to check them."""

import gzip
import hmac
import json
import re
import subprocess
import sys
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import pytest

from ledger import Ledger, check_proof, restore
from ledger.domain.events import EVENT_TYPES
from ledger.domain.events.erasures import MemoryDeleted
from ledger.domain.events.memories import MessageAppended
from ledger.log.schema import FORMAT_VERSION
from ledger.maintenance.verify.roles import NEEDS, UPWARD
from projections.registry import BUILT_IN, version_setting
from tests.audit.samples import answers, every_event
from tests.audit.tampering import forge, run, stored
from tests.contract.helpers import code, entry, items, link, proof, record

PAGE = (Path(__file__).parents[2] / "docs" / "format.md").read_text(encoding="utf-8")


class Frozen:
    def __init__(self, format):
        self.format, self.folder = format, Path(__file__).with_name(f"format_{format}")
        self.key, self.backup = self.folder / "key.pub", self.folder / "backup.jsonl"

    def __getitem__(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def install(self, db):
        (file,) = self.folder.glob("ledger.sqlite*")
        Path(db).write_bytes(gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes())
        return db

    def assert_as_it_was(self, ledger, name, checkpoint):
        assert ledger.verify(checkpoint=self[checkpoint], key=self.key).fault is None
        assert answers(ledger) == json.loads(self["answers.json"])[name]


LATEST = Frozen(FORMAT_VERSION)


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), ids="format_{}".format)
def frozen(request):
    return Frozen(request.param)


def open_then(db):
    """With the clock stopped before any sweep is due."""
    return Ledger.open(db, create=False, clock=lambda: datetime(2026, 1, 1, tzinfo=UTC))


def test_a_frozen_ledger_opens_answers_as_it_did_and_takes_new_events(frozen, sqlite_db):
    with open_then(frozen.install(sqlite_db)) as ledger:
        frozen.assert_as_it_was(ledger, "ledger", "ledger.checkpoint")
        assert ledger.remember("shop/ann", id="diet", text="Ann is vegetarian", idempotency_key="diet-1").replayed
        entries = [entry("e1"), entry("e2", "Orders stalled"), entry("e3", "A doomed entry")]
        assert (
            code(record, ledger, entries=entries, relations=[link("e1", "e2")], evidence=[proof("v1")]) == "forgotten"
        )
        assert ledger.as_account("bot").remember("shop/ann", id="diet", text="Ann eats fish").revision == 3
        ledger.forget("shop")
        assert ledger.verify().fault is None


def test_read_models_of_another_version_rebuild_themselves(sqlite_db):
    with open_then(LATEST.install(sqlite_db)) as ledger:
        for projection in BUILT_IN:
            run(ledger, "UPDATE ledger_meta SET value = '0' WHERE name = ?", version_setting(projection))
            run(ledger, f"ALTER TABLE {projection.tables[0].name} ADD COLUMN obsolete INTEGER")
    with open_then(sqlite_db) as ledger:
        LATEST.assert_as_it_was(ledger, "ledger", "ledger.checkpoint")


def test_a_frozen_backup_restores_with_and_without_its_erasures(frozen, new_db):
    for name, erasures in [("backup", None), *(("ledger", file) for file in frozen.folder.glob("erasures.*"))]:
        restored = restore(db := new_db(), frozen.backup, erasures=erasures, as_it_was=not erasures)
        assert restored.erasures_only == (frozen.format == 1 and name == "ledger")
        with open_then(db) as ledger:
            frozen.assert_as_it_was(ledger, name, "backup.checkpoint")


def test_the_frozen_proofs_hold_and_are_given_again(frozen, sqlite_db):
    assert check_proof(frozen["event.tlog-proof"], frozen.key).content == {"name": "shop"}
    assert check_proof(frozen["growth.proof"], frozen.key, after=frozen["backup.checkpoint"]).extends
    with open_then(frozen.install(sqlite_db)) as ledger:
        assert ledger.prove(1, frozen["ledger.checkpoint"], content=True) == frozen["event.tlog-proof"]
        assert (
            ledger.prove_extension(frozen["backup.checkpoint"], frozen["ledger.checkpoint"]) == frozen["growth.proof"]
        )


def test_todays_code_writes_the_same_files_and_tables(new_sqlite_db, tmp_path):
    restore(db := new_sqlite_db(), LATEST.backup, as_it_was=True)
    with open_then(db) as new, open_then(LATEST.install(new_sqlite_db())) as old:
        assert {event.type for event in items(old.log, "/")} == set(EVENT_TYPES)
        size = new.backup(tmp_path / "backup").size
        assert (tmp_path / "backup").read_text("utf-8").split("\n")[1:] == LATEST["backup.jsonl"].split("\n")[1:]
        assert old.list_erasures(size) == LATEST["erasures.jsonl"]
        for table in ("headers", "envelopes", "tree_nodes"):
            rows = f"SELECT * FROM {table} WHERE rowid <= {size}"
            assert new.query(rows) == old.query(rows) != []
        for table in ("ledger_meta", "headers", "envelopes", "tree_nodes", "content_rows"):
            columns = f"SELECT group_concat(name || ' ' || type) FROM pragma_table_info('{table}')"
            assert stored(new, columns) == stored(old, columns) != (None,)


def test_the_page_gives_each_types_role_facts_and_content(sqlite_db):
    documented = {}
    for kind, role, *cells in re.findall(r"^\| `(\w+\.\w+)` \| ([^|]+) \|([^|]*)\|([^|]*)\|$", PAGE, re.MULTILINE):
        facts, content = (re.findall(r"`([\w?]+)`", cell) for cell in cells)
        model = EVENT_TYPES[kind]
        assert role == NEEDS.get(kind, "owner") + (" ↑" if kind in UPWARD else "")
        assert facts == [name + ("" if model.model_fields[name].is_required() else "?") for name in model.fact_names]
        assert bool(content) == ("content" in model.model_fields)
        documented[kind] = content
    assert set(documented) == set(EVENT_TYPES)
    with Ledger.open(sqlite_db) as ledger:
        every_event(ledger)
        for event in items(ledger.log, "/"):
            if event.content:
                fields = documented[event.type]
                assert {each for each in fields if "?" not in each} <= set(event.content)
                assert set(event.content) <= {each.rstrip("?") for each in fields}


@pytest.mark.parametrize(
    ("name", "members"), [("erasures.jsonl", ("through", "count")), ("erasures.journal", ("began", "id"))]
)
def test_the_page_gives_the_checks_of_a_list_and_of_a_journal(name, members):
    secret = bytes.fromhex(json.loads(LATEST["backup.jsonl"].split("\n")[0])["secret"])

    def check(previous, *parts):
        return hmac.digest(secret, "\n".join([f"erasures\0{previous}", *map(str, parts)]).encode(), "sha256").hex()

    header, *entries = lines = list(map(json.loads, LATEST[name].splitlines()))
    assert header["ledger"] == check("", "")
    assert header["check"] == check(header["ledger"], *(header[each] for each in ("since", "root", *members)))
    assert entries
    for before, line in pairwise(lines):
        assert line["check"] == check(before["check"], line["envelope"], *line["leaves"])


def outsider(backup):
    """Runs the page's program with no site-packages, and no path to this project."""
    (program,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    return subprocess.run([sys.executable, "-I", "-S", "-c", program, backup], capture_output=True, text=True)


def test_the_pages_program_verifies_a_backup_without_our_code(frozen, story_backup):
    assert outsider(frozen.backup).stdout.split() == frozen["backup.checkpoint"].split()[1:3]
    assert outsider(story_backup).returncode == 0


@pytest.mark.parametrize(
    ("pattern", "replacement", "fault"),
    [
        ("claim.rejected", "claim.admitted", "root"),
        ("vegetarian", "carnivore", "edited"),
        (r',"salt":.*', "}", "missing"),
        (r'(scope\.forgotten.*)"}', r'\1","salt":"00","content":"{}"}', "absent"),
        (r'"secret":"', '"secret":"00', "header"),
    ],
)
def test_the_pages_program_catches_tampering(tmp_path, pattern, replacement, fault):
    (tmp_path / "bad").write_text(re.sub(pattern, replacement, LATEST["backup.jsonl"], count=1), encoding="utf-8")
    assert fault in outsider(tmp_path / "bad").stderr


@pytest.mark.parametrize(
    ("actor", "scope", "kind", "fields", "fault"),
    [
        ("bot", "shop", MessageAppended, {"content": {"role": "user", "text": "hello"}}, "the actor lacked the role"),
        ("owner", "bank/vault", MemoryDeleted, {"streams": [], "positions": []}, "it erased under a legal hold"),
    ],
)
def test_the_pages_program_catches_a_broken_rule(sqlite_db, tmp_path, actor, scope, kind, fields, fault):
    with open_then(LATEST.install(sqlite_db)) as ledger:
        position = forge(ledger, actor, scope, kind, **fields)
        ledger.backup(tmp_path / "bad")
    assert outsider(tmp_path / "bad").stderr == f"{position}: {fault}\n"
