"""The journal: a file outside the database, with every event that a restore must repeat.

It only ever copies what the log has committed, under the write lock, so any process can make up for one that crashed.
"""

import glob
import logging
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import orjson

from ledger.domain.errors import Conflict, LedgerError, Unavailable
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.envelopes import hashed_bytes
from ledger.log.journal_lines import KIND, Chain, entry_lines, header_line, repeated_positions
from ledger.log.schema import put_setting, setting
from ledger.log.sql import Sql

SUFFIX = ".erasures"
SETTING = "journal"
"""The entry of `ledger_meta` that names a journal kept elsewhere than beside a SQLite file."""
LAST_PLACE = "journal_last"
"""The entry that says where the journal was last started, or where the restored backup's was."""

_EVENTS_PER_HOLD = 5_000
_HEADER_BYTES = 4_096
_BYTES_PER_FLUSH = 2**17
_log = logging.getLogger("ledger.journal")


class End(NamedTuple):
    """Where a journal's last whole line leaves it."""

    id: str
    position: int
    check: str
    offset: int


def place(database: Database, sql: Sql) -> Path | None:
    named = setting(sql, SETTING)
    return Path(named) if named else database.file and Path(f"{database.file.resolve()}{SUFFIX}")


def catch_up(database: Database, *, after: int = 0, may_start: bool = False) -> None:
    """Appends and flushes what the journal lacks. The caller may know that it lacks nothing up to `after`.

    The journal beside a SQLite file starts by itself. One elsewhere may be on another machine, so it needs `may_start`.
    """
    if not database.file:
        with database.reading() as sql:
            if not ((path := place(database, sql)) and (may_start or path.exists())):
                return
    while True:
        with database.writing() as sql:
            path = place(database, sql)
            try:
                if not (path and _append(sql, path, after, may_start or not setting(sql, SETTING))):
                    return
            except OSError as error:
                raise Unavailable(f"cannot write the journal {path}: {error.strerror}") from None
        after = 0


def try_to_catch_up(database: Database, after: int = 0) -> bool:
    """For a write that is already durable, which a failure here must not make look refused."""
    try:
        catch_up(database, after=after)
    except LedgerError as error:
        _log.warning("The journal is behind, and a restore needs the ledger itself until it has caught up: %s", error)
        return False
    return True


def end_of(sql: Sql, path: Path) -> End | None:
    """None unless the file is a journal of this log."""
    with suppress(OSError), path.open("rb") as file:
        return _find_end(sql, file, Chain(sql))
    return None


def _append(sql: Sql, path: Path, after: int, may_start: bool) -> bool:
    """Returns whether more is left."""
    chain = Chain(sql)
    with suppress(FileNotFoundError), path.open("r+b") as file:
        if end := _find_end(sql, file, chain):
            is_whole = end.offset == file.seek(0, os.SEEK_END)
            positions = repeated_positions(sql, max(end.position, after if is_whole else 0), reading.head(sql))
            if positions:
                chain.last = end.check
                # Drops what a crash may have left of the lines after it.
                file.truncate(file.seek(end.offset))
                lines = b"".join(entry_lines(sql, chain, positions[:_EVENTS_PER_HOLD]))
                for start in range(0, len(lines), _BYTES_PER_FLUSH):
                    file.write(lines[start : start + _BYTES_PER_FLUSH])
                    _flush(file)
            return len(positions) > _EVENTS_PER_HOLD
    if not may_start:
        raise Unavailable(f"{path} is missing, or is not this ledger's journal")
    _start(sql, path, chain)
    return True


def _find_end(sql: Sql, file: BinaryIO, chain: Chain) -> End | None:
    """Reads only the first and the last whole line."""
    with suppress(ValueError, LookupError, TypeError):
        header, (line, offset) = orjson.loads(file.readline(_HEADER_BYTES)), _last_line(file)
        last, position = orjson.loads(line), 0
        if "envelope" in last:
            position = orjson.loads(last["envelope"])["position"]
            if hashed_bytes(reading.envelopes_at(sql, [position])[position]).decode() != last["envelope"]:
                return None
        if header["ledger"] == chain.ledger:
            return End(header["id"], position, last["check"], offset)
    return None


def _last_line(file: BinaryIO) -> tuple[bytes, int]:
    # A power cut can leave zeros anywhere in what was not yet flushed, and nothing after them counts.
    start = file.seek(max(file.seek(0, os.SEEK_END) - _BYTES_PER_FLUSH, 0))
    size, span = start + len(file.read().partition(b"\0")[0]), _HEADER_BYTES
    while True:
        start = file.seek(max(size - span, 0))
        *whole, torn = file.read(size - start).rsplit(b"\n", 2)
        if len(whole) == 2 or start == 0:
            return whole[-1], size - len(torn)
        span *= 4


def _start(sql: Sql, path: Path, chain: Chain) -> None:
    """Sets aside the journal of another ledger or another history, since that one's backups still need it."""
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            start = file.read(_HEADER_BYTES)
        # A power cut can leave zeros in place of the first line.
        if KIND.encode() not in start and any(start):
            raise Conflict(f"{path} exists and is not a journal; choose another name, or move the file")
        last = max((int(each.suffix[1:]) for each in set_aside(path)), default=0)
        path.rename(f"{path}.{last + 1}")
    if (earlier := setting(sql, LAST_PLACE)) and earlier != str(path):
        _note_copy(Path(earlier), path)
    put_setting(sql, LAST_PLACE, str(path))
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(header_line(sql, chain, 0, began=reading.head(sql), id=secrets.token_hex(8)))
        _flush(file)
    sync_folder(path.parent)


def _note_copy(earlier: Path, path: Path) -> None:
    """Tells a restore that reads the earlier journal that the ledger was moved, copied or restored to here."""
    with suppress(OSError):
        if earlier.exists():
            with _copies_file(earlier).open("ab") as file:
                file.write(os.fsencode(path) + b"\n")
                _flush(file)


def _copies_file(path: Path) -> Path:
    return Path(f"{path}.copies")


def copies(path: Path) -> list[Path]:
    """The journals of the ledgers that were moved, copied or restored from this one's, at any remove."""
    found = [path]
    for each in found:
        with suppress(OSError):
            named = dict.fromkeys(Path(os.fsdecode(name)) for name in _copies_file(each).read_bytes().splitlines())
            found += [name for name in named if name not in found]
    return [each for each in found[1:] if each.is_file()]


def set_aside(path: Path) -> list[Path]:
    """The journals that were at this place before, oldest first."""
    numbered = [each for each in path.parent.glob(f"{glob.escape(path.name)}.*") if each.suffix[1:].isdecimal()]
    return sorted((each for each in numbered if each.stem == path.name), key=lambda each: int(each.suffix[1:]))


def _flush(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
