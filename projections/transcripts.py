"""Each scope's messages. A row holds from `since` until a revert takes the message back."""

from ledger.domain.events import Event
from ledger.domain.events.erasures import MemoryDeleted, ScopeForgotten
from ledger.domain.events.memories import MessageAppended
from ledger.domain.events.repairs import WritesRestored, WritesVoided
from ledger.domain.scopes import subtree
from ledger.log.sql import Sql
from projections.base import OPEN, Projection, Rows, Table, on


class Transcripts(Projection):
    name = "transcripts"
    version = 2
    holds_content = False
    tables = (
        Table(
            "messages",
            "scope TEXT, position INTEGER, since INTEGER, until INTEGER, PRIMARY KEY (scope, position, since)",
            ("(position)",),
            clustered=True,
        ),
    )

    @on(MessageAppended)
    def append(self, event: Event, rows: Rows) -> None:
        if event["content"]:
            rows.add("messages", (event["scope"], event["position"], event["position"], OPEN))

    @on(WritesVoided, WritesRestored)
    def reassess(self, event: Event, rows: Rows) -> None:
        if event["facts"]["sort"] != "message":
            return
        message = (event["scope"], event["stream"])
        close = "UPDATE {messages} SET until = ? WHERE scope = ? AND position = ? AND until = ?"
        rows.execute(close, [event["position"], *message, OPEN])
        if not event["facts"]["state"].get("reverted"):
            rows.add("messages", (*message, event["position"], OPEN))

    @on(MemoryDeleted)
    def delete(self, event: Event, rows: Rows) -> None:
        rows.execute(
            "DELETE FROM {messages} WHERE scope = ? AND position IN [?]", [event["scope"], event["facts"]["streams"]]
        )

    @on(ScopeForgotten)
    def forget(self, event: Event, rows: Rows) -> None:
        rows.execute("DELETE FROM {messages} WHERE scope >= ? AND scope < ?", subtree(event["scope"]))


def positions(sql: Sql, scope: str, after: int, at: int, limit: int) -> list[int]:
    """Of the messages that showed at a position, those after another."""
    query = "SELECT position FROM messages WHERE scope = ? AND position > ? AND since <= ? AND until > ?"
    return sql.column(f"{query} ORDER BY position LIMIT ?", [scope, after, at, at, limit])


def count_under(sql: Sql, scope: str) -> int:
    query = "SELECT count(*) FROM messages WHERE scope >= ? AND scope < ? AND since = position"
    return int(sql.value(query, subtree(scope)))
