"""Writing the list of events that a restore repeats, and checking a list or a journal against a restored log."""

from collections.abc import Iterator
from typing import BinaryIO

import orjson

from ledger.domain.errors import Invalid
from ledger.domain.events import Event, domain_event
from ledger.domain.fields import Count
from ledger.engine.operation import Model
from ledger.log import journal_lines, reading, tree
from ledger.log.database import Database
from ledger.log.journal_lines import JOURNAL_MEMBERS, KIND, LIST_MEMBERS, REPEATED, Chain, named_by, short_leaves
from ledger.log.pseudonyms import SCOPE_PSEUDONYM
from ledger.log.sql import Sql
from ledger.maintenance.audit_files import StrPath
from ledger.maintenance.json_lines import JsonLines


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


class ErasureFile:
    """A list or a journal being read. Its header is parsed at once."""

    def __init__(self, file: BinaryIO, path: StrPath, size: int) -> None:
        """`size` is that of the backup."""
        self._lines, self._size, self.name = JsonLines(file, path), size, str(path)
        self.header = self._lines.header(KIND, "a list of erasures", _Header)
        self.erasures_only = self.header.format == 1

    def events(self, sql: Sql) -> Iterator[Event]:
        """The events that the restored log lacks."""
        lines, header, chain = self._lines, self.header, Chain(sql)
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
        try:
            event: Event = orjson.loads(entry.envelope)
            domain_event(event)
            if event["type"] not in REPEATED or not SCOPE_PSEUDONYM.fullmatch(event["scope"]):
                raise LookupError(event["type"])
            expected = dict(zip(named_by(event), entry.leaves, strict=True))
            expected[event["position"]] = tree.leaf_hash(entry.envelope.encode())[: tree.SEAL_SIZE].hex()
            held = [position for position in expected if position <= self._size]
            found = short_leaves(sql, held)
        except (ValueError, LookupError, TypeError):
            raise self._lines.refuse("it is damaged, or from a newer release: it is no event to repeat") from None
        if found != [expected[position] for position in held]:
            raise self._forked()
        return event

    def _check_header(self, sql: Sql, chain: Chain) -> None:
        header, size, refuse = self.header, self._size, self._lines.refuse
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
