"""Which receipts name each memory. They hold only envelope facts, so they outlive the memory's erasure."""

from ledger.domain.events import Event
from ledger.domain.events.memories import ReceiptIssued
from ledger.log.sql import Row, Sql
from projections.base import Projection, Rows, Table, on


class Exposures(Projection):
    name = "exposures"
    holds_content = False
    tables = (
        Table(
            "exposures",
            "stream INTEGER, position INTEGER, revision INTEGER, PRIMARY KEY (stream, position)",
            clustered=True,
        ),
    )

    @on(ReceiptIssued)
    def show(self, event: Event, rows: Rows) -> None:
        for stream, revision in dict(event["facts"]["items"]).items():
            rows.add("exposures", (stream, event["position"], revision))


def receipts(sql: Sql, stream: int, after: int, before: int, limit: int, *, newest_first: bool) -> list[Row]:
    """(position, revision) of the receipts that name a stream."""
    return sql.rows(
        "SELECT position, revision FROM exposures WHERE stream = ? AND position > ? AND position < ? "
        f"ORDER BY position {'DESC' if newest_first else 'ASC'} LIMIT ?",
        [stream, after, before, limit],
    )
