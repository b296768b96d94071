"""A disk that fills up under each kind of work, and then has room again."""

import resource
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from shutil import disk_usage

from ledger import Ledger, Unavailable
from ledger.maintenance.restore import restore
from scripts.fault_scenarios.children import in_child
from scripts.fault_scenarios.harness import Figures, Site, files_hold, fill, require, require_sound, revisions

_MEMORIES = 200


@contextmanager
def _small_disk(folder: Path) -> Iterator[bool]:
    """Mounts a tmpfs on the folder, and says whether this user may."""
    mounted = not subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder], capture_output=True
    ).returncode
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def _filled(disk: Path, room: int) -> Iterator[None]:
    ballast = disk / "ballast"
    ballast.write_bytes(bytes(max(disk_usage(disk).free - room, 0)))
    try:
        yield
    finally:
        ballast.unlink()


@contextmanager
def _capped_files(room: int) -> Iterator[None]:
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def fill_the_disk(site: Site) -> Figures:
    disk, refused, rounds = site.new_folder(), 0, site.size(60, 4)
    with _small_disk(disk) as mounted:
        for number in range(rounds):
            room = int(2 ** site.chance.uniform(13, 21)) if number else 0
            starved = partial(_filled, disk, room) if mounted else partial(_capped_files, room)
            refused += in_child(partial(_work_while, starved, disk, "full" if mounted else ""))
    require(refused, "the disk never filled")
    return {"by": "a 32 MiB tmpfs" if mounted else "RLIMIT_FSIZE", "times full": rounds, "calls refused": refused}


def _work_while(starved: Callable[[], object], disk: Path, words: str) -> int:
    db, backup, refusals = str(disk / "ledger.db"), disk / "backup.jsonl", []

    def attempt(call: Callable[[], object]) -> bool:
        try:
            call()
        except Unavailable as error:
            require(words in str(error) or "No space" in str(error), f"the message hides the cause: {error}")
            refusals.append(error)
            return False
        return True

    with Ledger.open(db) as ledger:
        fill(ledger, "kept", _MEMORIES)
        root = ledger.backup(backup).root
    others = [partial(restore, disk / "restored.db", backup), lambda: Ledger.open(disk / "new.db").close()]
    with starved():
        attempt(lambda: Ledger.open(db).close())
        done = [attempt(other) for other in others]
    with Ledger.open(db) as ledger:
        fill(ledger, "doomed", 20, "canary")
        ledger.stage("turn", records=[{"text": "staged"}] * 50)
        with starved():
            forgot = attempt(partial(ledger.forget, "doomed"))
            published = attempt(partial(ledger.publish, "turn"))
            attempt(ledger.rebuild)
            attempt(ledger.scrub)
            attempt(partial(ledger.backup, disk / "later.jsonl"))
            write = partial(ledger.remember, "new", text="x" * 20_000)
            written = {f"m{n}": 1 for n in range(30) if attempt(partial(write, id=f"m{n}"))}
            require(len(revisions(ledger, "kept")) == _MEMORIES, "a full disk stopped reads")
        counts = len(revisions(ledger, "doomed")), len(revisions(ledger, "turn"))
        require(counts == (0 if forgot else 20, 50 if published else 0), "a call's answer and its effect differ")
        require(revisions(ledger, "new") == written, "the writes stored are not those answered")
        ledger.forget("doomed")
        require_sound(ledger)
    for other, was_done in zip(others, done, strict=True):
        was_done or other()
    with Ledger.open(disk / "restored.db", create=False) as restored:
        require(restored.verify().root == root, "the restored ledger differs")
    (disk / "later.jsonl").unlink(missing_ok=True)
    require(not files_hold(db, "canary"), "erased text is in the files")
    for file in disk.iterdir():
        file.unlink()
    return len(refusals)
