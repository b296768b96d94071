"""Running a user's projection. It folds after each write has committed, so it cannot refuse a write."""

import threading

from ledger.domain.errors import Conflict, Invalid, Unavailable
from ledger.engine.engine import Engine
from ledger.engine.erasure.leftovers import drop_old_tables
from ledger.engine.pacing import GAP_SECONDS
from ledger.log.database import Database
from ledger.maintenance.feed import Outage, watch_of
from ledger.maintenance.folding import ProjectionCatchUp, require_version, start_tables
from ledger.maintenance.progress import Progress
from ledger.maintenance.rebuild import bring_up_to_date
from projections import cursors
from projections.base import Projection
from projections.cursors import NEW_SUFFIX
from projections.registry import BUILT_IN

_STOP_CHECK_SECONDS = 0.1


def catch_up(database: Database, projection: Projection, progress: Progress) -> int:
    """Folds what is new, after a rebuild if its version has changed. Returns the position that it reached."""
    _prepare(database, projection, progress)
    catching_up = ProjectionCatchUp(database)
    while not _step(catching_up, projection):
        progress(catching_up.position, catching_up.head)
    return catching_up.position


def follow(engine: Engine, projection: Projection, stop: threading.Event, progress: Progress) -> int:
    """As `catch_up`, and then each new event, until `stop` is set or the ledger is closed."""
    database = engine.database
    _prepare(database, projection, progress)
    catching_up, outage = ProjectionCatchUp(database), Outage()
    while not (stop.is_set() or database.closed):
        try:
            caught_up = _step(catching_up, projection)
            progress(catching_up.position, catching_up.head)
            outage.end()
            if caught_up:
                _wait_for_events(engine, catching_up.position, stop)
        except Unavailable:
            if not (database.closed or outage.is_brief()):
                raise
            stop.wait(_STOP_CHECK_SECONDS)
    return catching_up.position


def drop(database: Database, name: str) -> bool:
    if any(name == projection.name for projection in BUILT_IN):
        raise Invalid(f"{name} is built in; it can be rebuilt, but not dropped", "name")
    with database.writing() as sql:
        own = [cursor for cursor in cursors.every(sql) if cursor.name == name and cursor.kind != "old"]
        tables = [table for cursor in own for table in cursor.tables]
        if own and not sql.catalog.exclude_readers(tables):
            raise Unavailable(f"a long read may be using the tables of {name}; try again once it has ended")
        with sql.catalog.keeping_dependants(tables, NEW_SUFFIX):
            for cursor in own:
                cursor.retire(sql)
    drop_old_tables(database)
    return bool(own)


def _prepare(database: Database, projection: Projection, progress: Progress) -> None:
    with database.writing() as sql:
        cursor = cursors.of_kind(sql, "live").get(projection.name) or start_tables(sql, projection, "live")
        wanted = {table.name for table in projection.tables}
        if cursor.version > projection.version:
            require_version(projection, cursor)
        current = (cursor.version, cursor.holds_content) == (projection.version, projection.holds_content)
        current = current and set(cursor.tables) == wanted <= sql.tables()
    if not current:
        bring_up_to_date(database, [projection], progress)


def _step(catching_up: ProjectionCatchUp, projection: Projection) -> bool:
    """Folds for one transaction. Returns whether the projection has caught up, or False after a rollback."""
    with catching_up.hold() as sql:
        if not (cursor := cursors.of_kind(sql, "live").get(projection.name)):
            raise Conflict(f"the projection {projection.name} has been dropped")
        require_version(projection, cursor)
        return catching_up.fold(sql, [(projection, cursor)])
    return False


def _wait_for_events(engine: Engine, position: int, stop: threading.Event) -> None:
    # Under a steady stream of writes, the pause has many of them share one fold's commit.
    stop.wait(GAP_SECONDS)
    woken = threading.Event()
    with watch_of(engine).waking(woken.set, position):
        while not (woken.wait(_STOP_CHECK_SECONDS) or stop.is_set()):
            pass
