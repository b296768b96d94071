"""Where a restore learns what to repeat: the journal that its backup names, a given file, or the ledger itself."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from ledger.domain.errors import Conflict, Invalid, LedgerError
from ledger.domain.events import Event
from ledger.log import journal, reading
from ledger.log.database import Database
from ledger.log.envelopes import hashed_bytes
from ledger.log.journal_lines import RESTORE_RUN, Chain, repeated_positions, root_at
from ledger.log.schema import is_ledger_location, locate, open_log
from ledger.log.sql import Sql
from ledger.maintenance.audit_files import StrPath, opened
from ledger.maintenance.backup import BackupHeader, JournalPlace
from ledger.maintenance.erasure_list import ErasureFile
from projections.registry import create_read_models

_ADVICE = (
    "Name the ledger itself, its journal or a file from list-erasures with --erasures (`erasures=`), or pass "
    "--as-it-was (`as_it_was=True`) to bring back all that was erased, revoked or reverted since the backup"
)


class Source(Protocol):
    name: str
    erasures_only: bool

    def events(self, sql: Sql) -> Iterator[Event]:
        """The events to repeat on the restored log."""


@contextmanager
def open_source(named: StrPath | None, backup: BackupHeader) -> Iterator[Source]:
    """Opens the source at once, so that a wrong one is refused before any long work. Its events are read last."""
    if named is None:
        if backup.journal is None:
            raise Conflict(f"this backup names no journal, so what was erased since is unknown. {_ADVICE}")
        yield _RecordedJournal(backup.journal, backup.size)
    elif not str(named).strip():
        raise Invalid("cannot be blank", "erasures")
    elif is_ledger_location(named):
        with closing(locate(named)) as database:
            yield _LiveLedger(database, backup.size)
    else:
        with opened(named) as file:
            yield ErasureFile(file, named, backup.size)


class _LiveLedger:
    erasures_only = False

    def __init__(self, database: Database, size: int) -> None:
        open_log(database, create=False, create_read_models=create_read_models)
        self._database, self._size, self.name = database, size, database.location

    def events(self, sql: Sql) -> Iterator[Event]:
        with self._database.reading() as live:
            head, size = reading.head(live), self._size
            if head < size or (Chain(live).ledger, root_at(live, size)) != (Chain(sql).ledger, root_at(sql, size)):
                raise Invalid(f"{self.name} does not continue this backup: it is another ledger, or an older copy")
            return iter(reading.envelopes_at(live, repeated_positions(live, size, head)).values())


class _RecordedJournal:
    """The journal that the backup names, and each journal that has replaced it since."""

    erasures_only = False

    def __init__(self, recorded: JournalPlace, size: int) -> None:
        self._path, self._id, self._size, self.name = Path(recorded.path), recorded.id, size, recorded.path
        if not self._path.is_file():
            raise Conflict(f"the journal that this backup names, {self._path}, is not there. {_ADVICE}")

    def events(self, sql: Sql) -> Iterator[Event]:
        seen = set()
        for event in self._events_at_path(sql):
            if (envelope := hashed_bytes(event)) not in seen:
                seen.add(envelope)
                yield event
        for copy in journal.copies(self._path):
            # A trial restore must not erase from this ledger, and a restored copy in real use must not be ignored.
            own = (each for each in self._events_of_copy(sql, copy) if each.get("run") != RESTORE_RUN)
            if not seen.issuperset(map(hashed_bytes, own)):
                cause = f"the ledger was moved, copied or restored, and {copy} has changes that {self._path} lacks"
                raise Conflict(f"{cause}. {_ADVICE}")

    def _events_at_path(self, sql: Sql) -> Iterator[Event]:
        for path in self._journals_since_backup(sql):
            with opened(path) as file:
                yield from ErasureFile(file, path, self._size).events(sql)
        # The journal is behind a ledger that crashed, or whose disk was full.
        if self.name.endswith(journal.SUFFIX):
            with suppress(LedgerError), closing(locate(self.name.removesuffix(journal.SUFFIX))) as database:
                yield from _LiveLedger(database, self._size).events(sql)

    def _journals_since_backup(self, sql: Sql) -> list[Path]:
        headers, ledger = {}, Chain(sql).ledger
        for path in (*journal.set_aside(self._path), self._path):
            with opened(path) as file:
                headers[path] = ErasureFile(file, path, self._size).header
        paths = [path for path, header in headers.items() if header.ledger == ledger] or [self._path]
        # If the backup's journal is gone, only the newest counts, and it must have been rewritten from the log.
        own = next((index for index, path in enumerate(paths) if headers[path].id == self._id), -1)
        for path in paths[own:]:
            if (
                headers[path].ledger == ledger
                and headers[path].id != self._id
                and (headers[path].began or 0) < self._size
            ):
                earlier = f", and this backup's is now {paths[own]}" if own >= 0 else ""
                raise Conflict(f"{path} was started again from an earlier backup or copy{earlier}. {_ADVICE}")
        return paths[own:]

    def _events_of_copy(self, sql: Sql, path: Path) -> list[Event]:
        """Returns no events if the copy's history forked from this one before the backup."""
        with suppress(Invalid), opened(path) as file:
            return list(ErasureFile(file, path, self._size).events(sql))
        return []
