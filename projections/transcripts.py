"""Each scope's messages."""

from ledger.domain.events import Event
from ledger.domain.events.erasures import ScopeForgotten
from ledger.domain.events.memories import MessageAppended
from ledger.domain.scopes import subtree
from ledger.log.sql import Sql
from projections.base import Projection, Rows, Table, on


class Transcripts(Projection):
    name = "transcripts"
    tables = (Table("messages", "scope TEXT, position INTEGER, PRIMARY KEY (scope, position)", clustered=True),)

    @on(MessageAppended)
    def append(self, event: Event, rows: Rows) -> None:
        if event["content"]:
            rows.add("messages", (event["scope"], event["position"]))

    @on(ScopeForgotten)
    def forget(self, event: Event, rows: Rows) -> None:
        rows.execute("DELETE FROM {messages} WHERE scope >= ? AND scope < ?", subtree(event["scope"]))


def positions(sql: Sql, scope: str, after: int, through: int, limit: int) -> list[int]:
    query = "SELECT position FROM messages WHERE scope = ? AND position > ? AND position <= ? ORDER BY position LIMIT ?"
    return sql.column(query, [scope, after, through, limit])


def count_under(sql: Sql, scope: str) -> int:
    return int(sql.value("SELECT count(*) FROM messages WHERE scope >= ? AND scope < ?", subtree(scope)))
