"""Checking a whole ledger against itself, and against a checkpoint. It reads one snapshot, and takes no lock."""

from contextlib import suppress

from ledger.domain.events import Event
from ledger.engine.erasure.purging import after_purges
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.scratch import scratch_database
from ledger.log.sql import Sql
from ledger.log.tree_head import TreeHead, encode_hash
from ledger.maintenance.integrity_results import Verified
from ledger.maintenance.progress import Progress, silent
from ledger.maintenance.second_process import in_second_process
from ledger.maintenance.verify import read_models
from ledger.maintenance.verify.events import replay
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.indexes import check_indexes, check_indexes_of
from ledger.maintenance.verify.lineage import check_lineage
from ledger.maintenance.verify.rules import Rules
from ledger.maintenance.verify.seals import check_extends, check_seals
from ledger.maintenance.verify.streams import PROPOSED, WRITTEN
from projections.registry import BUILT_IN
from projections.runner import Runner


def verify(database: Database, checkpoint: TreeHead | None = None, progress: Progress = silent) -> Verified:
    with after_purges(database) as sql:
        size = reading.head(sql)
        result = Verified(position=size, ok=True, size=size, root=None)
        try:
            with in_second_process(check_indexes_of, database, size) as indexes_passed, scratch_database() as scratch:
                result.root = encode_hash(_replay_into(scratch, sql, size, progress))
                if checkpoint:
                    check_extends(sql, size, checkpoint)
                for projection in BUILT_IN:
                    read_models.compare(projection, sql, scratch)
                check_lineage(sql)
                if not indexes_passed():
                    check_indexes(sql)
        except Fault as fault:
            result.ok, result.fault = False, str(fault)
            result.bad_position, result.bad_read_model = fault.position, fault.read_model
            with suppress(Fault):
                result.root = result.root or encode_hash(check_seals(sql).root())
    return result


def _replay_into(scratch: Sql, sql: Sql, size: int, progress: Progress) -> bytes:
    """Checks every event, folds the read models afresh, and returns the root."""
    runner = Runner(BUILT_IN)
    runner.create_tables(scratch)

    def fold(events: list[Event]) -> None:
        try:
            runner.fold(scratch, events)
        except Exception:
            _require_unique_ids(sql)
            raise

    return replay(sql, size, fold, progress, Rules(sql, size).check)


def _require_unique_ids(sql: Sql) -> None:
    """The schema keeps (scope, id) unique, so a second memory with an id fails the replay. This finds where."""
    query = """SELECT max(stream) FROM events e JOIN content c ON c.position = e.position WHERE type IN [?]
        GROUP BY scope, label HAVING count(DISTINCT stream) > 1 ORDER BY 1 LIMIT 1"""
    if position := sql.value(query, [[WRITTEN, PROPOSED]]):
        raise Fault("another memory of its scope has the same id", position=position)
