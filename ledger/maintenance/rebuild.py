"""Rebuilding read models from the log alone."""

from collections.abc import Sequence

from ledger.domain.errors import Invalid
from ledger.log import reading
from ledger.log.schema import put_setting, setting
from ledger.maintenance.progress import Progress, silent
from ledger.operations.base import Result
from ledger.operations.engine import Engine
from projections.registry import BUILT_IN, version_setting
from projections.runner import Runner


class Rebuilt(Result):
    projections: list[str]


def rebuild(engine: Engine, names: Sequence[str] = (), progress: Progress = silent) -> Rebuilt:
    known = [projection.name for projection in BUILT_IN]
    if unknown := [name for name in names if name not in known]:
        raise Invalid(f"{unknown[0]!r} is no read model; there are {', '.join(known)}", "names")
    runner = Runner([projection for projection in BUILT_IN if not names or projection.name in names])
    with engine.database.writing() as sql:
        head = reading.head(sql)
        runner.drop_tables(sql)
        runner.create_tables(sql)
        for events in reading.batches(sql, 0, head):
            runner.fold(sql, events)
            progress(events[-1]["position"], head)
        for projection in runner.projections:
            put_setting(sql, version_setting(projection), str(projection.version))
    return Rebuilt(position=head, projections=[projection.name for projection in runner.projections])


def rebuild_outdated(engine: Engine) -> None:
    """Rebuilds each read model whose tables are missing, or were built by another version of it."""
    with engine.database.reading() as sql:
        tables = sql.tables()
        outdated = [
            projection.name
            for projection in BUILT_IN
            if setting(sql, version_setting(projection)) != str(projection.version)
            or any(table.name not in tables for table in projection.tables)
        ]
    if outdated:
        rebuild(engine, outdated)
