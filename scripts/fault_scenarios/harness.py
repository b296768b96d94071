"""What every scenario shares: places for ledgers, and the checks that must hold after any fault."""

import random
import subprocess
import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ledger import Ledger, LedgerError
from ledger.doors.handles import apply_all
from scripts.scratch_postgres import Cluster

Figures = dict[str, Any]
EVIDENCE = [{"kind": "url", "ref": "runbook", "digest": "1"}]


class Broken(AssertionError):
    """The ledger did not keep a promise."""


class CannotRun(Exception):
    """This machine or user cannot set a scenario up."""


@dataclass
class Site:
    """Where a scenario runs: on PostgreSQL if there is a cluster, else on SQLite."""

    folder: Path
    cluster: Cluster | None = None
    quick: bool = False
    chance: random.Random = field(default_factory=lambda: random.Random(0))
    works: Collection[str] = ()
    """The kinds of work to interrupt, by name; all if empty."""
    server_crashes: bool = False
    """Then PostgreSQL can orphan files, which no client can reach. They are left out of `file_bytes`."""

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def new_db(self) -> str:
        return self.cluster.new_ledger_url() if self.cluster else str(self.new_folder() / "ledger.db")

    def new_database(self) -> str:
        """As `new_db`, but it shares no file with another ledger, and on PostgreSQL its role is no superuser."""
        return self.cluster.new_database_url() if self.cluster else self.new_db()

    def file_bytes(self, db: str) -> bytes:
        """All of a ledger's files, but for PostgreSQL's write-ahead log."""
        if self.cluster:
            return self.cluster.file_bytes(db, orphans=not self.server_crashes)
        # In another process, since closing a file here would drop this process's SQLite locks on it.
        return subprocess.run(["cat", *Path(db).parent.glob(f"{Path(db).name}*")], capture_output=True).stdout

    def files_hold(self, db: str, canary: str) -> bool:
        return canary.encode() in self.file_bytes(db)

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


def refusal(kind: type[LedgerError], words: str, call: Callable[[], object]) -> str:
    """The call must be refused with this error, in one line that holds these words."""
    try:
        call()
    except kind as error:
        require(words in str(error) and "\n" not in str(error), f"the message should say {words!r}: {error}")
        return str(error)
    raise Broken(f"a call that should have been refused with {words!r} went through")


def require_sound(ledger: Ledger) -> None:
    """The ledger verifies and takes a write."""
    ledger.remember("health", text="still writable")
    verified = ledger.verify()
    require(verified.ok, f"verify failed: {verified.fault}")


def write(ledger: Ledger, scope: str, memories: list[Any], **fields: Any) -> None:
    apply_all(ledger, [{"op": "remember", "scope": scope, **memory, **fields} for memory in memories])


def fill(ledger: Ledger, scope: str, count: int, text: str = "a note") -> None:
    write(ledger, scope, [{"id": f"m{n}", "text": f"{text} {n}"} for n in range(count)])


def revisions(ledger: Ledger, scope: str) -> dict[str, int | None]:
    return {memory.id: memory.revision for memory in ledger.records(scope)}


def listed(read: Callable[..., Any], scope: str, **fields: Any) -> list[Any]:
    """A listing's items, across its pages."""
    items, cursor = [], None
    while True:
        page = read(scope, limit=1000, cursor=cursor, **fields)
        items += page.items
        if not (cursor := page.next_cursor):
            return items
