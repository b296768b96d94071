"""Reading memories as items."""

from collections.abc import Iterator, Sequence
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
COLUMNS = "written, stream, scope, revision, layer, bucket"


class Candidate(NamedTuple):
    """A visible memory, before its content is read. `written` is the position of its current revision."""

    written: int
    stream: int
    scope: str
    revision: int
    layer: str
    bucket: str


class Stored(NamedTuple):
    memory: Candidate
    content: dict[str, Any]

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
    key: str
    value: bytes
    """JSON, which may nest deeper than a result can."""
    created: str
    updated: str
    score: float | None


def candidates(call: Call, where: str, parameters: Sequence[Any]) -> list[Candidate]:
    return list(map(Candidate._make, call.sql.rows(f"SELECT {COLUMNS} FROM memories WHERE {where}", parameters)))


def newest_first(call: Call, expected: int | None = None) -> Iterator[Candidate]:
    """Yield the items here and below. If only `expected` of them will be needed, the rest are not fetched."""
    where, parameters = f"scope >= ? AND scope < ? AND {IS_ITEM}", [*subtree(call.scope), call.now]
    if expected is not None:
        first = candidates(call, f"{where} ORDER BY written DESC LIMIT ?", [*parameters, expected + 1])
        yield from first
        if len(first) <= expected:
            return
        where, parameters = f"{where} AND written < ?", [*parameters, first[-1].written]
    yield from sorted(candidates(call, where, parameters), reverse=True)


def load(call: Call, memories: Sequence[Candidate]) -> list[Stored]:
    contents = reading.content_at(call.sql, [memory.written for memory in memories]) if memories else {}
    return [Stored(memory, contents[memory.written]) for memory in memories]


def views(call: Call, items: Sequence[Stored], scores: dict[int, float]) -> list[ItemView]:
    """`scores` is by stream."""
    if not items:
        return []
    times = reading.times_at(call.sql, {position for each in items for position in (each.memory.stream, each.put)})
    paths = names.scope_names(call.sql, {each.memory.scope for each in items} - {call.scope})
    return [
        {
            "scope": paths.get(each.memory.scope, call.path),
            "key": each.item.get("key", each.content["id"]),
            "value": orjson.dumps(each.value),
            "created": stamp_of(times[each.memory.stream]),
            "updated": stamp_of(times[each.put]),
            "score": scores.get(each.memory.stream),
        }
        for each in items
    ]
