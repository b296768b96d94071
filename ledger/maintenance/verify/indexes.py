"""Checking the search index and the database's own indexes. For a large SQLite ledger, a second process does that."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from ledger.engine.erasure.purging import after_purges
from ledger.log.database import Database
from ledger.log.schema import locate
from ledger.log.sql import Sql
from ledger.maintenance.search_index import search_fault
from ledger.maintenance.verify.fault import Fault

# Below this, starting a process takes about as long as the checks.
_EVENTS_WORTH_A_PROCESS = 30_000
_SOUND = b"sound"


def check_indexes(sql: Sql) -> None:
    if reason := search_fault(sql):
        raise Fault(reason, read_model="search")
    # Reads go through indexes, and an edit to the file can change one without touching its table.
    if report := sql.damage():
        raise Fault(f"the database file is damaged: {report}")


@contextmanager
def checking_indexes(database: Database, size: int) -> Iterator[Callable[[Sql], None]]:
    """Gives the call that finishes the checks. Unless the other process found all sound, it makes them itself."""
    with ExitStack() as stack:
        child = None
        if database.file and size >= _EVENTS_WORTH_A_PROCESS and sys.executable:
            command = [sys.executable, "-P", "-m", __name__, str(database.file)]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            with suppress(OSError):
                child = stack.enter_context(
                    subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
                )
                stack.callback(child.kill)

        def finish(sql: Sql) -> None:
            if child is None or child.communicate()[0] != _SOUND:
                check_indexes(sql)

        yield finish


if __name__ == "__main__":
    with closing(locate(sys.argv[1])) as _database, after_purges(_database) as _sql:
        check_indexes(_sql)
    sys.stdout.buffer.write(_SOUND)
