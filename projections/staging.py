"""Staged memories. A published copy keeps its row, so that deleting the memory finds it."""

from collections.abc import Sequence

from ledger.domain.events import Event
from ledger.domain.events.erasures import STREAM_ERASURES, ScopeForgotten
from ledger.domain.events.memories import MemoryStaged, MemoryWritten
from ledger.domain.scopes import subtree
from ledger.log.sql import Sql
from projections.base import Projection, Rows, Table, on

# No batch can have an empty name.
NO_BATCH = ""


class Staging(Projection):
    name = "staging"
    tables = (
        Table(
            "staged",
            "stream INTEGER PRIMARY KEY, scope TEXT, id TEXT, batch TEXT, time TEXT, waiting INTEGER",
            ("(scope, id)", "(scope, batch) WHERE waiting = 1"),
        ),
    )

    def fold(self, events: Sequence[Event], rows: Rows) -> None:
        super().fold(events, rows)
        written = MemoryWritten.type
        facts = (event["facts"] for event in events if event["type"] == written)
        if published := [each["staged"] for each in facts if "staged" in each]:
            rows.execute("UPDATE {staged} SET waiting = 0 WHERE stream IN [?]", [published])

    @on(MemoryStaged)
    def stage(self, event: Event, rows: Rows) -> None:
        if content := event["content"]:
            batch = content["batch"] or NO_BATCH
            rows.add("staged", (event["stream"], event["scope"], content["memory"]["id"], batch, event["time"], 1))

    @on(*STREAM_ERASURES)
    def erase_streams(self, event: Event, rows: Rows) -> None:
        rows.execute("DELETE FROM {staged} WHERE stream IN [?]", [event["facts"]["streams"]])

    @on(ScopeForgotten)
    def forget(self, event: Event, rows: Rows) -> None:
        rows.execute("DELETE FROM {staged} WHERE scope >= ? AND scope < ?", subtree(event["scope"]))


def waiting(sql: Sql, scope: str, batch: str | None = None) -> list[int]:
    """The streams that wait in a subtree, in staging order: those of one batch, or all."""
    query = "SELECT stream FROM staged WHERE waiting = 1 AND scope >= ? AND scope < ?"
    if batch is None:
        return sorted(sql.column(query, subtree(scope)))
    return sorted(sql.column(f"{query} AND batch = ?", [*subtree(scope), batch]))


def copies(sql: Sql, scope: str, id: str) -> list[int]:
    return sql.column("SELECT stream FROM staged WHERE scope = ? AND id = ?", [scope, id])


def batches(sql: Sql, scope: str, after: tuple[str, str], limit: int) -> list[tuple[str, str, int, str]]:
    """(path, batch, count, oldest time) for a subtree, by path, then batch."""
    return sql.rows(
        """SELECT s.path, w.batch, count(*), min(w.time) FROM staged w JOIN scopes s ON s.scope = w.scope
           WHERE w.waiting = 1 AND w.scope >= ? AND w.scope < ? AND (s.path, w.batch) > (?, ?)
           GROUP BY s.path, w.batch ORDER BY s.path, w.batch LIMIT ?""",
        [*subtree(scope), *after, limit],
    )
