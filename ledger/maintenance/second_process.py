"""Running part of the work on a large SQLite ledger in a second process, so that it uses another core."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pkgutil import resolve_name

from ledger.log.database import Database
from ledger.log.schema import locate

# Below this, starting a process takes about as long as the work.
EVENTS_WORTH_A_PROCESS = 30_000
_DONE = b"done"


@contextmanager
def in_second_process(work: Callable[[Database], None], database: Database, size: int) -> Iterator[Callable[[], bool]]:
    """Start a module's function on a ledger of `size` events, and give a call that waits for it to end.

    That call returns False if the work was not started or failed. The caller then does it, and so meets any error.
    """
    with ExitStack() as stack:
        output = None
        # In a frozen program, `sys.executable` is that program.
        if database.file and size >= EVENTS_WORTH_A_PROCESS and sys.executable and not hasattr(sys, "frozen"):
            command = [sys.executable, "-P", "-m", __name__, f"{work.__module__}:{work.__name__}", str(database.file)]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            with suppress(OSError):
                pipe = subprocess.PIPE
                child = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
                output = stack.enter_context(child).stdout
                stack.callback(child.kill)
        yield lambda: output is not None and output.read() == _DONE


def _exit_with_parent() -> None:
    """Standard input ends when the parent does, even if it is killed."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with closing(locate(sys.argv[2])) as _database:
        resolve_name(sys.argv[1])(_database)
    os.write(1, _DONE)
    os._exit(0)
