"""An export's folder. Its manifest says how far the files go, and every file appears whole or not at all."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel, Field, ValidationError

from ledger.domain.errors import Conflict, Invalid
from ledger.maintenance.audit_files import PARTIAL, written

LAYOUT = 2
"""The version of the tables and their columns."""

# Readers of Parquet folders skip names that begin with an underscore or a dot.
_MANIFEST = "_export.json"


class Manifest(BaseModel):
    format: int = Field(default=LAYOUT, ge=1, le=LAYOUT)
    ledger: str
    content: bool
    position: int = 0
    last_event: str = ""
    """A hash of the envelope at `position`."""
    files: int = 0


class Folder:
    def __init__(self, path: Path, manifest: Manifest, tables: Iterable[str]) -> None:
        self.path = path
        self.manifest = manifest
        self.tables = list(tables)

    def part(self, table: str, first_position: int) -> Path:
        return self.path / table / f"part-{first_position:015d}.parquet"

    def parts(self, table: str) -> list[Path]:
        return sorted((self.path / table).glob(f"part-{'[0-9]' * 15}.parquet"))

    def count_files(self) -> int:
        return sum(len(self.parts(table)) for table in self.tables)

    def replacing(self, target: Path) -> AbstractContextManager[BinaryIO]:
        return written(target, mode=0o600 if self.manifest.content else 0o666)

    def save_manifest(self) -> None:
        with self.replacing(self.path / _MANIFEST) as file:
            file.write(self.manifest.model_dump_json(indent=2).encode())

    def tidy(self) -> None:
        """Removes what an interrupted export wrote beyond the manifest."""
        # Release 0.1 gave its partial files the last of these names.
        for pattern in (f".{_MANIFEST}.*{PARTIAL}", f"*/.part-*{PARTIAL}", ".unfinished-*.tmp"):
            for unfinished in self.path.glob(pattern):
                unfinished.unlink()
        self.save_manifest()
        for table in self.tables:
            (self.path / table).mkdir(mode=0o700 if self.manifest.content else 0o777, exist_ok=True)
            for part in self.parts(table):
                if part > self.part(table, self.manifest.position):
                    part.unlink()


@contextmanager
def claim_folder(path: Path, wanted: Manifest, tables: Iterable[str]) -> Iterator[Folder]:
    """Locks the folder against other exports. A folder that was made with content goes on getting content."""
    if path.exists() and not path.is_dir():
        raise Invalid(f"{path} is a file, not a folder", "folder")
    path.mkdir(mode=0o700 if wanted.content else 0o777, parents=True, exist_ok=True)
    with ExitStack() as stack:
        # Windows cannot open a folder.
        if sys.platform != "win32":
            import fcntl

            stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Conflict(f"another export is writing to {path}", "folder") from None
        yield Folder(path, _manifest(path, wanted, tables), tables)


def _manifest(path: Path, wanted: Manifest, tables: Iterable[str]) -> Manifest:
    if not (path / _MANIFEST).exists():
        if taken := [table for table in tables if (path / table).exists()]:
            raise Conflict(f"{path} has a {taken[0]} folder but no {_MANIFEST}; export to a new folder", "folder")
        return wanted
    try:
        found = Manifest.model_validate_json((path / _MANIFEST).read_text("utf-8-sig"))
    except (ValidationError, UnicodeError):
        raise Invalid(f"{path / _MANIFEST} is damaged or from a newer release; use a new folder", "folder") from None
    if found.ledger != wanted.ledger:
        raise Conflict(f"{path} is an export of another ledger", "folder")
    if wanted.content and not found.content:
        raise Conflict(f"{path} was made without content, and may be shared as such; use a new folder", "folder")
    return found
