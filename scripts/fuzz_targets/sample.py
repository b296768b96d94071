"""What a target is, and the ledger from which it makes its seeds."""

import json
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

from ledger import Invalid, Ledger, LedgerError
from ledger.doors.cli.demo.story import Story
from ledger.maintenance.decoding import decode


@dataclass
class Target:
    seeds: list[bytes]
    read: Callable[[bytes], object]
    state: Callable[[], object] = lambda: None
    """What a refused input must leave as it was."""

    def accepts(self, data: bytes) -> bool:
        before = self.state()
        try:
            self.read(data)
        except LedgerError:
            assert self.state() == before, "a refused input changed the ledger"
            return False
        return True


class Sample:
    """A ledger that holds the demo's story."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ledger = Ledger.open(folder / "sample.db", auto_sweep=False)
        with redirect_stdout(StringIO()):
            Story(self.ledger).tell()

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
