"""Which receipts name each memory. The rows hold only facts of envelopes, so they outlive the memory's erasure."""

from typing import NamedTuple

from ledger.domain.events import Event
from ledger.domain.events.memories import ReceiptIssued
from ledger.log.sql import Row, Sql
from projections.base import Projection, Rows, Table, on

_RECEIPTS = "exposures x JOIN events e ON e.position = x.position + 0"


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


class Audience(NamedTuple):
    """The showings to one account, in one scope and run, and the positions of the first and the last."""

    scope: str
    actor: str
    run: str
    showings: int
    first: int
    last: int


def audiences(sql: Sql, streams: list[int]) -> list[Audience]:
    query = f"""SELECT e.scope, e.actor, e.run, count(*), min(x.position), max(x.position) FROM {_RECEIPTS}
        WHERE x.stream IN [?] GROUP BY e.scope, e.actor, e.run"""
    return list(map(Audience._make, sql.rows(query, [streams])))


def count(sql: Sql, streams: list[int]) -> int:
    return int(sql.value("SELECT count(*) FROM exposures WHERE stream IN [?]", [streams]))


def receipts(
    sql: Sql, streams: list[int], scopes: list[str], beyond: tuple[int, int], limit: int, *, newest_first: bool
) -> list[Row]:
    """List (position, stream, revision) for each time that a receipt in one of the scopes names one of the streams."""
    onward, direction = ("<", "DESC") if newest_first else (">", "ASC")
    return sql.rows(
        f"""SELECT x.position, x.stream, x.revision FROM {_RECEIPTS}
            WHERE x.stream IN [?] AND e.scope || '' IN [?]
            AND x.position {onward}= ? AND (x.position, x.stream) {onward} (?, ?)
            ORDER BY x.position {direction}, x.stream {direction} LIMIT ?""",
        [streams, scopes, beyond[0], *beyond, limit],
    )
