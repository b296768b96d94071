"""A power cut that lets only some sectors of an unflushed write reach a SQLite ledger's files."""

import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path

from ledger import Ledger, LedgerError, restore
from ledger.log.journal import SUFFIX
from scripts.fault_scenarios.harness import Figures, Site, fill, require, require_sound, revisions
from scripts.fault_scenarios.victims import ITEMS, is_whole, records

_SECTOR = 512


def _torn(site: Site, before: bytes, after: bytes) -> bytes:
    """Mixes the sectors of a file before and after a write. Past the old end, a sector that is lost reads as zeros."""
    size = site.chance.choice([len(after), site.chance.randint(len(before), len(after))])
    before, lost = before.ljust(size, b"\0"), site.chance.choice([0, 0.01, 0.3, 0.7])
    sectors = (slice(start, start + _SECTOR) for start in range(0, size, _SECTOR))
    return b"".join((before if site.chance.random() < lost else after)[sector] for sector in sectors)[:size]


def _snapshot(db: str) -> dict[str, bytes]:
    """A ledger's files by suffix. Another process reads them, so that this one keeps its SQLite locks."""
    suffixes = [suffix for suffix in ("", "-wal", SUFFIX) if Path(db + suffix).exists()]
    return {each: subprocess.run(["cat", db + each], capture_output=True, check=True).stdout for each in suffixes}


def _lay_out(db: str, files: dict[str, bytes]) -> str:
    for old in Path(db).parent.glob(f"{Path(db).name}*"):
        old.unlink()
    for suffix, data in files.items():
        Path(db + suffix).write_bytes(data)
    return db


def tear_pages(site: Site) -> Figures:
    """Tears a commit in the write-ahead log, or the checkpoint that copies the log into the ledger's file."""
    with Ledger.open(db := site.new_db()) as ledger:
        fill(ledger, "answered", ITEMS)
        ledger.stage("cut", records=records("staged " * 100))
        before = _snapshot(db)
        ledger.publish("cut")
        after = _snapshot(db)
    with closing(sqlite3.connect(_lay_out(db, after))) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    copied, outcomes = Path(db).read_bytes(), Counter[str]()
    require(before[""] == after[""] != copied, "the publish did not stay in the write-ahead log")
    for _ in range(site.size(100, 5)):
        with Ledger.open(_lay_out(db, before | {"-wal": _torn(site, before["-wal"], after["-wal"])})) as ledger:
            done = is_whole(ledger, "cut")
            outcomes["torn commits " + ("kept" if done else "undone")] += 1
            require(ledger.publish("cut").published == (0 if done else ITEMS), "staged memories were lost or doubled")
            require(is_whole(ledger, "answered"), "a torn commit lost an earlier one")
            require_sound(ledger)
        with Ledger.open(_lay_out(db, after | {"": _torn(site, after[""], copied)})) as ledger:
            require(is_whole(ledger, "answered") and is_whole(ledger, "cut"), "a torn checkpoint lost a write")
            require_sound(ledger)
            outcomes["torn checkpoints"] += 1
    return dict(outcomes)


def tear_the_journal(site: Site) -> Figures:
    """Tears the lines of a commit's erasures. Once the ledger has erased again, its journal must be enough alone."""
    backup, outcomes = site.new_folder() / "backup.jsonl", Counter[str]()
    with Ledger.open(db := site.new_db()) as ledger:
        for scope in ("answered", "cut", "later"):
            fill(ledger, scope, 4)
        ledger.backup(backup)
        ledger.forget("answered")
        before = _snapshot(db)[SUFFIX]
        ledger.apply([{"op": "delete_record", "scope": "cut", "id": f"m{n}"} for n in range(4)])
    after = _snapshot(db)

    def restored_without_the_ledger() -> set[str]:
        Path(db).unlink()
        restore(copy := site.new_db(), backup)
        with Ledger.open(copy) as restored:
            return {scope for scope in ("answered", "cut", "later") if revisions(restored, scope)}

    for _ in range(site.size(100, 5)):
        files = after | {SUFFIX: _torn(site, before, after[SUFFIX])}
        _lay_out(db, files)
        try:
            require("answered" not in restored_without_the_ledger(), "a torn journal lost an answered erasure")
            outcomes["restored from the torn journal"] += 1
        except LedgerError:
            outcomes["refused as damaged"] += 1
        with Ledger.open(_lay_out(db, files)) as ledger:
            ledger.forget("later")
        require(not restored_without_the_ledger(), "the journal was not mended")
        outcomes["mended by the next erasure"] += 1
    return dict(outcomes)
