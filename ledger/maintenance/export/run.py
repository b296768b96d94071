"""One export. It takes a short snapshot for each batch, so it is in the way of no write or scrub."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from ledger.domain.errors import Conflict, Unavailable
from ledger.engine.engine import Engine
from ledger.engine.erasure.purging import after_purges
from ledger.engine.pacing import collector_paused
from ledger.log import exports, reading
from ledger.log.database import Database
from ledger.log.envelopes import hashed_bytes
from ledger.log.sql import Sql
from ledger.maintenance.export import Exported
from ledger.maintenance.export.erasing import Erased, parquet_writer
from ledger.maintenance.export.folder import LAYOUT, Folder, Manifest, claim_folder
from ledger.maintenance.export.tables import TABLES, tables_of
from ledger.maintenance.feed import ledger_urn
from ledger.maintenance.progress import Progress
from projections import erasures

_EVENTS_PER_FILE = 200_000
_EVENTS_PER_BATCH = 10_000


def export(engine: Engine, path: Path, content: bool, progress: Progress) -> Exported:
    try:
        with claim_folder(path, Manifest(ledger=ledger_urn(engine), content=content), TABLES) as folder:
            return _export(engine.database, folder, progress)
    except OSError as error:
        raise Unavailable(f"cannot write to {path}: {error.strerror or error}") from None


def _export(database: Database, folder: Folder, progress: Progress) -> Exported:
    path, manifest, start = folder.path, folder.manifest, folder.manifest.position
    with database.reading() as sql:
        head = reading.head(sql)
        if start > head or _hash_at(sql, start) != manifest.last_event:
            raise Conflict(f"{path} holds events that this ledger lacks, as after a restore; use a new folder")
        if manifest.format < LAYOUT:
            # The folder's files lack today's columns, so they are written again from the start.
            manifest.format, manifest.position, manifest.last_event, manifest.files, start = LAYOUT, 0, "", 0, 0
        since = reading.envelopes_at(sql, erasures.positions_after(sql, start) if start else [])
    folder.tidy()
    rewritten = Erased(since.values()).clear(folder) if manifest.content and since else 0
    if folder.count_files() < manifest.files:
        raise Conflict(f"files have been removed from {path}; export to a new folder", "folder")
    if manifest.content:
        _note(database, path, head)
    while True:
        _write_parts(database, folder, head, progress)
        if manifest.position == head:
            return Exported(position=head, events=head - start, content=manifest.content, files_rewritten=rewritten)


def _note(database: Database, path: Path, head: int) -> None:
    """Lets `status` and later erasures name the folder. A replica cannot record it."""
    with suppress(Unavailable), database.writing() as sql:
        exports.note_export(sql, str(path.resolve()), head)


def _write_parts(database: Database, folder: Folder, head: int, progress: Progress) -> None:
    """Adds at most one file to each table. The first part of each is written even if empty, to give its columns."""
    manifest = folder.manifest
    start = after = manifest.position
    end = min(start + _EVENTS_PER_FILE, head)
    writers: dict[str, Any] = {}
    writing: list[Future[None]] = []
    # Arrow compresses one batch on another core while the next is read.
    with ExitStack() as files, ThreadPoolExecutor(1) as thread:
        while True:
            with after_purges(database) as sql, collector_paused():
                through = reading.batch_end(sql, after, end, _EVENTS_PER_BATCH)
                read = reading.events_between if manifest.content else reading.envelopes_between
                tables = tables_of(sql, read(sql, after, through), content=manifest.content)
                last_event = _hash_at(sql, through)
            for name, rows in tables.items():
                if name not in writers and (rows.num_rows or start == 0):
                    file = files.enter_context(folder.replacing(folder.part(name, start + 1)))
                    writers[name] = files.enter_context(parquet_writer(file, rows.schema))
            _finish(writing)
            writing = [thread.submit(writers[name].write_table, rows) for name, rows in tables.items() if rows.num_rows]
            progress(after := through, head)
            if after == end:
                break
        _finish(writing)
    if end > start:
        manifest.position, manifest.last_event, manifest.files = end, last_event, folder.count_files()
        folder.save_manifest()


def _finish(writing: list[Future[None]]) -> None:
    for write in writing:
        write.result()


def _hash_at(sql: Sql, position: int) -> str:
    event = reading.envelopes_at(sql, [position]).get(position)
    return sha256(hashed_bytes(event)).hexdigest() if event else ""
