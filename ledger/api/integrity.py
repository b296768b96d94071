"""Verifying, proving, backing up and restoring."""

from typing import Any

from ledger.maintenance.integrity_results import Verified
from ledger.maintenance.progress import Progress, silent
from ledger.operations.methods import Method


class IntegrityMethods:
    @Method
    def verify(self: Any, *, progress: Progress = silent) -> Verified:
        """Checks every hash, commitment, erasure, role and read model. A fault gives `ok` false, and raises nothing."""
        from ledger.maintenance.verify import verify

        return verify(self.engine.database, None, progress)
