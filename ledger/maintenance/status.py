"""The state of a whole ledger, for its operator."""

from typing import Literal

from pydantic import Field

from ledger.engine.engine import Engine
from ledger.engine.erasure.leftovers import is_abandoned
from ledger.engine.erasure.scrub import pending_erasures
from ledger.engine.operation import Model, Result
from ledger.log import reading
from ledger.log.schema import FORMAT_VERSION, settings_under
from ledger.maintenance import consumers
from projections import cursors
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


def status(engine: Engine) -> Status:
    database = engine.database
    with database.reading() as sql:
        head, settings = reading.head(sql), settings_under(sql, "")
        last = reading.envelopes_at(sql, [head]).get(head)
        pending = pending_erasures(database, sql)
        lagging = [cursor for cursor in cursors.every(sql) if cursor.kind != "old"]
        saved = consumers.positions(sql)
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
    )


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
