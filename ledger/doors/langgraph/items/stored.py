"""Reading memories as items."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson
from typing_extensions import TypedDict

from ledger.domain.scopes import subtree
from ledger.domain.times import stamp_of
from ledger.engine.call import Call
from ledger.log import reading
from ledger.maintenance.importing.langgraph_items import ORIGIN
from projections import names
from projections.memories import VISIBLE_AT

IS_ITEM = f"sort <> 'claim' AND {VISIBLE_AT}"
"""Takes the time of the read as a parameter."""


class Row(NamedTuple):
    """What the store needs of a memory's state. `written` is the position of its current revision."""

    written: int
    stream: int
    scope: str
    revision: int
    layer: str
    bucket: str


_LOAD = f"""SELECT {", ".join(Row._fields)}, (SELECT body FROM content WHERE position = m.written),
    (SELECT time FROM envelopes WHERE position = m.stream), (SELECT time FROM envelopes WHERE position = m.written)
    FROM memories m"""


class Stored(NamedTuple):
    """A memory with its content, and the times of its first and current revisions in microseconds."""

    memory: Row
    content: dict[str, Any]
    created: int
    revised: int

    @property
    def item(self) -> dict[str, Any]:
        item: dict[str, Any] = self.content.get("item", {})
        return item

    @property
    def put(self) -> int:
        """The position of the last revision that did more than refresh the item's time to live."""
        revision, put = self.item.get("refreshed", (None, 0))
        return put if revision == self.memory.revision else self.memory.written

    @property
    def value(self) -> dict[str, Any]:
        """A memory that came through another door has no value of its own, so its text is part of one."""
        content = self.content
        value: dict[str, Any] = content.get("metadata", {})
        if content.get("origin") != ORIGIN:
            return value | {"text": content["text"]}
        return orjson.loads(self.item["value"]) if "value" in self.item else value


class ItemView(TypedDict):
    scope: str
    id: str
    key: str
    value: bytes
    """JSON, which may nest deeper than a result can."""
    created: str
    updated: str
    score: float | None


def load(call: Call, where: str, parameters: Sequence[Any]) -> list[Stored]:
    """Return the memories that meet a condition, with their content."""
    rows = call.sql.rows(f"{_LOAD} WHERE {where}", parameters)
    return [Stored(Row._make(row[:-3]), orjson.loads(row[-3]), *row[-2:]) for row in rows]


def load_visible(call: Call, streams: Sequence[int]) -> list[Stored]:
    """Return the visible memories among these, in the same order."""
    found = {each.memory.stream: each for each in load(call, f"stream IN [?] AND {VISIBLE_AT}", [streams, call.now])}
    return [found[stream] for stream in streams if stream in found]


def newest_first(call: Call, limit: int | None = None) -> list[tuple[int, int]]:
    """Return the position of the current revision, and the stream, of each item here and below."""
    query = f"SELECT written, stream FROM memories WHERE scope >= ? AND scope < ? AND {IS_ITEM}"
    if limit is None:
        return sorted(call.sql.rows(query, [*subtree(call.scope), call.now]), reverse=True)
    return call.sql.rows(f"{query} ORDER BY written DESC LIMIT ?", [*subtree(call.scope), call.now, limit])


def views(call: Call, items: Sequence[Stored], scores: dict[int, float]) -> list[ItemView]:
    """Return the items as a store is sent them. `scores` is by stream."""
    refreshed = {each.put for each in items if each.put != each.memory.written}
    put_times = reading.times_at(call.sql, refreshed) if refreshed else {}
    below = {each.memory.scope for each in items} - {call.scope}
    paths = names.scope_names(call.sql, below) if below else {}
    return [
        {
            "scope": paths.get(each.memory.scope, call.path),
            "id": each.content["id"],
            "key": each.item.get("key", each.content["id"]),
            "value": orjson.dumps(each.value),
            "created": stamp_of(each.created),
            "updated": stamp_of(put_times.get(each.put, each.revised)),
            "score": scores.get(each.memory.stream),
        }
        for each in items
    ]
