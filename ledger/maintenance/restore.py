"""Making a ledger from a backup. All of it is one transaction, so a refusal or a crash leaves nothing behind."""

from array import array
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from ledger.domain.errors import Conflict, Invalid, Unavailable
from ledger.engine.engine import Engine
from ledger.log import journal, reading
from ledger.log.database import BUSY_SECONDS, Database
from ledger.log.schema import FORMAT_1_THROUGH, create_log, locate, open_log, put_setting
from ledger.log.sql import Sql
from ledger.maintenance.audit_files import StrPath, opened
from ledger.maintenance.backup import CARRIED_SETTINGS, KIND, BackupHeader
from ledger.maintenance.integrity_results import Restored
from ledger.maintenance.json_lines import JsonLines
from ledger.maintenance.loading import Sealed, load
from ledger.maintenance.progress import Progress, silent
from ledger.maintenance.repeating import repeat
from ledger.maintenance.restore_sources import open_source
from ledger.maintenance.verify.fault import Fault
from projections.registry import create_read_models


def restore(
    db: StrPath | None,
    file: StrPath,
    *,
    erasures: StrPath | None = None,
    as_it_was: bool = False,
    progress: Progress = silent,
) -> Restored:
    """Restore a backup to a SQLite path or PostgreSQL URL that holds no ledger, or an empty one.

        restore("restored.db", "nightly.jsonl")

    Before anything is visible, it repeats the erasures, revocations, reverts and holds made since the backup. It learns
    them from `erasures`, which is a list, a journal or the ledger itself, or else from the journal that the backup
    names. With neither it refuses, unless told to restore the ledger `as_it_was`.
    """
    if as_it_was and erasures is not None:
        raise Invalid("cannot be given with `erasures`", "as_it_was")
    with ExitStack() as stack:
        lines = JsonLines(stack.enter_context(opened(file)), file)
        header = lines.header(KIND, "a backup", BackupHeader)
        if header.check != header.checksum() or not all(name.startswith(CARRIED_SETTINGS) for name in header.settings):
            raise lines.refuse("it is damaged: it does not match its checksum")
        source = None if as_it_was else stack.enter_context(open_source(erasures, header))
        database = stack.enter_context(closing(locate(db)))
        with _empty_ledger(database, header) as sql:
            _load(sql, lines, header, progress)
            repeated = repeat(database, sql, source.events(sql), header.size) if source else 0
            head = reading.head(sql)
        journal.try_to_catch_up(database)
    complete, remains = False, []
    # The restore is durable by now, so a scrub that fails must not make it look refused.
    with suppress(Unavailable), closing(Engine(db, create=False)) as engine:
        complete, remains = engine.scrubber.scrub(BUSY_SECONDS), engine.scrubber.remains() if repeated else []
    return Restored(
        position=head,
        size=header.size,
        root=header.root,
        erasures=repeated,
        source=source.name if source else None,
        erasures_only=bool(source and source.erasures_only),
        complete=complete,
        remains=remains,
    )


@contextmanager
def _empty_ledger(database: Database, header: BackupHeader) -> Iterator[Sql]:
    with database.removing_if_unfinished():
        if existed := database.holds_ledger():
            open_log(database, create=False, create_read_models=create_read_models)
        with database.writing() if existed else database.creating() as sql:
            if "ledger_meta" not in sql.tables():
                create_log(database, sql, bytes.fromhex(header.secret))
                create_read_models(sql)
            elif reading.head(sql) or not existed:
                raise Conflict(f"{database.location} already holds a ledger; restore into a new or empty one")
            # What the backup's own erasures removed never reaches these files, so no scrub is owed for them.
            for name, value in (header.settings | {"secret": header.secret, "scrubbed": str(header.size)}).items():
                put_setting(sql, name, value)
            if header.format == 1:
                put_setting(sql, FORMAT_1_THROUGH, str(header.size))
            if header.journal:
                put_setting(sql, journal.LAST_PLACE, header.journal.path)
            yield sql


def _load(sql: Sql, lines: JsonLines, header: BackupHeader, progress: Progress) -> None:
    # The line of each position. The header stands at 0.
    numbers = array("q", [lines.number])

    def events() -> Iterator[Sealed]:
        for value in lines.values(header.size, "events"):
            numbers.append(lines.number)
            yield _sealed(lines, value)

    try:
        load(sql, events(), header.size, header.root, progress)
    except Fault as fault:
        raise lines.refuse(f"it is damaged: {fault.reason}", numbers[fault.position or 0]) from None


def _sealed(lines: JsonLines, value: Any) -> Sealed:
    try:
        salt = body = None
        if "content" in value or "salt" in value:
            salt, body = bytes.fromhex(value["salt"]), value["content"].encode()
        return Sealed(bytes.fromhex(value["leaf"]), value["envelope"].encode(), salt, body)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise lines.refuse("it is damaged: it is not an event") from None
