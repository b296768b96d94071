"""A migration from format 1 that a fault interrupts."""

import os
from pathlib import Path
from typing import Any

from ledger import Ledger
from scripts.fault_scenarios.harness import require
from scripts.fault_scenarios.victims import Victim
from scripts.scratch_postgres import run_sql
from tests.migration.test_format_1 import EXPECTED, install

# What the frozen ledger had erased, or was erasing, and what it still holds.
_WORDS = (b"PURGED", b"DELETED", b"ERASABLE")


class Migration(Victim):
    """Each step opens a fresh copy of a ledger that release 0.1 wrote."""

    def _old_ledger(self, step: int) -> str:
        return f"{self.db}_{step}?options=-csearch_path%3Dold" if self.site.cluster else f"{self.folder}/{step}.db"

    def prepare(self, ledger: Ledger, step: int) -> None:
        if cluster := self.site.cluster:
            owner = self.db.rpartition("/")[2]
            run_sql(cluster.url, f"CREATE DATABASE {owner}_{step} OWNER {owner}")
        install(self._old_ledger(step))
        if cluster:
            run_sql(self._old_ledger(step), "ANALYZE")
        else:
            with Path(self._old_ledger(step)).open("rb") as file:
                os.fsync(file.fileno())

    def act(self, ledger: Ledger, step: int) -> None:
        Ledger.open(self._old_ledger(step), create=False).close()

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        db, checkpoint = self._old_ledger(step), EXPECTED["postgres" if self.site.cluster else "sqlite"]["checkpoint"]
        with Ledger.open(db) as migrated:
            verified = migrated.verify(checkpoint=checkpoint, key=EXPECTED["key"])
            require(verified.ok, f"the migrated ledger does not verify: {verified.fault}")
            migrated.drop_projection("texts")
            require(migrated.forget("ERASABLE").complete, "a forget after the migration was not complete")
        stored = self.site.file_bytes(db)
        require(not any(word in stored for word in _WORDS), "format 1's text outlived its erasure")
