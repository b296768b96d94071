"""File systems of a scenario's own, which it can fill up or cut the power to. Mounting one needs root."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import disk_usage
from tempfile import TemporaryDirectory

from scripts.fault_scenarios.harness import CannotRun, require


def _run(*command: str | Path) -> None:
    environment = {**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    if (done := subprocess.run(command, capture_output=True, text=True, env=environment)).returncode:
        raise CannotRun(f"it needs root, to mount a file system: {done.stderr.strip()}")


@contextmanager
def _mount_point() -> Iterator[Path]:
    with TemporaryDirectory(prefix="faults-disk-", dir="/dev/shm") as name:
        # In memory, so that an image is quick to copy. A PostgreSQL server runs as another user.
        Path(name).chmod(0o755)
        (folder := Path(name, "disk")).mkdir()
        try:
            yield folder
        finally:
            if folder.is_mount():
                _run("umount", "--lazy", folder)


@contextmanager
def small_disk(megabytes: int) -> Iterator[Path]:
    with _mount_point() as folder:
        _run("mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder)
        yield folder


@contextmanager
def filled(disk: Path, room: int) -> Iterator[None]:
    """Shrinks a small disk for the block, so that only `room` bytes are free."""
    before = disk_usage(disk)
    _run("mount", "-o", f"remount,size={before.used + room}", disk)
    try:
        yield
    finally:
        _run("mount", "-o", f"remount,size={before.total}", disk)


class VolatileDisk:
    """An ext4 file system in an image file. The image holds what was flushed; the rest is only in memory."""

    def __init__(self, folder: Path, megabytes: int) -> None:
        self.folder, self._image = folder, folder.with_name("image")
        _run("mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", self._image, f"{megabytes}M")
        self._mount()

    def _mount(self) -> None:
        # By default ext4 flushes its journal every five seconds, and a renamed file's data, without being asked.
        _run("mount", "-o", "loop,commit=600,noauto_da_alloc", self._image, self.folder)

    def flush(self) -> None:
        _run("sync", "--file-system", self.folder)

    def lose_power(self) -> None:
        """Drops all that was not flushed. Every process that uses the disk must be dead."""
        (unflushed := self.folder / "unflushed").write_text("lost")
        _run("cp", "--sparse=always", self._image, copy := self._image.with_name("copy"))
        _run("umount", self.folder)
        copy.replace(self._image)
        self._mount()
        require(not (unflushed.exists() and unflushed.read_text()), "the power cut kept a file that was never flushed")


@contextmanager
def volatile_disk(megabytes: int) -> Iterator[VolatileDisk]:
    with _mount_point() as folder:
        yield VolatileDisk(folder, megabytes)
