"""Format 1 is frozen: today's code opens files that were made then, and docs/format.md is enough to check them."""

import hmac
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ledger import Ledger, check_proof, restore
from ledger.domain.events import EVENT_TYPES
from ledger.domain.events.memories import MessageAppended
from ledger.maintenance.verify.roles import NEEDS, UPWARD
from projections.registry import BUILT_IN, version_setting
from tests.audit.samples import answers, every_event
from tests.audit.tampering import forge, run, stored
from tests.contract.helpers import code, entry, items, link, proof, record

PAGE = (Path(__file__).parents[2] / "docs" / "format.md").read_text(encoding="utf-8")
FOLDER = Path(__file__).with_name("format_1")
KEY = FOLDER / "key.pub"


def frozen(name):
    return (FOLDER / name).read_text(encoding="utf-8")


@pytest.fixture
def old_db(sqlite_db):
    return shutil.copyfile(FOLDER / "ledger.sqlite", sqlite_db)


def assert_as_it_was(ledger, name, checkpoint):
    assert ledger.verify(checkpoint=frozen(checkpoint), key=KEY).fault is None
    assert answers(ledger) == json.loads(frozen("answers.json"))[name]


def test_the_frozen_ledger_opens_answers_as_it_did_and_takes_new_events(old_db):
    with Ledger.open(old_db, create=False) as ledger:
        assert {event.type for event in items(ledger.log, "/")} == set(EVENT_TYPES)
        assert_as_it_was(ledger, "ledger", "ledger.checkpoint")
        assert ledger.remember("shop/ann", id="diet", text="Ann is vegetarian", idempotency_key="diet-1").replayed
        entries = [entry("e1"), entry("e2", "Orders stalled"), entry("e3", "A doomed entry")]
        assert (
            code(record, ledger, entries=entries, relations=[link("e1", "e2")], evidence=[proof("v1")]) == "forgotten"
        )
        assert ledger.as_account("bot").remember("shop/ann", id="diet", text="Ann eats fish").revision == 3
        ledger.forget("shop")
        assert ledger.verify().fault is None


def test_read_models_of_another_version_rebuild_themselves(old_db):
    with Ledger.open(old_db) as ledger:
        for projection in BUILT_IN:
            run(ledger, "UPDATE ledger_meta SET value = '0' WHERE name = ?", version_setting(projection))
            run(ledger, f"ALTER TABLE {projection.tables[0].name} ADD COLUMN obsolete INTEGER")
    with Ledger.open(old_db) as ledger:
        assert_as_it_was(ledger, "ledger", "ledger.checkpoint")


def test_the_frozen_backup_restores_with_and_without_its_erasures(new_db):
    for name, erasures in (("backup", None), ("ledger", FOLDER / "erasures.jsonl")):
        restore(db := new_db(), FOLDER / "backup.jsonl", erasures=erasures)
        with Ledger.open(db) as ledger:
            assert_as_it_was(ledger, name, "backup.checkpoint")


def test_the_frozen_proofs_hold():
    assert check_proof(frozen("event.tlog-proof"), KEY).content == {"name": "shop"}
    assert check_proof(frozen("growth.proof"), KEY, after=frozen("backup.checkpoint")).extends


def test_todays_code_writes_the_same_files_and_tables(old_db, new_sqlite_db, tmp_path):
    restore(db := new_sqlite_db(), FOLDER / "backup.jsonl")
    with Ledger.open(db) as new, Ledger.open(old_db) as old:
        size = new.backup(tmp_path / "backup").size
        assert (tmp_path / "backup").read_text(encoding="utf-8") == frozen("backup.jsonl")
        assert old.list_erasures(size) == frozen("erasures.jsonl")
        assert old.prove(1, frozen("ledger.checkpoint"), content=True) == frozen("event.tlog-proof")
        for table in ("ledger_meta", "events", "content", "vectors"):
            columns = f"SELECT group_concat(name || ' ' || type) FROM pragma_table_info('{table}')"
            assert stored(new, columns) == stored(old, columns) != (None,)


def test_the_page_gives_each_types_role_facts_and_content(sqlite_db):
    documented = {}
    for kind, role, *cells in re.findall(r"^\| `(\w+\.\w+)` \| ([^|]+) \|([^|]*)\|([^|]*)\|$", PAGE, re.MULTILINE):
        facts, content = (re.findall(r"`([\w?]+)`", cell) for cell in cells)
        model = EVENT_TYPES[kind]
        assert role == NEEDS[kind] + (" ↑" if kind in UPWARD else "")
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


def test_the_page_gives_the_checks_of_a_list_of_erasures():
    secret = bytes.fromhex(json.loads(frozen("backup.jsonl").split("\n")[0])["secret"])

    def check(previous, *parts):
        return hmac.digest(secret, "\n".join([f"erasures\0{previous}", *map(str, parts)]).encode(), "sha256").hex()

    header, erasure = map(json.loads, frozen("erasures.jsonl").splitlines())
    assert header["ledger"] == check("", "")
    assert header["check"] == check(header["ledger"], *(header[name] for name in ("since", "root", "through", "count")))
    assert erasure["check"] == check(header["check"], erasure["envelope"], *erasure["leaves"])


def outsider(backup):
    """Runs the page's program with no site-packages, and no path to this project."""
    (program,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    return subprocess.run([sys.executable, "-I", "-S", "-c", program, backup], capture_output=True, text=True)


def test_the_pages_program_verifies_a_backup_without_our_code(story_backup):
    assert outsider(FOLDER / "backup.jsonl").stdout.split() == frozen("backup.checkpoint").split()[1:3]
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
    (tmp_path / "bad").write_text(re.sub(pattern, replacement, frozen("backup.jsonl"), count=1), encoding="utf-8")
    assert fault in outsider(tmp_path / "bad").stderr


def test_the_pages_program_catches_a_missing_role(old_db, tmp_path):
    with Ledger.open(old_db) as ledger:
        position = forge(ledger, "bot", "shop", MessageAppended, content={"role": "user", "text": "hello"})
        ledger.backup(tmp_path / "bad")
    assert outsider(tmp_path / "bad").stderr == f"{position}: the actor lacked the role\n"
