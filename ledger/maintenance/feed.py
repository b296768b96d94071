"""What every follower of one open ledger shares, and the CloudEvents form of an event."""

import time
from typing import Any

from ledger.engine.engine import Engine
from ledger.log.watch import Watch
from ledger.operations.audit.events import EventView

SCHEMA_VERSION = 1
"""Raised only by a change that would break a consumer. New types of event and new optional fields are none."""

_OUTAGE_SECONDS = 60.0


class Outage:
    """Times an outage, so that a follower survives a restart of the database but reports a long absence."""

    def __init__(self) -> None:
        self._began: float | None = None

    def is_brief(self) -> bool:
        """Notes a failure, and returns whether the outage is still short enough to wait out."""
        self._began = self._began or time.monotonic()
        return time.monotonic() < self._began + _OUTAGE_SECONDS

    def end(self) -> None:
        self._began = None


def watch_of(engine: Engine) -> Watch:
    shared = engine.services.shared
    watch: Watch = shared.get("watch") or shared.setdefault("watch", Watch(engine.database))
    return watch


def ledger_urn(engine: Engine) -> str:
    """Names this ledger, and any restored from its backups, without giving away its secret."""
    return f"urn:memory-ledger:{engine.pseudonyms.key('', '', 'ledger')}"


def schema_urn(event_type: str) -> str:
    return f"urn:memory-ledger:schema:v{SCHEMA_VERSION}:{event_type}"


def cloud_event(event: EventView, source: str) -> dict[str, Any]:
    """The event in the JSON format of CloudEvents 1.0. `source` is a URI that names the ledger."""
    return {
        "specversion": "1.0",
        "id": str(event.position),
        "source": source,
        "type": f"memory-ledger.{event.type}",
        "subject": event.scope,
        "time": event.time,
        # The sequence extension compares as text, hence the fixed width.
        "sequence": f"{event.position:019d}",
        "datacontenttype": "application/json",
        "dataschema": schema_urn(event.type),
        "data": event.model_dump(),
    }
