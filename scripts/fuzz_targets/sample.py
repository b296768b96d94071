"""What a target is, and the ledger from which it makes its seeds."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

from ledger import Invalid, Ledger, LedgerError, Unavailable
from ledger.doors.cli.demo.story import Story
from ledger.maintenance.decoding import decode
from scripts.scratch_postgres import Cluster, run_sql


@dataclass
class Target:
    parsers: tuple[str, ...]
    """How the names of the modules that read the input begin."""
    seeds: list[bytes]
    read: Callable[[bytes], object]
    state: Callable[[], object] = lambda: None
    """What a refused input must leave as it was."""

    def accepts(self, data: bytes) -> bool:
        before = self.state()
        try:
            self.read(data)
        except Unavailable:
            # The storage is sound, so the input has reached a statement that it should not have.
            raise
        except LedgerError:
            assert self.state() == before, "a refused input changed the ledger"
            return False
        return True


class Sample:
    """A ledger that holds the demo's story."""

    def __init__(self, folder: Path, cluster: Cluster | None) -> None:
        self.folder, self._cluster = folder, cluster
        self.ledger = Ledger.open(cluster.new_ledger_url() if cluster else folder / "sample.db", auto_sweep=False)
        with redirect_stdout(StringIO()):
            Story(self.ledger).tell()

    @contextmanager
    def spare_db(self) -> Iterator[str]:
        """A place for a second ledger, which is deleted after the block."""
        db = self._cluster.new_ledger_url() if self._cluster else str(self.folder / "spare.db")
        try:
            yield db
        finally:
            if self._cluster:
                run_sql(db, f"DROP SCHEMA IF EXISTS {db.rpartition('%3D')[2]} CASCADE")
            for file in self.folder.glob("spare.db*"):
                file.unlink()

    def position(self) -> int:
        return self.ledger.position("/").position

    def file(self, data: bytes, name: str = "input") -> Path:
        (path := self.folder / name).write_bytes(data)
        return path


def json_lines(*values: Any) -> bytes:
    return "\n".join(map(json.dumps, values)).encode()


def json_object(data: bytes) -> dict[str, Any]:
    if not isinstance(value := decode(data), dict):
        raise Invalid("should be a JSON object")
    return value
