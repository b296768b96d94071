"""Deleting the content that an erasing event names."""

from collections.abc import Sequence
from typing import Any

from ledger.domain.events import Event
from ledger.domain.events.erasures import ScopeForgotten
from ledger.domain.scopes import subtree
from ledger.log.reading import positions_of_streams
from ledger.log.sql import Sql

ERASABLE_TABLES = ("content", "vectors")


def erase(sql: Sql, event: Event) -> None:
    parameters: Sequence[Any]
    if event["type"] == ScopeForgotten.type:
        positions, parameters = "(SELECT position FROM events WHERE scope >= ? AND scope < ?)", subtree(event["scope"])
    else:
        facts = event["facts"]
        positions, parameters = "[?]", [positions_of_streams(sql, facts["streams"]) + facts.get("positions", [])]
    for table in ERASABLE_TABLES:
        sql.execute(f"DELETE FROM {table} WHERE position IN {positions}", parameters)
