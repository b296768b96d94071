"""Where a restore learns what to repeat: a list, a journal, or the ledger itself."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

import orjson

from ledger.domain.errors import Conflict, Invalid
from ledger.domain.events import Event
from ledger.domain.fields import Count
from ledger.engine.operation import Model
from ledger.log import journal_lines, reading, tree
from ledger.log.database import Database
from ledger.log.journal_lines import JOURNAL_MEMBERS, KIND, LIST_MEMBERS, Chain, named_by, short_leaves
from ledger.log.schema import is_ledger_location, locate, open_log
from ledger.log.sql import Sql
from ledger.maintenance.audit_files import StrPath, opened
from ledger.maintenance.backup import BackupHeader, JournalPlace
from ledger.maintenance.json_lines import JsonLines
from projections.registry import create_read_models

_ADVICE = (
    "Name the ledger itself, its journal or a file from list-erasures with --erasures (`erasures=`), or pass "
    "--as-it-was (`as_it_was=True`) to bring back all that was erased, revoked or reverted since the backup"
)


class _Header(Model):
    """A list has `through` and `count`. A journal, which grows, has `began` and `id`."""

    kind: str
    format: int
    ledger: str
    since: Count
    root: str
    through: Count | None = None
    count: Count | None = None
    began: Count | None = None
    id: str | None = None
    check: str


class _Entry(Model):
    envelope: str
    leaves: list[str]
    check: str


def list_erasures(database: Database, since: int = 0) -> str:
    with database.reading() as sql:
        head = reading.head(sql)
        if type(since) is not int or not 0 <= since <= head:
            raise Invalid(f"should be a position from 0 to {head}, where the log ends", "since")
        chain, positions = Chain(sql), journal_lines.repeated_positions(sql, since, head)
        header = journal_lines.header_line(sql, chain, since, through=head, count=len(positions))
        return b"".join([header, *journal_lines.entry_lines(sql, chain, positions)]).decode()


class Source(Protocol):
    name: str
    erasures_only: bool

    def events(self, sql: Sql) -> Iterator[Event]:
        """The events to repeat on the restored log."""


@contextmanager
def open_source(named: StrPath | None, backup: BackupHeader) -> Iterator[Source]:
    """Opens it at once, so that a wrong one is refused before any long work, and reads it as late as it can."""
    if named is not None and not str(named).strip():
        raise Invalid("cannot be blank", "erasures")
    if named is not None and is_ledger_location(named):
        with closing(locate(named)) as database:
            open_log(database, create=False, create_read_models=create_read_models)
            yield _LiveLedger(database, backup.size)
        return
    recorded = backup.journal if named is None else None
    if named is None and not recorded:
        raise Conflict(f"this backup names no journal, so what was erased since is unknown. {_ADVICE}")
    if recorded and not Path(recorded.path).is_file():
        raise Conflict(f"the journal that this backup names, {recorded.path}, is not there. {_ADVICE}")
    path = Path(recorded.path if recorded else named or "")
    with opened(path) as file:
        yield _File(JsonLines(file, path), str(path), backup.size, recorded)


class _LiveLedger:
    erasures_only = False

    def __init__(self, database: Database, size: int) -> None:
        self._database, self._size, self.name = database, size, database.location

    def events(self, sql: Sql) -> Iterator[Event]:
        with self._database.reading() as live:
            head = reading.head(live)
            if head < self._size or journal_lines.root_at(live, self._size) != journal_lines.root_at(sql, self._size):
                raise Invalid(f"{self.name} does not continue this backup: it is another ledger, or an older copy")
            if Chain(live).ledger != Chain(sql).ledger:
                raise Invalid(f"{self.name} is another ledger")
            events = reading.envelopes_at(live, journal_lines.repeated_positions(live, self._size, head))
        return iter(events.values())


class _File:
    def __init__(self, lines: JsonLines, name: str, size: int, recorded: JournalPlace | None) -> None:
        self._lines, self._size, self.name = lines, size, name
        self._header = header = lines.header(KIND, "a list of erasures", _Header)
        self.erasures_only = header.format == 1
        # A journal that began before the backup was made, and is not the backup's, follows another history.
        if recorded and header.id != recorded.id and (header.began or 0) < size:
            raise Conflict(
                f"{name} was started again by a restore, and the earlier one is {name}.1 or later. {_ADVICE}"
            )

    def events(self, sql: Sql) -> Iterator[Event]:
        lines, header, chain = self._lines, self._header, Chain(sql)
        self._check_header(sql, chain)
        unlisted = set() if self.erasures_only else set(journal_lines.repeated_positions(sql, header.since, self._size))
        for value in lines.appended_values() if header.count is None else lines.values(header.count, "events"):
            event = self._checked(sql, lines.parse(_Entry, value), chain)
            unlisted.discard(event["position"])
            if event["position"] > self._size:
                yield event
        if unlisted:
            raise lines.refuse(f"it lacks the backup's event {min(unlisted)}, so it is older, or its history differs")

    def _checked(self, sql: Sql, entry: _Entry, chain: Chain) -> Event:
        if entry.check != chain.next([entry.envelope, *entry.leaves]):
            raise self._lines.refuse("it is damaged, or a line before it is missing")
        event: Event = orjson.loads(entry.envelope)
        expected = dict(zip(named_by(event), entry.leaves, strict=True))
        expected[event["position"]] = tree.leaf_hash(entry.envelope.encode())[: tree.SEAL_SIZE].hex()
        held = [position for position in expected if position <= self._size]
        if short_leaves(sql, held) != [expected[position] for position in held]:
            raise self._forked()
        return event

    def _check_header(self, sql: Sql, chain: Chain) -> None:
        header, size, refuse = self._header, self._size, self._lines.refuse
        if header.ledger != chain.ledger:
            raise refuse("these are another ledger's erasures")
        members = JOURNAL_MEMBERS if header.count is None else LIST_MEMBERS
        if header.check != chain.next([getattr(header, name) for name in members]):
            raise refuse("it is damaged")
        if header.since > size:
            raise refuse(
                f"the list begins after position {header.since}, but the backup ends at {size}, which leaves a gap; "
                f"list the erasures since {size}"
            )
        if header.through is not None and header.through < size:
            raise refuse(f"the list ends at position {header.through}, so it is older than the backup of {size} events")
        if header.root != journal_lines.root_at(sql, header.since):
            raise self._forked()

    def _forked(self) -> Invalid:
        return self._lines.refuse("it comes from a copy of the ledger whose history differs from the backup's")
