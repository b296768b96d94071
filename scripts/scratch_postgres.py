"""A throwaway PostgreSQL cluster, run from the machine's own binaries, for tests and scripts.

with scratch_cluster() as cluster:
    Ledger.open(cluster.new_ledger_url())
"""

import os
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

from scripts.local_servers import START_SECONDS, free_port

# Waits for a line or for the end of its input, so it also cleans up after a parent that was killed.
JANITOR = 'read -r _; "$1" stop -D "$2/data" -m immediate; rm -rf "$2"'


class PostgresMissingError(RuntimeError):
    """The machine has no PostgreSQL server binaries."""


def find_binaries() -> Path:
    """The folder of `initdb`: POSTGRES_BIN, else the one on PATH, else Debian's newest."""
    if chosen := os.environ.get("POSTGRES_BIN"):
        return Path(chosen)
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    if debian := list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return max(debian, key=lambda initdb: float(initdb.parts[-3])).parent
    raise PostgresMissingError(
        "no PostgreSQL server on this machine: install one, or set POSTGRES_BIN to its bin folder"
    )


def unprivileged() -> dict[str, Any]:
    """Arguments for `subprocess` that drop root, which PostgreSQL and PgBouncer refuse to run as."""
    if os.geteuid() != 0:
        return {}
    import pwd

    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def run_sql(url: str, statement: str) -> list[tuple[Any, ...]]:
    """Runs a statement on a connection of its own, and returns any rows."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement.encode())
        return cursor.fetchall() if cursor.description else []


@dataclass(frozen=True)
class Cluster:
    """A server on loopback, with a random password."""

    binaries: Path
    folder: Path
    port: int
    password: str

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def url(self) -> str:
        return f"postgresql://postgres:{self.password}@127.0.0.1:{self.port}/postgres"

    @property
    def version(self) -> str:
        return (self.data / "PG_VERSION").read_text().strip()

    def new_ledger_url(self) -> str:
        """An empty place for a ledger: a schema of its own, which the ledger creates."""
        return f"{self.url}?options=-csearch_path%3Dledger_{secrets.token_hex(8)}"

    def new_database_url(self) -> str:
        """A new database, and a new role that owns it and is no superuser."""
        name = f"owner_{secrets.token_hex(8)}"
        run_sql(self.url, f"CREATE ROLE {name} LOGIN PASSWORD '{self.password}'")
        run_sql(self.url, f"CREATE DATABASE {name} OWNER {name}")
        return f"postgresql://{name}:{self.password}@127.0.0.1:{self.port}/{name}"

    def file_bytes(self, url: str, *, orphans: bool = True) -> bytes:
        """All that is in the files of a database's tables, indexes and catalogues, once flushed.

        Orphans are the files of no relation, which a crash of the server leaves of the tables that were being made.
        """
        nodes = {str(node) for (node,) in run_sql(url, "SELECT pg_relation_filenode(oid) FROM pg_class")}
        ((oid,),) = run_sql(url, "SELECT oid FROM pg_database WHERE datname = current_database()")
        run_sql(self.url, "CHECKPOINT")
        found = []
        for file in (self.data / "base" / str(oid)).iterdir():
            if orphans or file.stem in nodes:
                with suppress(FileNotFoundError):
                    found.append(file.read_bytes())
        return b"".join(found)

    def start(self) -> None:
        self.run("pg_ctl", "start", "-D", self.data, "-l", self.folder / "log", "-o", f"-p {self.port}")

    def stop(self, mode: str = "fast") -> None:
        """Stops the server; the mode `immediate` is a crash, and the next start recovers from it."""
        self.run("pg_ctl", "stop", "-D", self.data, "-m", mode)

    def recover(self) -> bool:
        """Waits until the server answers, and starts it if it has given up. Returns whether it was down."""
        deadline, was_down = time.monotonic() + START_SECONDS, False
        while True:
            try:
                run_sql(self.url, "SELECT")
                return was_down
            except psycopg.OperationalError:
                if time.monotonic() > deadline:
                    raise
                was_down = True
                time.sleep(0.05)
                if not (self.data / "postmaster.pid").exists():
                    self.start()

    def promote(self) -> None:
        self.run("pg_ctl", "promote", "-D", self.data)

    @contextmanager
    def replica(self) -> Iterator["Cluster"]:
        """A running streaming replica of this cluster."""
        with _empty_cluster(self.binaries, self.password) as replica:
            replica.run("pg_basebackup", "-d", self.url, "-D", replica.data, "-R", "--checkpoint=fast", "--no-sync")
            replica.start()
            yield replica

    def catch_up_with(self, primary: "Cluster") -> None:
        """Waits until this replica has replayed all that its primary has flushed."""
        with psycopg.connect(primary.url) as source, psycopg.connect(self.url, autocommit=True) as standby:
            (flushed,) = source.execute("SELECT pg_current_wal_flush_lsn()").fetchall()[0]
            deadline = time.monotonic() + START_SECONDS
            while not standby.execute("SELECT 1 WHERE pg_last_wal_replay_lsn() >= %s", [flushed]).fetchone():
                if time.monotonic() > deadline:
                    raise TimeoutError("the replica did not catch up")
                time.sleep(0.01)

    def run(self, program: str, *arguments: str | Path) -> None:
        command = [self.binaries / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **unprivileged())
        if done.returncode:
            log = self.folder / "log"
            raise RuntimeError(f"{program} failed: {done.stderr}{log.read_text()[-2000:] if log.exists() else ''}")


@contextmanager
def scratch_cluster(
    binaries: Path | None = None, *, durable: bool = False, parent: Path | None = None, **settings: str
) -> Iterator[Cluster]:
    """A running cluster, in a folder of `parent`, that is deleted on exit. Only a `durable` one flushes to disk."""
    with _empty_cluster(binaries or find_binaries(), secrets.token_hex(12), parent) as cluster:
        _initialise(cluster)
        settings = {
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "max_connections": "200",
            "fsync": "on" if durable else "off",
            **settings,
        }
        with (cluster.data / "postgresql.conf").open("a") as configuration:
            configuration.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        cluster.start()
        yield cluster


def _initialise(cluster: Cluster) -> None:
    password_file = cluster.folder / "password"
    password_file.write_text(cluster.password)
    password_file.chmod(0o644)  # The folder is private, but the server's user may not be ours.
    options = ["-D", str(cluster.data), "-U", "postgres", "-A", "scram-sha-256", f"--pwfile={password_file}"]
    options += ["--encoding=UTF8", "--locale=C", "--no-sync"]
    try:
        # A collation that is not by code point, as on most real servers, exposes SQL that relies on the default one.
        cluster.run("initdb", *options, "--locale-provider=icu", "--icu-locale=en-US")
    except RuntimeError:  # Before version 15, or built without ICU.
        cluster.run("initdb", *options)


@contextmanager
def _empty_cluster(binaries: Path, password: str, parent: Path | None = None) -> Iterator[Cluster]:
    folder = Path(tempfile.mkdtemp(prefix="scratch-postgres-", dir=parent))
    if owner := unprivileged():
        os.chown(folder, owner["user"], owner["group"])
    janitor = subprocess.Popen(
        ["sh", "-c", JANITOR, "janitor", binaries / "pg_ctl", folder],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        **unprivileged(),
    )
    try:
        yield Cluster(binaries, folder, free_port(), password)
    finally:
        janitor.communicate(b"\n")
