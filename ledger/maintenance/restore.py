"""Making a ledger from a backup. All of it is one transaction, so a refusal or a crash leaves nothing behind."""

from array import array
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import orjson

from ledger.domain.errors import Conflict, LedgerError, Unavailable
from ledger.engine.batch import WriteBatch
from ledger.engine.call import Services
from ledger.engine.engine import Engine, time_ordered_id
from ledger.log import reading
from ledger.log.database import BUSY_SECONDS, Database
from ledger.log.pseudonyms import Pseudonyms
from ledger.log.recorder import Recorder
from ledger.log.schema import create_log, locate, open_log, put_setting
from ledger.log.sql import Sql
from ledger.log.sqlite import SqliteDatabase
from ledger.log.tree import leaf_hash
from ledger.log.tree_head import encode_hash
from ledger.maintenance.audit_files import StrPath, opened
from ledger.maintenance.backup import CARRIED_SETTINGS, KIND, BackupHeader
from ledger.maintenance.erasing_again import erase_again
from ledger.maintenance.erasure_list import ErasureList
from ledger.maintenance.integrity_results import Restored
from ledger.maintenance.json_lines import JsonLines
from ledger.maintenance.progress import Progress, silent
from ledger.maintenance.verify.events import replay
from ledger.maintenance.verify.fault import Fault, suspecting
from projections.registry import BUILT_IN, create_read_models
from projections.runner import Runner

_BATCH_EVENTS = 2_000
_BATCH_BYTES = 16 * 2**20


def restore(
    db: StrPath | None, file: StrPath, *, erasures: StrPath | None = None, progress: Progress = silent
) -> Restored:
    """Restores a backup to a SQLite path or PostgreSQL URL that holds no ledger, or an empty one.

    `erasures` is a file from `list_erasures`. Those made since the backup are made again, before anything is visible.
    """
    with ExitStack() as stack:
        lines = JsonLines(stack.enter_context(opened(file)), file)
        header = lines.header(KIND, "a backup", BackupHeader)
        if header.check != header.checksum() or not all(name.startswith(CARRIED_SETTINGS) for name in header.settings):
            raise lines.refuse("it is damaged: it does not match its checksum")
        listed = None if erasures is None else ErasureList(JsonLines(stack.enter_context(opened(erasures)), erasures))
        database = stack.enter_context(closing(locate(db)))
        with _empty_ledger(database, header) as sql:
            _load(sql, lines, header, progress)
            repeated = _repeat(database, sql, listed, header) if listed else 0
            head = reading.head(sql)
    complete = False
    # The restore is durable by now, so a scrub that fails must not make it look refused.
    with suppress(Unavailable), closing(Engine(db, create=False)) as engine:
        complete = engine.scrubber.scrub(BUSY_SECONDS)
    return Restored(position=head, size=header.size, root=header.root, erasures=repeated, complete=complete)


@contextmanager
def _empty_ledger(database: Database, header: BackupHeader) -> Iterator[Sql]:
    new_file = database.path if isinstance(database, SqliteDatabase) and not database.path.exists() else None
    if existed := database.holds_ledger():
        open_log(database, create=False, create_read_models=create_read_models)
    try:
        with database.writing() if existed else database.creating() as sql:
            if "ledger_meta" not in sql.tables():
                create_log(database, sql, bytes.fromhex(header.secret))
            elif reading.head(sql) or not existed:
                raise Conflict(f"{database.location} already holds a ledger; restore into a new or empty one")
            Runner(BUILT_IN).drop_tables(sql)
            create_read_models(sql)
            # What the backup's own erasures removed never reaches these files, so no scrub is owed for them.
            for name, value in (header.settings | {"secret": header.secret, "scrubbed": str(header.size)}).items():
                put_setting(sql, name, value)
            yield sql
    except BaseException:
        with suppress(LedgerError, OSError):
            if new_file and not database.holds_ledger():
                database.close()
                new_file.unlink()
        raise


def _load(sql: Sql, lines: JsonLines, header: BackupHeader, progress: Progress) -> None:
    # The line of each position. The header stands at 0.
    numbers = array("q", [lines.number])
    try:
        _append_all(sql, lines, header, numbers, progress)
        fold = partial(Runner(BUILT_IN).fold, sql)
        replay(sql, header.size, fold, lambda done, size: progress((size + 3 * done) // 4, size))
    except Fault as fault:
        raise lines.refuse(f"it is damaged: {fault.reason}", numbers[fault.position or 0]) from None


def _append_all(sql: Sql, lines: JsonLines, header: BackupHeader, numbers: "array[int]", progress: Progress) -> None:
    recorder, weight = Recorder(), 0
    recorder.resume(sql, None)
    for position, value in enumerate(lines.values(header.size, "events"), 1):
        numbers.append(lines.number)
        try:
            _append(recorder, position, value)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise lines.refuse("it is damaged: it is not an event") from None
        weight += len(value["envelope"]) + len(value.get("content", ""))
        if len(recorder.unflushed) == _BATCH_EVENTS or weight > _BATCH_BYTES or position == header.size:
            with suspecting(recorder.frontier.size + 1, position):
                recorder.flush()
            weight = 0
            progress(position // 4, header.size)
    if encode_hash(recorder.frontier.root()) != header.root:
        raise Fault("the events do not give the root that it states, so one of them was replaced")


def _append(recorder: Recorder, position: int, value: Any) -> None:
    envelope = value["envelope"].encode()
    if leaf_hash(envelope).hex() != value["leaf"]:
        raise Fault("the envelope does not match its hash", position=position)
    event = orjson.loads(envelope)
    if event["position"] != position:
        raise Fault(f"event {position} should stand here, so a line is missing or moved", position=position)
    salt = body = None
    if "content" in value or "salt" in value:
        salt, body = bytes.fromhex(value["salt"]), value["content"].encode()
    recorder.append_sealed(event | {"content": body and orjson.loads(body)}, salt, body)


def _repeat(database: Database, sql: Sql, listed: ErasureList, header: BackupHeader) -> int:
    pseudonyms = Pseudonyms(bytes.fromhex(header.secret))
    batch = WriteBatch(Services(database, pseudonyms, partial(datetime.now, UTC), time_ordered_id, {}), may_purge=False)
    batch.begin(sql)
    count = 0
    for event in listed.after_backup(sql, header.size):
        erase_again(batch, event, header.size)
        count += 1
    return count
