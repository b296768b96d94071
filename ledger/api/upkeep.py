"""An operator's work on a whole ledger."""

from typing import Any

from ledger.log.database import BUSY_SECONDS
from ledger.maintenance.progress import Progress, silent
from ledger.maintenance.rebuild import Rebuilt, rebuild
from ledger.operations.methods import Method


class UpkeepMethods:
    @Method
    def rebuild(self: Any, *names: str, progress: Progress = silent) -> Rebuilt:
        """Rebuilds these read models, or all of them, from the log alone."""
        return rebuild(self.engine, names, progress)

    @Method
    def scrub(self: Any) -> bool:
        """Clears the bytes of every pending erasure out of the files. False if a long reader was in the way."""
        return bool(self.engine.scrubber.scrub(BUSY_SECONDS))
