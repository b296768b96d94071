"""What the groups of one run share: sizes, scratch space, a PostgreSQL server and loaded ledgers."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psycopg

from scripts.benchmarks import data, loading
from scripts.benchmarks.timing import Usage
from scripts.bootstrap import ROOT, programs_of
from scripts.scratch_postgres import Cluster, scratch_cluster

T = TypeVar("T")

PEERS_PYTHON = programs_of(ROOT / ".venv-peers") / "python"
NO_TELEMETRY = {
    "MEM0_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}
ENGINES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}
HUGE_SCOPE = "org-0/everything"


class Loaded(NamedTuple):
    db: str
    size: int
    scopes: list[str]
    loading: Usage
    disk_bytes: int


class Run(ExitStack):
    def __init__(self, scale: float, engine: str, calls_file: Path | None = None) -> None:
        super().__init__()
        self.scale = scale
        self.engine = engine
        self.calls_file = calls_file
        self.base = self.whole_scopes(100_000)
        self.large = 10 * self.base
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ledger-bench-")))
        self._made: dict[Any, Any] = {}
        os.environ.update(NO_TELEMETRY, MEM0_DIR=str(self.folder / "mem0"))

    def scaled(self, count: int, at_least: int = 20) -> int:
        return max(at_least, round(count * self.scale))

    def whole_scopes(self, size: int) -> int:
        return self.scaled(size // data.SCOPE_SIZE, at_least=1) * data.SCOPE_SIZE

    def once(self, key: Any, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def new_folder(self) -> str:
        return tempfile.mkdtemp(dir=self.folder)

    @cached_property
    def cluster(self) -> Cluster:
        return self.enter_context(scratch_cluster(durable=True))

    def new_db(self, engine: str | None = None) -> str:
        """An empty SQLite path or PostgreSQL database."""
        folder = Path(self.new_folder())
        if (engine or self.engine) == "sqlite":
            return str(folder / "store.db")
        with psycopg.connect(self.cluster.url, autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{folder.name}"')
        return f"{self.cluster.url.removesuffix('/postgres')}/{folder.name}"

    def load(self, size: int, scopes: list[str], operations: Any, engine: str | None = None) -> Loaded:
        db = self.new_db(engine)
        usage = loading.apply(db, operations)
        return Loaded(db, size, scopes, usage, disk_bytes(db))

    def fresh_ledger(self, size: int, engine: str | None = None) -> Loaded:
        """A ledger of `size` memories, a thousand to a scope."""
        scopes = data.scopes_for(size)
        return self.load(size, scopes, loading.remembering(data.memories(size, scopes)), engine)

    def ledger(self, size: int, engine: str | None = None) -> Loaded:
        """The run's shared ledger of that size, loaded on first use."""
        return self.once((size, engine or self.engine), lambda: self.fresh_ledger(size, engine))

    @cached_property
    def huge_scope(self) -> Loaded:
        """The base load as entries of one about, in one scope."""
        return self.load(self.base, [HUGE_SCOPE], loading.recording(HUGE_SCOPE, self.base))

    def peer(self, module: str, **arguments: Any) -> dict[str, float]:
        command = [PEERS_PYTHON, "-m", "scripts.benchmarks.peers", module]
        given = json.dumps(arguments)
        done = subprocess.run(command, input=given, capture_output=True, text=True, cwd=ROOT)
        if done.returncode:
            raise RuntimeError(f"the peer {module} failed: {done.stderr[-2000:]}")
        return json.loads(done.stdout.splitlines()[-1])


def disk_bytes(db: str) -> int:
    if not db.startswith("postgresql://"):
        return sum(file.stat().st_size for file in Path(db).parent.iterdir())
    with psycopg.connect(db) as connection:
        return int(
            connection.execute("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables").fetchone()[0]
        )
