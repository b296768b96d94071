"""File-system checks and locks for a SQLite ledger."""

import math
import os
import shutil
import sys
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path, PurePath
from urllib.parse import quote

if sys.platform != "win32":
    import fcntl

_POLL_SECONDS = 0.001
_NEARLY_FULL_BYTES = 2**20

# Closing any descriptor of a file drops all of the process's locks on it. So no thread may find a new file, and have
# SQLite lock it, before the thread that made it has closed it.
_CREATING = threading.Lock()


def create_private(path: Path) -> None:
    """Creates the file for its owner only, since it holds the ledger's secret. Side files get the same mode."""
    with _CREATING, suppress(FileExistsError):
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL, 0o600))
    if path.stat().st_size == 0:
        path.chmod(0o600)


def size_of(path: Path) -> int | None:
    """The size in bytes, or None if there is no such file."""
    with _CREATING, suppress(FileNotFoundError, NotADirectoryError):
        return path.stat().st_size
    return None


def uri(path: PurePath) -> str:
    """The `file:` URI of an absolute path. SQLite allows no host in one, so a UNC path's server stays in the path."""
    spelled = path.as_posix()
    return f"file://{'' if spelled.startswith('/') else '/'}{quote(os.fsencode(spelled), safe='/:')}"


def beside(path: Path, suffix: str) -> Path:
    return Path(f"{path.resolve()}{suffix}")


def is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)


def is_at_rest_and_read_only(path: Path) -> bool:
    """Whether the file is read-only and closed. A normal open would fail, or leave side files that block writers."""
    return not is_writable(path) and not any(os.access(beside(path, side), os.F_OK) for side in ("-wal", "-journal"))


def stamp(path: Path) -> tuple[int, ...] | None:
    """A value that changes whenever the file does."""
    with suppress(OSError):
        found = path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def free_bytes(path: Path) -> float:
    """The room on a file's disk. Infinite if the system does not say."""
    with suppress(OSError):
        if (usage := shutil.disk_usage(path)).total:
            return usage.free
    return math.inf


def obstacle(path: Path) -> str | None:
    """Why SQLite could not open or write the file, where the file system shows it."""
    with suppress(OSError):
        if not path.exists():
            return "the file is gone"
        if not os.access(path, os.R_OK):
            return "there is no permission to read it"
        if not is_writable(path):
            return "it, or its folder, is read-only"
        for side in (beside(path, "-wal"), beside(path, "-shm")):
            if side.exists() and not os.access(side, os.W_OK):
                return f"{side.name} is read-only to this user; give it the ledger's own owner and mode"
        if free_bytes(path) < _NEARLY_FULL_BYTES:
            return "the disk is full"
    return None


class LogLock:
    """Keeps writes and checkpoints apart, across processes, by a lock on the write-ahead log, which SQLite never locks.

    Before 3.51.3, a checkpoint that starts just as another connection's write restarts that log makes SQLite skip
    committed pages (sqlite.org/wal.html, "The WAL-Reset Bug"). Even a TRUNCATE checkpoint runs beside a busy writer.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._descriptor: int | None = None

    def acquire(self, patience: float) -> bool:
        if sys.platform == "win32" or self._path is None:
            return True
        deadline = time.monotonic() + patience
        while True:
            try:
                if self._descriptor is None:
                    self._descriptor = os.open(beside(self._path, "-wal"), os.O_RDONLY)
                    self._close = weakref.finalize(self, os.close, self._descriptor)
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except FileNotFoundError:
                # An open connection keeps the log in place, so this database has none.
                return True
            except BlockingIOError:
                if time.monotonic() > deadline:
                    return False
                time.sleep(_POLL_SECONDS)
            else:
                return True

    def release(self) -> None:
        if sys.platform != "win32" and self._descriptor is not None:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def close(self) -> None:
        if self._descriptor is not None:
            self._descriptor = None
            self._close()
