"""Work on a whole ledger that a fault interrupts."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pyarrow.parquet import ParquetFile

from ledger import Ledger, NotFound, restore
from ledger.log.journal import SUFFIX
from scripts.fault_scenarios.harness import fill, require, revisions
from scripts.fault_scenarios.victims import BYSTANDERS, ITEMS, Forget, Victim, canary


class Rebuild(Victim):
    def act(self, ledger: Ledger, step: int) -> None:
        ledger.rebuild()

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        require(len(revisions(ledger, "bystander")) == BYSTANDERS, "a rebuild lost memories")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        # An erasure has to get past the half-built tables.
        ledger.remember(f"s{step}", id=canary(step), text="soon erased")
        self.erased.append(step)
        ledger.forget(f"s{step}")
        self.check_answered(ledger, step, None)
        return False


class Backup(Victim):
    def act(self, ledger: Ledger, step: int) -> str:
        return str(ledger.backup(self.folder / "backup.jsonl").root)

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        copy = restore(self.site.new_folder() / "copy.db", self.folder / "backup.jsonl", as_it_was=True)
        require(copy.root == answer, "a killed backup spoiled the one before it")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        return False


class Restore(Victim):
    def set_up(self, ledger: Ledger) -> None:
        self._backup = self.folder / "backup.jsonl"
        self._root = ledger.backup(self._backup).root

    def _target(self, step: int) -> str | Path:
        return f"{self.db}?options=-csearch_path%3Dcopy{step}" if self.site.cluster else self.folder / f"{step}.db"

    def act(self, ledger: Ledger, step: int) -> None:
        restore(self._target(step), self._backup, as_it_was=True)

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        with Ledger.open(self._target(step), create=False) as copy:
            verified = copy.verify()
        require(verified.ok and verified.root == self._root, f"a restored ledger differs: {verified}")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        with suppress(NotFound):
            self.check_answered(ledger, step, None)
            return True
        return super().check_unanswered(ledger, step)


class ForgetAfterBackup(Forget):
    """A restore of the earlier backup repeats each answered forget, on SQLite from the journal alone."""

    def prepare(self, ledger: Ledger, step: int) -> None:
        super().prepare(ledger, step)
        ledger.backup(self.folder / f"{step}.jsonl")

    def check_files(self, answers: dict[int, Any]) -> None:
        for step in answers:
            copy = self.site.new_folder() / "copy.db"
            restore(copy, self.folder / f"{step}.jsonl", erasures=self.db if self.site.cluster else self.db + SUFFIX)
            with Ledger.open(copy) as restored:
                require(not revisions(restored, f"s{step}"), "a restore brought back what was forgotten")


class Export(Victim):
    """Each export has new events to add, and text that an earlier one wrote to take out."""

    def prepare(self, ledger: Ledger, step: int) -> None:
        fill(ledger, f"step/{step}", ITEMS, canary(step))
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
        require(done == (canary(step) in str(self._rows("events"))), "the export holds no text to erase")
        ledger.forget("step")
        super().check_unanswered(ledger, step)
        require("canary" not in str(self._rows()), "erased text is in the export")
        require(not list(self.folder.rglob(".*")), "a killed export's unfinished file outlived the next")
        return done


class Import(Victim):
    """An import takes many commits, so a fault leaves a part of it. Importing again adds exactly the rest."""

    ROWS = 2_500

    def set_up(self, ledger: Ledger) -> None:
        self._source = self.folder / "memories.csv"
        self._source.write_text("id,text\n" + "".join(f"m{n},note {n}\n" for n in range(self.ROWS)))

    def act(self, ledger: Ledger, step: int) -> int:
        done = ledger.import_memories("csv", self._source, scope=f"s{step}")
        require(done.imported + done.skipped == self.ROWS, f"an import answered without all its rows: {done}")
        return int(done.imported)

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        found = list(revisions(ledger, f"s{step}").values())
        require(found == [1] * self.ROWS, "an imported row is missing, or is there twice")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        stored = len(revisions(ledger, f"s{step}"))
        require(self.act(ledger, step) == self.ROWS - stored, "a second import did not add exactly the rest")
        self.check_answered(ledger, step, None)
        return stored == self.ROWS
