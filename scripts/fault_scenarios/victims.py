"""The kinds of work that get killed, each with what must be true afterwards."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pyarrow.parquet import ParquetFile

from ledger import Forgotten, Ledger, NotFound
from ledger.engine.erasure.purges import MOST_EVENTS_AT_ONCE
from ledger.maintenance.restore import restore
from scripts.fault_scenarios.harness import Site, files_hold, fill, listed, refusal, require, revisions

_BYSTANDERS = 150
_ITEMS = 30


class Victim:
    only_sqlite = False

    def __init__(self, site: Site) -> None:
        self.site, self.db, self.folder = site, site.new_db(), site.new_folder()
        self.next_step = 0
        self.erased: list[int] = []
        with Ledger.open(self.db) as ledger:
            fill(ledger, "bystander", _BYSTANDERS)
            self.set_up(ledger)

    def set_up(self, ledger: Ledger) -> None:
        """Runs once, before any process is killed."""

    def prepare(self, ledger: Ledger, step: int) -> None:
        """Runs in the doomed process, before each call."""

    def act(self, ledger: Ledger, step: int) -> Any:
        raise NotImplementedError

    def check_files(self, answers: dict[int, Any]) -> None:
        """Looks at the files as the kill left them, before any open."""

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        raise NotImplementedError

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        """The call was done wholly or not at all, and can be made again. Returns whether it was done."""
        self.check_answered(ledger, step, self.act(ledger, step))
        return False

    def check_closed(self) -> None:
        for step in self.erased:
            require(not files_hold(self.db, _canary(step)), "erased text outlived the next open and close")


def _canary(step: int) -> str:
    return f"canary{step}x"


def _records(text: str) -> list[Any]:
    return [{"id": f"m{n}", "text": f"{text} {n}"} for n in range(_ITEMS)]


def _whole(ledger: Ledger, scope: str) -> bool:
    found = list(revisions(ledger, scope).values())
    require(found in ([], [1] * _ITEMS), f"{scope} holds a part of a call, or holds it twice: {found}")
    return bool(found)


class Write(Victim):
    def act(self, ledger: Ledger, step: int) -> list[Any]:
        scope, entries = f"s{step}", [record | {"kind": "note"} for record in _records("entry")]
        results = [
            ledger.remember(f"single{step}", text="no id, so a double would show", idempotency_key="k"),
            ledger.record(scope, about="topic", entries=entries, idempotency_key="record"),
            ledger.append_transcript(scope, role="user", text="hello", idempotency_key="message"),
        ]
        return [(result.position, result.replayed) for result in results]

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        require(self.act(ledger, step) == [(position, True) for position, _ in answer], "an answered write was lost")
        counts = len(revisions(ledger, f"single{step}")), len(ledger.transcript(f"s{step}").items)
        require(_whole(ledger, f"s{step}") and counts == (1, 1), "a write is not there exactly once")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        done = _whole(ledger, f"s{step}")
        super().check_unanswered(ledger, step)
        return done


class Publish(Victim):
    def prepare(self, ledger: Ledger, step: int) -> None:
        ledger.stage(f"s{step}", records=_records("staged"))

    def act(self, ledger: Ledger, step: int) -> int:
        return ledger.publish(f"s{step}").published

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        require(_whole(ledger, f"s{step}") and not ledger.batches(f"s{step}").items, "an answered publish was lost")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        done = _whole(ledger, f"s{step}")
        require(self.act(ledger, step) == (0 if done else _ITEMS), "staged memories were lost or doubled")
        self.check_answered(ledger, step, None)
        return done


class Forget(Victim):
    def prepare(self, ledger: Ledger, step: int) -> None:
        ledger.stage(f"s{step}", records=_records(_canary(step)), idempotency_key="k")
        ledger.publish(f"s{step}")

    def act(self, ledger: Ledger, step: int) -> bool:
        return ledger.forget(f"s{step}").complete

    def check_files(self, answers: dict[int, Any]) -> None:
        for step, complete in answers.items():
            require(complete and not files_hold(self.db, _canary(step)), "an answered erasure left its text behind")

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        self.erased.append(step)
        require(_canary(step) not in str(listed(ledger.log, f"s{step}")), "erased text is in the log")
        refusal(Forgotten, "", lambda: self.prepare(ledger, step))
        require(not _whole(ledger, f"s{step}"), "erased memories came back")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        done = not _whole(ledger, f"s{step}")
        self.check_answered(ledger, step, done or self.act(ledger, step))
        return done


class LargeForget(Forget):
    """One that takes several transactions."""

    def prepare(self, ledger: Ledger, step: int) -> None:
        super().prepare(ledger, step)
        fill(ledger, f"s{step}/below", MOST_EVENTS_AT_ONCE, _canary(step))


class Scrub(Forget):
    only_sqlite = True

    def prepare(self, ledger: Ledger, step: int) -> None:
        ledger.stage(f"s{step}", records=_records(_canary(step)))
        ledger.discard(f"s{step}")

    def act(self, ledger: Ledger, step: int) -> bool:
        return bool(ledger.scrub())

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        self.erased.append(step)

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        self.erased.append(step)
        return not ledger.engine.scrubber.pending()


class Rebuild(Victim):
    def act(self, ledger: Ledger, step: int) -> None:
        ledger.rebuild()

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        require(len(revisions(ledger, "bystander")) == _BYSTANDERS, "a rebuild lost memories")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        # The half-built tables hold ids too, so an erasure has to reach them.
        ledger.remember(f"s{step}", id=_canary(step), text="soon erased")
        self.erased.append(step)
        ledger.forget(f"s{step}")
        self.check_answered(ledger, step, None)
        return False


class Backup(Victim):
    def act(self, ledger: Ledger, step: int) -> str:
        return str(ledger.backup(self.folder / "backup.jsonl").root)

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        copy = restore(self.site.new_folder() / "copy.db", self.folder / "backup.jsonl")
        require(copy.root == answer, "a killed backup spoiled the one before it")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        return False


class Restore(Victim):
    def set_up(self, ledger: Ledger) -> None:
        self._backup = self.folder / "backup.jsonl"
        self._root = ledger.backup(self._backup).root

    def _target(self, step: int) -> str | Path:
        return f"{self.db}_{step}" if self.site.cluster else self.folder / f"{step}.db"

    def act(self, ledger: Ledger, step: int) -> None:
        restore(self._target(step), self._backup)

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        with Ledger.open(self._target(step), create=False) as copy:
            verified = copy.verify()
        require(verified.ok and verified.root == self._root, f"a restored ledger differs: {verified}")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        with suppress(NotFound):
            self.check_answered(ledger, step, None)
            return True
        return super().check_unanswered(ledger, step)


class Export(Victim):
    """Each export has new events to add, and text that an earlier one wrote to take out."""

    def prepare(self, ledger: Ledger, step: int) -> None:
        fill(ledger, f"step/{step}", _ITEMS, _canary(step))
        for earlier in range(max(step - 3, 0), step):
            ledger.forget(f"step/{earlier}")

    def act(self, ledger: Ledger, step: int) -> int:
        return int(ledger.export(self.folder, content=True).position)

    def _rows(self, table: str = "*") -> list[dict[str, Any]]:
        parts = sorted(self.folder.glob(f"{table}/*.parquet"))
        return [row for part in parts for row in ParquetFile(part).read(use_threads=False).to_pylist()]

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        positions = [row["position"] for row in self._rows("events")]
        require(positions == list(range(1, len(positions) + 1)), "an export misses an event, or holds one twice")
        require(len(positions) >= answer, "an answered export was lost")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        done = len(self._rows("events")) == ledger.position("/").position
        require(done == (_canary(step) in str(self._rows("events"))), "the export holds no text to erase")
        ledger.forget("step")
        super().check_unanswered(ledger, step)
        require("canary" not in str(self._rows()), "erased text is in the export")
        require(not list(self.folder.glob(".*")), "a killed export's unfinished file outlived the next")
        return done


VICTIMS = (Write, Publish, Forget, LargeForget, Scrub, Rebuild, Backup, Restore, Export)
