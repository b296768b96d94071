"""Deleting the content that an erasing event names."""

from ledger.domain.events import Event
from ledger.domain.events.erasures import ScopeForgotten
from ledger.domain.scopes import subtree
from ledger.log.database import Sql
from ledger.log.reading import positions_of_streams


def erase(sql: Sql, event: Event) -> None:
    if event["type"] == ScopeForgotten.type:
        sql.execute(
            "DELETE FROM content WHERE position IN (SELECT position FROM events WHERE scope >= ? AND scope < ?)",
            subtree(event["scope"]),
        )
    else:
        positions = positions_of_streams(sql, event["facts"]["streams"]) + event["facts"].get("positions", [])
        sql.execute("DELETE FROM content WHERE position IN [?]", [positions])
