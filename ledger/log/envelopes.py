"""An envelope's two forms: the bytes that are hashed, and the compact row that is stored."""

from collections.abc import Iterable
from typing import Any

import orjson

from ledger.domain.events import Event
from ledger.domain.times import stamp_of
from ledger.log.sql import Row

# The facts of most events in most ledgers. A row with empty facts has these.
USUAL_FACTS = {"revision": 1, "layer": "semantic", "bucket": "learned"}

COLUMNS = "e.position, e.time, h.type, h.actor, h.scope, e.stream, e.version, e.facts, e.commitment, e.run, e.keyed"
TABLES = "envelopes e JOIN headers h ON h.header = e.header"


def hashed_bytes(event: Event) -> bytes:
    """The leaf of the Merkle tree. Its definition is the same in every format."""
    envelope: dict[str, Any] = {**event}
    envelope.pop("content", None)
    return orjson.dumps(envelope)


def decode(rows: Iterable[Row]) -> list[Event]:
    """Makes events from rows of `COLUMNS` and the content's body, which may be null."""
    events, loads = [], orjson.loads
    for position, time, kind, actor, scope, stream, version, facts, commitment, run, keyed, body in rows:
        event: Event = {
            "position": position,
            "time": stamp_of(time),
            "type": kind,
            "actor": actor,
            "scope": scope,
            "stream": stream,
            "version": version,
            "facts": loads(facts) if facts else USUAL_FACTS.copy(),
            "commitment": commitment.hex() or None,
            "content": body and loads(body),
        }
        if run:
            event["run"] = run
        if keyed:
            event["idempotency"] = loads(keyed)
        events.append(event)
    return events
