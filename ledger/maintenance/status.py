"""The state of a whole ledger, for its operator."""

from typing import Literal, cast

from pydantic import Field

from ledger.domain.roles import Caller
from ledger.domain.scopes import ROOT
from ledger.engine.engine import Engine
from ledger.engine.erasure.leftovers import is_abandoned
from ledger.engine.erasure.scrub import pending_erasures
from ledger.engine.operation import Model, Result
from ledger.log import exports, journal, reading
from ledger.log.database import Database
from ledger.log.journal_lines import repeated_positions
from ledger.log.schema import FORMAT_VERSION, settings_under
from ledger.log.sql import Sql
from ledger.maintenance import consumers
from ledger.operations.retention.sweep import Sweep, Swept
from projections import cursors, erasures, names, policies
from projections.cursors import Cursor
from projections.registry import BUILT_IN, version_setting

State = Literal["current", "behind", "failed", "rebuilding", "stalled"]


class Place(Model):
    name: str
    position: int
    lag: int = Field(description="How many events come after its position.")


class ProjectionStatus(Place):
    version: int
    built_in: bool
    state: State
    failure: str | None = Field(default=None, description="The class of what it raised at the event after `position`.")


class StaleExport(Model):
    folder: str
    erasures: int = Field(description="How many erasures came after its last export.")


class Retention(Model):
    memories: int = Field(description="How many a sweep would erase now.")
    messages: int
    held: int = Field(description="How many more memories and messages are due, and kept by a legal hold.")
    holds: list[str] = Field(description="The scopes that set a legal hold.")


class Status(Result):
    location: str
    format: int
    size_bytes: int
    replica: bool
    last_event_time: str | None
    pending_scrubs: int = Field(description="Erasures that are not yet complete.")
    scrubs_wait_for: list[str] = Field(description="The projections that have yet to fold one of them.")
    projections: list[ProjectionStatus] = Field(description="One under rebuild is listed again, for its new tables.")
    consumers: list[Place]
    journal: Place | None = Field(description="Its `lag` counts the events that a restore should repeat, and it lacks.")
    stale_exports: list[StaleExport] = Field(description="Exports with content that may still hold erased text.")
    retention: Retention | None


def status(engine: Engine, *, retention: bool) -> Status:
    database = engine.database
    with database.reading() as sql:
        head, settings = reading.head(sql), settings_under(sql, "")
        last = reading.envelopes_at(sql, [head]).get(head)
        pending = pending_erasures(sql)
        lagging = [cursor for cursor in cursors.every(sql) if cursor.kind != "old"]
        saved, journal_place, stale = consumers.positions(sql), _journal(database, sql, head), _stale_exports(sql)
    built_in = [
        ProjectionStatus(
            name=each.name,
            position=head,
            lag=0,
            version=int(settings[version_setting(each)]),
            built_in=True,
            state="current",
        )
        for each in BUILT_IN
    ]
    return Status(
        position=head,
        location=database.location,
        format=FORMAT_VERSION,
        size_bytes=database.size(),
        replica=database.is_replica,
        last_event_time=last["time"] if last else None,
        pending_scrubs=len(pending),
        scrubs_wait_for=sorted({cursor.name for cursor in lagging if pending and cursor.clean_through < pending[-1]}),
        projections=[*built_in, *(_cursor_status(cursor, head) for cursor in lagging)],
        consumers=[Place(name=name, position=position, lag=head - position) for name, position in saved.items()],
        journal=journal_place,
        stale_exports=stale,
        retention=_retention(engine) if retention else None,
    )


def _journal(database: Database, sql: Sql, head: int) -> Place | None:
    if (path := journal.place(database, sql)) is None:
        return None
    position = end.position if (end := journal.end_of(sql, path)) else 0
    return Place(name=str(path), position=position, lag=len(repeated_positions(sql, position, head)))


def _stale_exports(sql: Sql) -> list[StaleExport]:
    since = {folder: len(erasures.positions_after(sql, at)) for folder, at in exports.content_exports(sql).items()}
    return [StaleExport(folder=folder, erasures=count) for folder, count in since.items() if count]


def _retention(engine: Engine) -> Retention:
    due = cast(Swept, engine.perform(Caller(), Sweep(scope=ROOT, dry_run=True)))
    with engine.database.reading() as sql:
        settings = [*policies.settings_over(sql, ROOT), *policies.settings_below(sql, ROOT)]
        holds = names.scope_names(sql, [scope for scope, facts in settings if facts.get("hold")]).values()
    return Retention(memories=due.memories, messages=due.messages, held=due.held, holds=sorted(holds))


def _cursor_status(cursor: Cursor, head: int) -> ProjectionStatus:
    return ProjectionStatus(
        name=cursor.name,
        position=cursor.position,
        lag=head - cursor.position,
        version=cursor.version,
        built_in=any(cursor.name == each.name for each in BUILT_IN),
        state=_state(cursor, head),
        failure=cursor.failure,
    )


def _state(cursor: Cursor, head: int) -> State:
    if cursor.failure:
        return "failed"
    if cursor.kind == "new":
        return "stalled" if is_abandoned(cursor) else "rebuilding"
    return "behind" if cursor.position < head else "current"
