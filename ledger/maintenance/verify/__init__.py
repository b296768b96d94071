"""Checking a whole ledger against itself, and against a checkpoint. It reads one snapshot, and takes no lock."""

from contextlib import closing

from ledger.log import reading
from ledger.log.database import Database, Sql
from ledger.log.schema import setting
from ledger.log.sqlite import SqliteSql
from ledger.log.tree import Frontier
from ledger.log.tree_head import TreeHead, encode_hash
from ledger.maintenance.integrity_results import Verified
from ledger.maintenance.progress import Progress, silent
from ledger.maintenance.verify import read_models
from ledger.maintenance.verify.events import checked_batches
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.seals import check_seals
from projections.registry import BUILT_IN
from projections.runner import Runner


def verify(database: Database, checkpoint: TreeHead | None = None, progress: Progress = silent) -> Verified:
    with database.reading() as sql:
        size, root = reading.head(sql), None
        try:
            root = encode_hash(check_seals(sql).root())
            if checkpoint:
                check_extends(sql, size, checkpoint)
            _check_events_and_read_models(sql, size, progress)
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


def check_extends(sql: Sql, size: int, checkpoint: TreeHead) -> None:
    if checkpoint.size > size:
        raise Fault(f"the log was cut: the checkpoint covers {checkpoint.size} events", position=size + 1)
    if Frontier.stored(sql, checkpoint.size).root() != checkpoint.root:
        raise Fault(
            f"the first {checkpoint.size} events are not those of the checkpoint: "
            "the log was rewritten, or the checkpoint is another ledger's"
        )


def _check_events_and_read_models(sql: Sql, size: int, progress: Progress) -> None:
    runner = Runner(BUILT_IN)
    with closing(SqliteSql("")) as scratch:
        scratch.begin(write=True)
        runner.create_tables(scratch)
        for events in checked_batches(sql, size, bytes.fromhex(setting(sql, "secret") or "")):
            read_models.replay(runner, scratch, events)
            progress(events[-1]["position"], size)
        for projection in BUILT_IN:
            read_models.compare(projection, sql, scratch)


def _check_indexes(sql: Sql) -> None:
    """Reads go through indexes, and an edit to a SQLite file can change one without touching its table."""
    if isinstance(sql, SqliteSql) and (report := sql.value("PRAGMA integrity_check(1)")) != "ok":
        raise Fault(f"the database file is damaged: {' '.join(report.split())}")
