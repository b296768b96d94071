"""Checking a whole ledger against itself, and against a checkpoint. It reads one snapshot, and takes no lock."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from ledger.domain.errors import Unavailable
from ledger.engine.erasure.purging import after_purges
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.sql import Sql
from ledger.log.sqlite import SqliteSql
from ledger.log.tree_head import TreeHead, encode_hash
from ledger.maintenance.integrity_results import Verified
from ledger.maintenance.progress import Progress, silent
from ledger.maintenance.verify import read_models
from ledger.maintenance.verify.events import replay
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.rules import Rules
from ledger.maintenance.verify.seals import check_extends, check_seals
from projections.registry import BUILT_IN
from projections.runner import Runner


def verify(database: Database, checkpoint: TreeHead | None = None, progress: Progress = silent) -> Verified:
    with after_purges(database) as sql:
        size, root = reading.head(sql), None
        try:
            root = encode_hash(check_seals(sql).root())
            if checkpoint:
                check_extends(sql, size, checkpoint)
            _check_events_and_read_models(sql, size, progress)
            _check_vectors(sql)
            _check_indexes(sql)
        except Fault as fault:
            return Verified(
                position=size,
                ok=False,
                size=size,
                root=root,
                fault=str(fault),
                bad_position=fault.position,
                bad_read_model=fault.read_model,
            )
    return Verified(position=size, ok=True, size=size, root=root)


def _check_events_and_read_models(sql: Sql, size: int, progress: Progress) -> None:
    runner = Runner(BUILT_IN)
    with _scratch() as scratch:
        runner.create_tables(scratch)
        replay(sql, size, partial(runner.fold, scratch), progress, Rules(sql, size).check)
        for projection in BUILT_IN:
            read_models.compare(projection, sql, scratch)


@contextmanager
def _scratch() -> Iterator[Sql]:
    """A SQLite database that spills into an unlinked temporary file, so that memory stays bounded."""
    try:
        with closing(SqliteSql("")) as scratch:
            scratch.begin(write=True)
            yield scratch
    except sqlite3.OperationalError as error:
        if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_FULL:
            raise
        raise Unavailable("the temporary folder has no room for the replay; point TMPDIR at a larger one") from None


def _check_vectors(sql: Sql) -> None:
    """No replay computes an embedding, so all that can be checked is that none outlived its content."""
    orphans = "FROM vectors v WHERE NOT EXISTS (SELECT 1 FROM content c WHERE c.position = v.position)"
    if (position := sql.value(f"SELECT min(position) {orphans}")) is not None:
        raise Fault("an embedding is there, though the content is not", position=position)


def _check_indexes(sql: Sql) -> None:
    """Reads go through indexes, and an edit to a SQLite file can change one without touching its table."""
    if isinstance(sql, SqliteSql) and (report := sql.value("PRAGMA integrity_check(1)")) != "ok":
        raise Fault(f"the database file is damaged: {' '.join(report.split())}")
