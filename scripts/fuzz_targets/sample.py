"""What a target is, and the ledger from which it makes its seeds."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

from ledger import Invalid, Ledger, LedgerError, Unavailable
from ledger.doors.cli.demo.cast import STAYING
from ledger.doors.cli.demo.incident import POISONED
from ledger.doors.cli.demo.story import Story
from ledger.maintenance.decoding import decode
from scripts.scratch_postgres import Cluster, run_sql

NOW = "2026-03-01T08:00:00+01:00"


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

    def fill_every_listing(self) -> None:
        """Adds two of each kind of item that the story lacks."""
        ledger, day = self.ledger, {"dimension": "day", "scope_id": "monday", "occurred_at": NOW}
        for number, name in enumerate(("one", "two"), 1):
            ledger.append_transcript("shop", role="user", text=name)
            ledger.stage("shop", batch=name, records=[{"text": name}], since=self.position())
            ledger.remember("shop", id=f"how-{name}", layer="procedural", text=name)
            ledger.remember(STAYING, text=name, derived_from=[{"id": POISONED}])
            entries = [{"id": name, "kind": "note", "text": name, "coordinates": [day | {"sequence": number}]}]
            ledger.record(
                "shop",
                about="trip",
                dimensions=[{"id": "monday", "kind": "day"}],
                entries=entries,
                idempotency_key=name,
            )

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


def indented(value: Any) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False).encode() + b"\n"


def json_object(data: bytes) -> dict[str, Any]:
    if not isinstance(value := decode(data), dict):
        raise Invalid("should be a JSON object")
    return value
