"""Which memories a scope sees, and which it owns, in listing order. A page costs the same wherever it starts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ledger.log.sql import Sql
from projections.memories import MemoryRow, memories_at, select
from projections.names import scopes_below


class Filter(NamedTuple):
    """A condition on a memory's row."""

    where: str = "TRUE"
    values: Sequence[Any] = ()

    def equal(self, column: str, value: str | None) -> "Filter":
        return self if value is None else Filter(f"{self.where} AND {column} = ?", [*self.values, value])


def _page(sql: Sql, scope: str, wanted: Filter, after_id: str, limit: int, as_of: int | None) -> list[MemoryRow]:
    where = f"scope = ? AND id > ? AND {wanted.where} ORDER BY id LIMIT ?"
    return select(sql, where, [scope, after_id, *wanted.values, limit], as_of)


def inherited(
    sql: Sql, scopes: Sequence[tuple[str, Filter]], after_id: str, limit: int, as_of: int | None
) -> list[MemoryRow]:
    """From each scope in turn, by id. `after_id` is where the first scope resumes."""
    rows: list[MemoryRow] = []
    for scope, wanted in scopes:
        if len(rows) < limit:
            rows += _page(sql, scope, wanted, after_id, limit - len(rows), as_of)
        after_id = ""
    return rows


def owned(
    sql: Sql, start: str, wanted: Filter, after_id: str, limit: int, as_of: int | None, below: tuple[str, str] | None
) -> list[MemoryRow]:
    """From the scope `start`, by id; then, if `below` is (top path, start's path), from the rest of that subtree."""
    rows = _page(sql, start, wanted, after_id, limit, as_of)
    if below and len(rows) < limit:
        # A scalar subquery, unlike EXISTS, is never turned into a join over every memory.
        holds_some = f"(SELECT 1 FROM {memories_at(as_of)} m WHERE m.scope = s.scope AND {wanted.where} LIMIT 1) = 1"
        further = scopes_below(sql, *below, limit - len(rows), holds_some, wanted.values)
        rows += inherited(sql, [(scope, wanted) for scope, _ in further], "", limit - len(rows), as_of)
    return rows
