"""Reading and writing the files that a user names: keys, checkpoints, proofs, backups, dumps and exports."""

import glob
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ledger.domain.errors import Conflict, Invalid, NotFound, Unavailable
from ledger.log.journal import sync_folder

StrPath = str | os.PathLike[str]

MAX_TEXT_BYTES = 64 * 2**20
NOT_UTF_8 = "is not UTF-8 text; save it as UTF-8, and unpack it if it is compressed"
PARTIAL = ".partial"
_ABANDONED_SECONDS = 3600


@contextmanager
def refusing(field: str) -> Iterator[None]:
    """Turns a parser's ValueError into the ledger's error."""
    try:
        yield
    except ValueError as error:
        raise Invalid(str(error), field) from None


@contextmanager
def opened(path: StrPath) -> Iterator[BinaryIO]:
    try:
        # Closing it again would drop this process's SQLite locks, and others would then delete the log under it.
        if Path(f"{Path(path).expanduser().resolve()}".removesuffix("-shm") + "-shm").exists():
            raise Conflict(f"{path} is a ledger's own file; name another")
        with Path(path).expanduser().open("rb") as file:
            yield file
    except FileNotFoundError:
        raise NotFound(f"there is no file {path}") from None
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None


def read_text(path: StrPath) -> str:
    with opened(path) as file:
        data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise Invalid(f"{path} is over {MAX_TEXT_BYTES >> 20} MiB, so it is no key, checkpoint or proof")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise Invalid(f"{path} {NOT_UTF_8}") from None


def tidy(text: str) -> str:
    """Undoes what editors and mail do to a text: a byte-order mark, other line ends, and space around lines."""
    return "".join(line.strip() + "\n" for line in text.removeprefix("\ufeff").strip().splitlines())


@contextmanager
def written(path: StrPath, *, replace: bool = True, mode: int = 0o600) -> Iterator[BinaryIO]:
    """Opens a file that appears whole and durable, or not at all. By default only its owner can read it."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise Invalid(f"{path} is a folder or a device; name a file")
    try:
        prefix = f".{target.name[:50]}."
        _remove_abandoned(target.parent, prefix)
        partial = target.with_name(f"{prefix}{secrets.token_hex(4)}{PARTIAL}")
        try:
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            (os.replace if replace else os.link)(partial, target)
        finally:
            partial.unlink(missing_ok=True)
        sync_folder(target.parent)
    except FileExistsError:
        raise Conflict(f"{path} already exists") from None
    except OSError as error:
        raise Unavailable(f"cannot write {path}: {error.strerror}") from None


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Deletes the hidden partial files of killed backups, since they hold content."""
    for file in folder.glob(f"{glob.escape(prefix)}{'?' * 8}{PARTIAL}"):
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                file.unlink()


def refuse_to_replace_other(path: StrPath, start: bytes, what: str) -> None:
    """Refuses to replace a file of another sort, so that a mistyped name destroys no ledger or key."""
    if Path(path).expanduser().is_file():
        with opened(path) as file:
            if file.read(len(start)) not in (b"", start):
                raise Conflict(f"{path} exists and is not {what}; choose another name, or delete it first")
