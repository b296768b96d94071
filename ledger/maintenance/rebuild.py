"""Rebuilding read models from the log alone: beside the live tables, with a swap at the end.

A rebuild's whole state is in the ledger, so two at once share the work, and a killed one harms nothing.
"""

import time
from collections.abc import Sequence

from ledger.domain.errors import Invalid, Unavailable
from ledger.engine.engine import Engine
from ledger.engine.erasure.leftovers import drop_old_tables
from ledger.engine.operation import Result
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.schema import put_setting
from ledger.log.sql import Sql
from ledger.maintenance.folding import ProjectionCatchUp, require_version, start_tables
from ledger.maintenance.progress import Progress, silent
from ledger.maintenance.projection_checks import checked
from projections import cursors
from projections.base import Projection
from projections.cursors import NEW_SUFFIX, Cursor
from projections.registry import BUILT_IN, version_setting

_SEARCH = "search"
_READER_PATIENCE_SECONDS = 600
_SWAP_RETRY_SECONDS = 0.6

Work = list[tuple[Projection, Cursor]]


class Rebuilt(Result):
    projections: list[str]


def rebuild(
    engine: Engine, wanted: Sequence[str | Projection | type[Projection]] = (), progress: Progress = silent
) -> Rebuilt:
    """Rebuilds built-in projections, given by name, and users' own. With none given, every built-in one."""
    from ledger.maintenance.search_index import rebuild_search
    from ledger.maintenance.second_process import in_second_process

    database = engine.database
    others = [each for each in wanted if not (isinstance(each, str) and each.lower() == _SEARCH)]
    chosen = {projection.name: projection for projection in (map(_resolve, others) if wanted else BUILT_IN)}
    folding = _Rebuild(database, list(chosen.values()))
    if wanted and len(others) == len(wanted):
        return Rebuilt(position=folding.run(progress, afresh=True), projections=list(chosen))
    with database.reading() as sql:
        size = reading.head(sql) if chosen else 0
    with in_second_process(rebuild_search, database, size) as is_done:
        position = folding.run(progress, afresh=True)
        if not is_done():
            rebuild_search(database)
    database.caches.pop(_SEARCH, None)
    return Rebuilt(position=position, projections=[*chosen, _SEARCH])


def bring_up_to_date(database: Database, projections: Sequence[Projection], progress: Progress = silent) -> None:
    """Rebuilds projections, or joins a rebuild under way, since many processes may find the same tables outdated."""
    _Rebuild(database, projections).run(progress, afresh=False)


def _resolve(wanted: object) -> Projection:
    if not isinstance(wanted, str):
        return checked(wanted)
    built_in = {projection.name: projection for projection in BUILT_IN}
    if wanted.lower() not in built_in:
        raise Invalid(
            f"{wanted!r} is no built-in read model; there are {', '.join(built_in)} and {_SEARCH}. "
            "Give one of your own as its class, or in a command as MODULE:CLASS",
            "names",
        )
    return built_in[wanted.lower()]


class _Rebuild:
    def __init__(self, database: Database, projections: Sequence[Projection]) -> None:
        self._database = database
        self._projections = projections
        self._swaps_before: dict[str, str] = {}

    def run(self, progress: Progress, *, afresh: bool) -> int:
        self._begin(afresh)
        catching_up, give_up_at, done = ProjectionCatchUp(self._database), None, False
        while not done:
            with catching_up.hold() as sql:
                work = self._work(sql)
                done = catching_up.fold(sql, work) and give_up_at is not None and _swap(sql, work)
            progress(catching_up.position, catching_up.head)
            if done or catching_up.position < catching_up.head:
                continue
            if give_up_at is None:
                self._database.gather_statistics([table for _, cursor in work for table in cursor.tables])
                give_up_at = time.monotonic() + _READER_PATIENCE_SECONDS
            elif time.monotonic() < give_up_at:
                time.sleep(_SWAP_RETRY_SECONDS)
            else:
                raise Unavailable("a long read is still using the old tables; rebuild again once it has ended")
        drop_old_tables(self._database)
        return catching_up.position

    def _begin(self, afresh: bool) -> None:
        with self._database.writing() as sql:
            self._swaps_before = cursors.swaps(sql)
            under_way = cursors.of_kind(sql, "new")
            for projection in self._projections:
                cursor = under_way.get(projection.name)
                if afresh or not cursor or cursor.version != projection.version or cursor.failure:
                    start_tables(sql, projection, "new")

    def _work(self, sql: Sql) -> Work:
        """Returns the unfinished projections. Another rebuild may have finished one, or a scrub dropped its tables."""
        under_way, swaps = cursors.of_kind(sql, "new"), cursors.swaps(sql)
        work = [
            (projection, under_way.get(projection.name) or start_tables(sql, projection, "new"))
            for projection in self._projections
            if swaps.get(projection.name) == self._swaps_before.get(projection.name)
        ]
        for projection, cursor in work:
            require_version(projection, cursor)
        return work


def _swap(sql: Sql, work: Work) -> bool:
    """Puts the new tables in the place of the live ones. False if a reader is in the way."""
    if not work:
        return True
    live = cursors.of_kind(sql, "live")
    replaced = {table.name for projection, _ in work for table in projection.tables}
    replaced.update(
        table for projection, _ in work if projection.name in live for table in live[projection.name].tables
    )
    if not sql.catalog.exclude_readers(sorted(replaced)):
        return False
    with sql.catalog.keeping_dependants(sorted(replaced), NEW_SUFFIX):
        for projection, cursor in work:
            names = [table.name for table in projection.tables]
            if old := live.get(projection.name):
                old.retire(sql)
            cursors.set_aside(sql, names, cursor.position)
            for name in names:
                sql.catalog.rename(name + NEW_SUFFIX, name)
            cursor.remove(sql)
            if projection in BUILT_IN:
                put_setting(sql, version_setting(projection), str(projection.version))
            else:
                cursor.kind, cursor.tables = "live", names
                cursor.save(sql)
            cursors.note_swap(sql, projection.name)
    return True
