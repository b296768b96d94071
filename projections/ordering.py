"""Rows in the order of their names.

No index holds a name, since an index cannot be erased in place. So each connection sorts the names of a large set
once, keeps that list, and adds to it as the log grows. A page then costs the same wherever it starts.
"""

from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from ledger.log import reading
from ledger.log.sql import Sql

_MOST_NAMES_KEPT = 1_000_000
_MOST_LISTS_KEPT = 64
_SECOND_CHUNK, _LARGEST_CHUNK = 32, 4_096
# After more events than this, reading the set again is quicker than looking through the new rows of all sets.
_MOST_EVENTS_FOLLOWED = 20_000


@dataclass
class _Sorted:
    through: int
    names: list[tuple[str, int]]


_kept: WeakKeyDictionary[Sql, OrderedDict[tuple[Any, ...], _Sorted]] = WeakKeyDictionary()


def label_at(position: str) -> str:
    """Return the SQL for the label of the content at a position."""
    return f"(SELECT label FROM content c WHERE c.position = {position})"


def streams_by_name(
    sql: Sql, table: str, position: str, scopes: Sequence[str], after: str, first_chunk: int
) -> Iterator[list[int]]:
    """Yield, in chunks and by name, the streams of a table's rows in the half-open range `scopes`, beyond `after`.

    `position` is the column that points at a row's name. A stream may since have been erased, so look each one up.
    """
    names = _sorted(sql, table, position, scopes)
    start, size = bisect_right(names, after, key=lambda named: named[0]), max(first_chunk, 1)
    # A first chunk that does not fill the caller's page usually lacks only a few rows.
    next_size = _SECOND_CHUNK
    while chunk := names[start : start + size]:
        yield [stream for _, stream in chunk]
        start, size, next_size = start + size, next_size, min(next_size * 4, _LARGEST_CHUNK)


def _sorted(sql: Sql, table: str, position: str, scopes: Sequence[str]) -> list[tuple[str, int]]:
    lists, head = _kept.setdefault(sql, OrderedDict()), reading.head(sql)
    select = f"SELECT coalesce({label_at(f't.{position}')}, ''), stream FROM {table} t WHERE"
    known = lists.pop((sql.server, table, *scopes), None)
    if known is None or not 0 <= head - known.through <= _MOST_EVENTS_FOLLOWED:
        known = _Sorted(head, sorted(sql.rows(f"{select} scope >= ? AND scope < ?", scopes)))
    elif known.through < head:
        newer = f"{select} stream > ? AND scope || '' >= ? AND scope || '' < ?"
        if added := sql.rows(newer, [known.through, *scopes]):
            known.names = sorted(known.names + added)
        known.through = head
    while len(lists) >= _MOST_LISTS_KEPT or sum(len(each.names) for each in lists.values()) > _MOST_NAMES_KEPT:
        lists.popitem(last=False)
    lists[sql.server, table, *scopes] = known
    return known.names
