"""A SQLite ledger's file made read-only, cut short, or named where another file was meant."""

import os
import pwd
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger import Ledger, LedgerError, Unavailable
from scripts.fault_scenarios.children import in_child, refused_command
from scripts.fault_scenarios.harness import Figures, Site, fill, refusal, require, require_sound, revisions

_MEMORIES = 300


def _filled(db: str | Path) -> Path:
    with Ledger.open(db) as ledger:
        fill(ledger, "shop", _MEMORIES)
    return Path(db)


def make_read_only(site: Site) -> Figures:
    # Another user may be unable to read this Python, so all that the child will need is imported first.
    with Ledger.open(_filled(site.new_db())) as ledger:
        require_sound(ledger)
    modes = [(0o400, 0o700), (0o400, 0o500), (0o600, 0o500), (0o000, 0o700), (0o600, 0o000)]
    for mode in modes:
        in_child(partial(_use_without_rights, *mode))
    return {"pairs of file and folder modes": len(modes)}


def _use_without_rights(file_mode: int, folder_mode: int) -> None:
    if os.geteuid() == 0:
        os.setuid(pwd.getpwnam("nobody").pw_uid)
    with TemporaryDirectory() as folder:
        db = _filled(Path(folder, "ledger.db"))

        def set_modes(of_file: int, of_folder: int) -> None:
            db.parent.chmod(0o700)
            db.chmod(of_file)
            db.parent.chmod(of_folder)

        set_modes(file_mode, folder_mode)
        if not (file_mode and folder_mode):
            refusal(Unavailable, "ermission", partial(Ledger.open, db))
            return
        with Ledger.open(db) as ledger:
            require(len(revisions(ledger, "shop")) == _MEMORIES and ledger.verify().ok, "it cannot be read")
            for write in (partial(ledger.remember, "shop", text="x"), partial(ledger.forget, "shop"), ledger.rebuild):
                refusal(Unavailable, "read-only", write)
            require(list(db.parent.iterdir()) == [db], "a reader left side files, which would lock writers out")
            set_modes(0o600, 0o700)
            with Ledger.open(db) as writer:
                writer.remember("shop", id="late", text="x")
                require("late" in revisions(ledger, "shop"), "a reader misses what a writer did since")
            require_sound(ledger)


def cut_or_damage(site: Site) -> Figures:
    whole, outcomes = (db := _filled(site.new_db())).read_bytes(), Counter[str]()
    with Ledger.open(db) as ledger:
        memories = list(ledger.records("shop"))
    cuts = [1, 15, 16, 99, 100, 4096, len(whole) - 4096, len(whole) - 1]
    for length in cuts + [site.chance.randrange(1, len(whole)) for _ in range(site.size(192, 4))]:
        (db := Path(site.new_db())).write_bytes(whole[:length])
        refusal(LedgerError, str(db), partial(Ledger.open, db))
        require(db.read_bytes() == whole[:length], f"a file cut to {length} bytes was changed")
        outcomes["cuts refused untouched"] += 1
    refused_command("cut short", "--db", db, "remember", "shop", "--text", "x")
    for _ in range(site.size(300, 6)):
        damaged = bytearray(whole)
        # Half of the flips fall on the first page, which holds the schema.
        at = site.chance.randrange(site.chance.choice([4096, len(whole)]))
        damaged[at] ^= 1 << site.chance.randrange(8)
        db.write_bytes(damaged)
        try:
            with Ledger.open(db) as ledger:
                passed = ledger.verify().ok
                require(not passed or list(ledger.records("shop")) == memories, f"verify missed damage at byte {at}")
                outcomes["flipped bits that " + ("changed no memory" if passed else "verify found")] += 1
        except LedgerError:
            outcomes["flipped bits refused"] += 1
    return dict(outcomes)


def name_the_ledger_as_a_backup(site: Site) -> Figures:
    """Reading a ledger's file behind SQLite's back drops its locks, and another process then deletes the live log."""

    def elsewhere(*arguments: str) -> bool:
        # Not by a fork, before which this process would close its connections.
        command = [sys.executable, "-m", "ledger", "--db", db, *arguments]
        return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True).returncode == 0

    with Ledger.open(db := _filled(site.new_db())) as ledger:
        with suppress(LedgerError):
            ledger.backup(db)
        elsewhere("remember", "shop", "--text", "x")
        ledger.remember("shop", id="late", text="x")
        require(elsewhere("get-record", "shop", "--id", "late"), "another process cannot see an answered write")
        require_sound(ledger)
    return {"writes lost": 0}
