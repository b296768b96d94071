"""Moving memories in and out."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Unpack

from ledger.engine.methods import Method
from ledger.maintenance.progress import Progress, silent

if TYPE_CHECKING:
    from ledger.maintenance.importing.formats import Format, ReadOptions
    from ledger.maintenance.importing.loader import Failure, Imported


class ImportMethods:
    @Method
    def import_memories(
        self: Any,
        format: "Format",
        source: str | os.PathLike[str],
        *,
        scope: str,
        dry_run: bool = False,
        run: str | None = None,
        since: int = 0,
        on_failure: "Callable[[Failure], None] | None" = None,
        **options: "Unpack[ReadOptions]",
    ) -> "Imported":
        """Import a file, a folder or a LangGraph store into a scope and those below it, as one run.

            done = ledger.import_memories("mem0", "memories.json", scope="acme")
            print(done.imported, done.skipped, done.failed, done.run)

        A second import adds nothing, and nothing comes back that was erased after the position `since`. A row that
        cannot be imported costs no other: it is listed in `failures`, and passed to `on_failure`. The other options
        are `timezone`, `time_format`, `encoding`, `columns` and `progress`.
        """
        from ledger.maintenance.importing.formats import read_rows
        from ledger.maintenance.importing.loader import Loader, new_run
        from ledger.maintenance.importing.targets import DryRun, Target

        rows = read_rows(format, os.fspath(source), scope, **options)
        target = (DryRun if dry_run else Target)(self.backend, self.caller)
        return Loader(target, run or new_run(format), since, on_failure).load(rows)

    @Method
    def write_dump(
        self: Any,
        scope: str,
        file: str | os.PathLike[str],
        *,
        account: str | None = None,
        html: bool = False,
        progress: Progress = silent,
    ) -> int:
        """Write every page of `dump` to a private file, as JSON Lines or one HTML page, and return the item count.

            ledger.write_dump("acme/alice", "alice.html", html=True)

        `import_memories("dump", ...)` reads the JSON Lines.
        """
        from ledger.maintenance.dumping import DumpFile

        return DumpFile(self, scope, account=account, html=html, progress=progress).save(file)
