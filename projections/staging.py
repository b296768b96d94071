"""Staged memories. A published copy keeps its row, so that deleting the memory, or reverting its author, finds it."""

from collections import defaultdict
from collections.abc import Sequence

from ledger.domain.events import Event
from ledger.domain.events.erasures import STREAM_ERASURES, ScopeForgotten
from ledger.domain.events.memories import MemoryStaged, MemoryWritten
from ledger.domain.memory import name_key
from ledger.domain.scopes import subtree
from ledger.log.finding import Selection
from ledger.log.sql import Row, Sql
from projections.base import Projection, Rows, Table, on
from projections.names import SCOPES
from projections.ordering import label_at

# No batch can have an empty name.
NO_BATCH = ""


class Staging(Projection):
    name = "staging"
    version = 2
    holds_content = False
    tables = (
        # `published` is the position of the revision that it became, or 0.
        Table(
            "staged",
            "stream INTEGER PRIMARY KEY, scope TEXT, key INTEGER, batch INTEGER, author TEXT, published INTEGER",
            ("(scope, key)", "(scope, batch) WHERE published = 0", "(author, published) WHERE published > 0"),
        ),
    )

    def fold(self, events: Sequence[Event], rows: Rows) -> None:
        super().fold(events, rows)
        # Copies that were staged together are published together, so a few statements serve them all.
        by_distance = defaultdict(list)
        for event in events:
            if "staged" in event["facts"] and event["type"] == MemoryWritten.type:
                by_distance[event["position"] - event["facts"]["staged"]].append(event["facts"]["staged"])
        for distance, copies in by_distance.items():
            rows.execute("UPDATE {staged} SET published = stream + ? WHERE stream IN [?]", [distance, copies])

    @on(MemoryStaged)
    def stage(self, event: Event, rows: Rows) -> None:
        if content := event["content"]:
            key, batch = name_key(event["scope"], content["memory"]["id"]), _batch_key(content["batch"] or NO_BATCH)
            rows.add("staged", (event["stream"], event["scope"], key, batch, event["actor"], 0))

    @on(*STREAM_ERASURES)
    def erase_streams(self, event: Event, rows: Rows) -> None:
        rows.execute("DELETE FROM {staged} WHERE stream IN [?]", [event["facts"]["streams"]])

    @on(ScopeForgotten)
    def forget(self, event: Event, rows: Rows) -> None:
        rows.execute("DELETE FROM {staged} WHERE scope >= ? AND scope < ?", subtree(event["scope"]))


def _batch_key(batch: str) -> int:
    return name_key("", batch)


def waiting(sql: Sql, scope: str, batch: str | None = None, author: str | None = None) -> list[int]:
    """The streams that wait in a subtree, in staging order: those of one batch or all, by one author or all."""
    query = "SELECT stream FROM staged WHERE published = 0 AND scope >= ? AND scope < ?"
    values = list[object](subtree(scope))
    for column, wanted in (("batch", None if batch is None else _batch_key(batch)), ("author", author)):
        if wanted is not None:
            query += f" AND {column} = ?"
            values.append(wanted)
    return sorted(sql.column(query, values))


def copies(sql: Sql, scope: str, id: str) -> dict[int, str]:
    """The author of each staged copy of an id, waiting or published, by stream."""
    return dict(sql.rows("SELECT stream, author FROM staged WHERE scope = ? AND key = ?", [scope, name_key(scope, id)]))


def batches(sql: Sql, scope: str, after: tuple[str, str], limit: int) -> list[Row]:
    """(path, batch, count, position of the oldest) for a subtree, by path, then batch."""
    return sql.rows(
        f"""SELECT * FROM (
               SELECT s.path, {label_at("w.oldest")} AS name, w.size, w.oldest FROM (
                   SELECT scope, count(*) AS size, min(stream) AS oldest FROM staged
                   WHERE published = 0 AND scope >= ? AND scope < ? GROUP BY scope, batch) w
               JOIN {SCOPES} s ON s.scope = w.scope) named
           WHERE (path, name) > (?, ?) ORDER BY path, name LIMIT ?""",
        [*subtree(scope), *after, limit],
    )


def published_for(
    sql: Sql, wanted: Selection, after: int, through: int, limit: int, *, newest_first: bool
) -> list[int]:
    """The first (or last) revisions in (after, through] that publish what the selection's actors staged."""
    query = "SELECT published FROM staged w WHERE author IN [?] AND published > 0 AND published > ? AND published <= ?"
    query += " AND scope || '' >= ? AND scope || '' < ?"
    values = [list(wanted.actors or ()), after, through, *subtree(wanted.scope)]
    if wanted.runs is not None:
        query += " AND (SELECT run FROM envelopes e WHERE e.position = w.stream) IN [?]"
        values.append(list(wanted.runs))
    return sql.column(f"{query} ORDER BY published {'DESC' if newest_first else 'ASC'} LIMIT ?", [*values, limit])
