"""Queries on the tables of the status projection."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ledger.domain.scopes import subtree
from ledger.domain.status import FINAL, VISIBLE
from ledger.log.sql import Sql


class MemoryRow(NamedTuple):
    stream: int
    scope: str
    id: str
    sort: str
    """`memory`, `correction` or `claim`."""
    status: str
    layer: str
    bucket: str
    revision: int
    author: str
    since: int
    written: int
    version: int
    about: int | None
    detail: int | None
    superseded_by: int | None

    @property
    def visible(self) -> bool:
        return self.status in VISIBLE


# Conditions are spelt as literals, since a partial index serves only a query that repeats its condition.
IS_VISIBLE = f"status IN {VISIBLE}"
IS_CLAIM = "sort = 'claim'"
IS_CORRECTION = "sort = 'correction' AND bucket = 'user'"
IS_PROCEDURE = "layer = 'procedural'"

_COLUMNS = ", ".join(MemoryRow._fields)


def memories_at(as_of: int | None) -> str:
    """What to select from for the memories as they stood at a position; None is now."""
    if as_of is None:
        return "memories"
    return (
        f"(SELECT {_COLUMNS} FROM memories WHERE since <= {as_of:d} "
        f"UNION ALL SELECT {_COLUMNS} FROM past_memories WHERE since <= {as_of:d} AND until > {as_of:d})"
    )


def select(sql: Sql, where: str, parameters: Sequence[Any], as_of: int | None = None) -> list[MemoryRow]:
    """`where` may go on with ORDER BY and LIMIT."""
    rows = sql.rows(f"SELECT {_COLUMNS} FROM {memories_at(as_of)} m WHERE {where}", parameters)
    return list(map(MemoryRow._make, rows))


def by_id(sql: Sql, scope: str, id: str, as_of: int | None = None) -> MemoryRow | None:
    found = select(sql, "scope = ? AND id = ?", (scope, id), as_of)
    return found[0] if found else None


def by_ids(sql: Sql, scope: str, ids: list[str]) -> dict[str, MemoryRow]:
    return {row.id: row for row in select(sql, "scope = ? AND id IN [?]", (scope, ids))} if ids else {}


def ids_in_use(sql: Sql, scope: str, ids: list[str]) -> list[str]:
    return sql.column("SELECT id FROM memories WHERE scope = ? AND id IN [?]", (scope, ids))


def by_streams(sql: Sql, streams: list[int], as_of: int | None = None) -> dict[int, MemoryRow]:
    return {row.stream: row for row in select(sql, "stream IN [?]", (streams,), as_of)} if streams else {}


def count_under(sql: Sql, scope: str) -> tuple[int, int]:
    """How many memories, and how many claims, a subtree holds."""
    count = "SELECT count(*) FROM memories WHERE scope >= ? AND scope < ?"
    claims = sql.value(f"{count} AND {IS_CLAIM}", subtree(scope))
    return sql.value(count, subtree(scope)) - claims, claims


def has_challenged(sql: Sql, account: str, claim: int) -> bool:
    return sql.row("SELECT 1 FROM challenges WHERE author = ? AND stream = ? LIMIT 1", [account, claim]) is not None


def count_disputed(sql: Sql, account: str) -> int:
    """On how many claims, neither final nor rejected, the account has an open evidenced challenge."""
    return int(
        sql.value(
            "SELECT count(DISTINCT c.stream) FROM challenges c JOIN memories m ON m.stream = c.stream "
            "WHERE c.author = ? AND c.disputing = 1 AND m.status NOT IN [?]",
            [account, [*FINAL, "rejected"]],
        )
    )
