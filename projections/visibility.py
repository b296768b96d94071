"""Which memories a scope sees, and which it owns, in listing order."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

from ledger.log import reading
from ledger.log.sql import Sql
from projections.memories import MemoryRow, memories_at, select
from projections.names import scopes_below
from projections.ordering import streams_by_name

# Up to this many matches in a scope are sorted afresh for each page.
_FEW = 256
_SCOPES_AT_ONCE = 200


class Filter(NamedTuple):
    """A condition on a memory's row, and perhaps a test of its metadata."""

    where: str = "TRUE"
    values: Sequence[Any] = ()
    test: Callable[[dict[str, Any]], bool] | None = None

    def also(self, condition: str, *values: Any) -> "Filter":
        return self._replace(where=f"{self.where} AND {condition}", values=[*self.values, *values])

    def equal(self, column: str, value: str | None) -> "Filter":
        return self if value is None else self.also(f"{column} = ?", value)


def in_scope(sql: Sql, scope: str, wanted: Filter, after_id: str, limit: int, as_of: int | None) -> list[MemoryRow]:
    """One scope's first matches beyond an id, by id."""
    return list(islice(_matches(sql, scope, wanted, after_id, limit, as_of), limit))


def _matches(sql: Sql, scope: str, wanted: Filter, after_id: str, limit: int, as_of: int | None) -> Iterator[MemoryRow]:
    some = f"SELECT stream FROM {memories_at(as_of)} m WHERE scope = ? AND {wanted.where} LIMIT {_FEW + 1}"
    streams = sql.column(some, [scope, *wanted.values])
    # The range holds the scope alone, since a child's pseudonym goes on with a letter or a digit.
    many = streams_by_name(sql, "memories", "written", (scope, scope + "!"), after_id, limit)
    for chunk in many if len(streams) > _FEW else filter(None, [streams]):
        yield from among(sql, chunk, wanted, after_id, as_of)


def among(sql: Sql, streams: list[int], wanted: Filter, after_id: str, as_of: int | None) -> list[MemoryRow]:
    """The matches beyond an id among these streams, by id."""
    found = select(sql, f"stream IN [?] AND {wanted.where}", [streams, *wanted.values], as_of)
    rows = sorted((row for row in found if row.id > after_id), key=attrgetter("id"))
    if wanted.test:
        content = reading.content_at(sql, [row.written for row in rows])
        rows = [row for row in rows if wanted.test(content[row.written].get("metadata", {}))]
    return rows


def inherited(
    sql: Sql, scopes: Sequence[tuple[str, Filter]], after_id: str, limit: int, as_of: int | None
) -> list[MemoryRow]:
    """List the matches of each scope in turn, by id. `after_id` is where the first scope resumes."""
    rows: list[MemoryRow] = []
    for scope, wanted in scopes:
        if len(rows) < limit:
            rows += in_scope(sql, scope, wanted, after_id, limit - len(rows), as_of)
        after_id = ""
    return rows


def owned(
    sql: Sql, start: str, wanted: Filter, after_id: str, limit: int, as_of: int | None, below: tuple[str, str] | None
) -> list[MemoryRow]:
    """List the matches of `start` by id. If `below` is (top scope, start's path), go on through that subtree."""
    rows = in_scope(sql, start, wanted, after_id, limit, as_of)
    # A scalar subquery, unlike EXISTS, is never turned into a join over every memory.
    holds_some = f"(SELECT 1 FROM {memories_at(as_of)} m WHERE m.scope = s.scope AND {wanted.where} LIMIT 1) = 1"
    while below and len(rows) < limit:
        further = scopes_below(sql, *below, min(limit - len(rows), _SCOPES_AT_ONCE), holds_some, wanted.values)
        rows += inherited(sql, [(scope, wanted) for scope, _ in further], "", limit - len(rows), as_of)
        below = (below[0], further[-1][1]) if further else None
    return rows
