"""How an item lies in a memory.

The key is the memory's id and the value its metadata. The content's `item` holds the rest: `key` and `value` (as JSON
text) where they do not fit there, `ttl` in minutes, and `vectors`, each of length 1, as base64 of float32.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from ledger.domain.events.memories import MemoryContent
from ledger.domain.scopes import subtree
from ledger.engine.call import Call
from ledger.log import reading
from ledger.operations.memories import Remember
from projections import names
from projections.memories import IS_VISIBLE

ORIGIN = "langgraph"
IS_ITEM = f"sort <> 'claim' AND {IS_VISIBLE}"
# Items that expire have a layer to themselves, so that a sweep need not read the others.
EXPIRING_LAYER = "working"


class PutItem(Remember):
    op = "remember"

    item: Any = None

    def content(self, call: Call) -> MemoryContent:
        content = super().content(call)
        if self.item:
            content["item"] = self.item
        return content


class StoredItem(NamedTuple):
    path: str
    scope: str
    stream: int
    key: str
    value: dict[str, Any]
    ttl: float | None
    created: datetime
    updated: datetime
    score: float | None = None


def value_of(content: MemoryContent) -> dict[str, Any]:
    """A memory that came through another door has no value of its own, so its text is part of one."""
    if content["origin"] != ORIGIN:
        return content["metadata"] | {"text": content["text"]}
    item = content.get("item", {})
    value: dict[str, Any] = orjson.loads(item["value"]) if "value" in item else content["metadata"]
    return value


def newest_first(call: Call, condition: str = "TRUE", limit: int | None = None) -> list[int]:
    """Where the current revision of each item here and below was written."""
    query = f"SELECT written FROM memories WHERE scope >= ? AND scope < ? AND {IS_ITEM} AND {condition}"
    if limit is None:
        return sorted(call.sql.column(query, subtree(call.scope)), reverse=True)
    return call.sql.column(f"{query} ORDER BY written DESC LIMIT ?", [*subtree(call.scope), limit])


def load(call: Call, written: Sequence[int]) -> list[StoredItem]:
    if not written:
        return []
    events = reading.events_at(call.sql, written)
    revised = [event["stream"] for event in events.values() if event["version"] > 1]
    firsts = events | reading.envelopes_at(call.sql, revised) if revised else events
    paths = names.scope_names(call.sql, {event["scope"] for event in events.values()} - {call.scope})
    items = []
    for position in written:
        event = events[position]
        content, scope, stream = event["content"], event["scope"], event["stream"]
        item = content.get("item", {})
        items.append(
            StoredItem(
                paths.get(scope, call.path),
                scope,
                stream,
                item.get("key", content["id"]),
                value_of(content),
                item.get("ttl"),
                datetime.fromisoformat(firsts[stream]["time"]),
                datetime.fromisoformat(event["time"]),
            )
        )
    return items
