"""Listing what a memory was derived from, and what was derived from it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from ledger.domain.fields import ANY_CASE, Name
from ledger.domain.memory import MemoryRow
from ledger.engine.call import Call
from ledger.engine.operation import HistoricalRead, Model
from ledger.engine.paging import Page
from ledger.log import reading
from ledger.operations.read_ahead import ReadAheadListing
from projections import lineage, memories, names

# The streams of one level, each with those of the level before that lead to it.
Level = dict[int, set[int]]


class Relative(Model):
    scope: str
    id: str
    status: str = Field(description="`staged` for an id that has only a staged copy.")
    depth: int = Field(description="1 for a direct source or descendant.")
    stream: int
    via: list[int] = Field(description="The streams, one step nearer, that lead to it.")


class LineagePage(Page):
    items: list[Relative]


class Lineage(ReadAheadListing, HistoricalRead):
    """List a memory's descendants or its sources, nearest first, as far as the caller may read them."""

    example = {"scope": "acme", "id": "sys:refunds"}

    id: Name = Field(description="The memory's id, in this exact scope.")
    direction: Annotated[Literal["descendants", "sources"], ANY_CASE] = Field(
        default="descendants", description="What was built on it, or what it was built on."
    )

    def read(self, call: Call) -> LineagePage:
        call.wait_for_purges()
        return self.next_page(call, Lineage._read_page, _key)

    def _read_page(self, call: Call) -> LineagePage:
        row, after = call.find(self.id), self.resume(0, "", "")
        levels = (
            _sources(call, row)
            if self.direction == "sources"
            else lineage.descendants(call.sql, [row.stream], call.as_of)
        )
        found, readable = list[Relative](), {row.stream}
        for depth, level in enumerate(levels, 1):
            relatives = _relatives(call, level, depth, readable)
            readable.update(each.stream for each in relatives)
            by_key = {_key(each): each for each in relatives}
            found += [by_key[key] for key in sorted(by_key) if key > after]
            if len(found) > self.limit:
                break
        items, cursor = self.cut(found, _key)
        return LineagePage(position=call.position, items=list(items), next_cursor=cursor)


def _key(relative: Relative) -> tuple[int, str, str]:
    return relative.depth, relative.scope, relative.id


def _sources(call: Call, row: MemoryRow) -> Iterator[Level]:
    """Yield the memory's sources level by level, each source once."""
    seen, rows = {row.stream}, [row]
    while rows:
        level: Level = defaultdict(set)
        for edges in lineage.sources_at(call.sql, [each.written for each in rows]).values():
            for edge in edges:
                if edge.source not in seen:
                    level[edge.source].add(edge.stream)
        seen.update(level)
        yield level
        rows = list(memories.by_streams(call.sql, level, call.as_of).values())


def _relatives(call: Call, level: Level, depth: int, readable: set[int]) -> list[Relative]:
    """Describe the part of a level that the caller may read. `readable` holds that part of the nearer levels."""
    rows = memories.by_streams(call.sql, level, call.as_of)
    shown = [(stream, row.scope, row.id, row.status_at(call.now)) for stream, row in rows.items() if call.may_read(row)]
    for stream, copy in reading.events_at(call.sql, level.keys() - rows.keys()).items():
        if "memory" in (copy["content"] or ()) and call.holds("steward", copy["scope"]):
            shown.append((stream, copy["scope"], copy["content"]["memory"]["id"], "staged"))
    paths = names.scope_names(call.sql, {scope for _, scope, _, _ in shown})
    return [
        Relative(
            scope=paths[scope], id=id, status=status, depth=depth, stream=stream, via=sorted(level[stream] & readable)
        )
        for stream, scope, id, status in shown
    ]
