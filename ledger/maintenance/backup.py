"""The whole log as JSON Lines, from one snapshot. docs/format.md defines the file."""

from contextlib import suppress
from hashlib import sha256
from typing import Annotated

from pydantic import Field

from ledger.domain.errors import Conflict, Unavailable
from ledger.domain.events import Event
from ledger.domain.fields import Count
from ledger.engine.erasure.purging import after_purges
from ledger.engine.operation import Model
from ledger.log import journal, reading
from ledger.log.database import Database
from ledger.log.envelopes import hashed_bytes
from ledger.log.journal_lines import line
from ledger.log.schema import FORMAT_1_THROUGH, FORMAT_VERSION, setting
from ledger.log.sql import Row, Sql
from ledger.log.tree import Frontier, leaf_hash
from ledger.log.tree_head import encode_hash
from ledger.maintenance.audit_files import StrPath, refuse_to_replace_other, written
from ledger.maintenance.integrity_results import BackedUp
from ledger.maintenance.json_lines import opening
from ledger.maintenance.progress import Progress, silent
from ledger.maintenance.verify.events import CheckedLog
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.seals import check_seals

KIND = "memory-ledger backup"

# The entries of `ledger_meta` that the log cannot give back. The rest describe tables that a restore makes anew.
CARRIED_SETTINGS = ("consumer:", FORMAT_1_THROUGH)

Hex256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class JournalPlace(Model):
    path: str
    id: str


class BackupHeader(Model):
    kind: str = KIND
    format: int = FORMAT_VERSION
    size: Count
    root: str
    secret: Hex256 = Field(repr=False)
    settings: dict[str, str]
    journal: JournalPlace | None = None
    check: str

    def checksum(self) -> str:
        settings = [part for name in sorted(self.settings) for part in (name, self.settings[name])]
        place = [self.journal.path, self.journal.id] if self.journal else []
        return sha256("\n".join([str(self.size), self.root, self.secret, *settings, *place]).encode()).hexdigest()


def backup(database: Database, path: StrPath, progress: Progress = silent) -> BackedUp:
    """Checks all that a restore will, so that a damaged ledger never replaces a good backup."""
    refuse_to_replace_other(path, opening(KIND), "a backup")
    # A replica or a read-only file has its journal kept by whoever writes to it.
    with suppress(Unavailable):
        journal.catch_up(database)
    try:
        with written(path) as file, after_purges(database) as sql:
            header = _header(database, sql)
            file.write(line(header.model_dump()))

            def write(events: list[Event], stored: dict[int, Row]) -> None:
                file.writelines(_event_line(event, stored.get(event["position"])) for event in events)

            CheckedLog(sql, header.size).read(write, progress)
    except Fault as fault:
        raise Conflict(f"the ledger is damaged, so no backup was written: {fault}") from None
    place = header.journal.path if header.journal else None
    return BackedUp(position=header.size, size=header.size, root=header.root, journal=place)


def _header(database: Database, sql: Sql) -> BackupHeader:
    size = reading.head(sql)
    try:
        tree = Frontier.stored(sql, size)
    except (LookupError, ValueError, TypeError):
        tree = check_seals(sql)
    settings = sql.rows("SELECT name, value FROM ledger_meta ORDER BY name")
    header = BackupHeader(
        size=tree.size,
        root=encode_hash(tree.root()),
        secret=setting(sql, "secret") or "",
        settings={name: value for name, value in settings if name.startswith(CARRIED_SETTINGS)},
        check="",
    )
    if (path := journal.place(database, sql)) and (end := journal.end_of(sql, path)):
        header.journal = JournalPlace(path=str(path), id=end.id)
    header.check = header.checksum()
    return header


def _event_line(event: Event, content: Row | None) -> bytes:
    # As strings, the hashed bytes survive any JSON tool that the file passes through.
    envelope = hashed_bytes(event)
    fields = {"leaf": leaf_hash(envelope).hex(), "envelope": envelope.decode()}
    if content:
        _, _, salt, body = content
        fields |= {"salt": salt.hex(), "content": body.decode()}
    return line(fields)
