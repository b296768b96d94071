"""Where each idempotency key's write ended. Its outcome is in that event's envelope."""

from collections.abc import Sequence

from ledger.domain.events import Event
from ledger.domain.events.erasures import StagingDiscarded
from ledger.log.sql import Sql
from projections.base import Projection, Rows, Table


class Idempotency(Projection):
    name = "idempotency"
    holds_content = False
    tables = (Table("idempotency_keys", "key TEXT PRIMARY KEY, position INTEGER", clustered=True),)

    def fold(self, events: Sequence[Event], rows: Rows) -> None:
        discarded = StagingDiscarded.type
        for event in events:
            if "idempotency" in event:
                rows.add("idempotency_keys", (event["idempotency"]["key"], event["position"]))
            elif event["type"] == discarded:
                rows.execute("DELETE FROM {idempotency_keys} WHERE key IN [?]", [event["facts"]["keys"]])


def positions_of(sql: Sql, keys: list[str]) -> dict[str, int]:
    """By key, for those in use."""
    return dict(sql.rows("SELECT key, position FROM idempotency_keys WHERE key IN [?]", [keys]) if keys else ())
