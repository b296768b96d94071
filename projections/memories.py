"""Queries on the tables of the status projection."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import orjson

from ledger.domain.memory import MemoryRow, name_key
from ledger.domain.scopes import subtree
from ledger.domain.status import ABOVE_EXPIRY, FINAL, VISIBLE
from ledger.log.sql import Sql
from projections.ordering import label_at

__all__ = ["MemoryRow"]

# Conditions are spelt as literals, since a partial index serves only a query that repeats its condition.
IS_VISIBLE = f"status IN {VISIBLE}"
# These two take the time of the read, in microseconds, as a parameter.
VISIBLE_AT = f"{IS_VISIBLE} AND (expires IS NULL OR expires > ?)"
STATUS_AT = f"CASE WHEN expires <= ? AND status NOT IN {ABOVE_EXPIRY} THEN 'expired' ELSE status END"
IS_CLAIM = "sort = 'claim'"
IS_CORRECTION = "sort = 'correction'"
IS_PROCEDURE = "layer = 'procedural'"

COLUMNS = ", ".join(MemoryRow._fields[:-1])
ID = label_at("m.written")


def memories_at(as_of: int | None) -> str:
    """What to select from for the memories as they stood at a position; None is now."""
    if as_of is None:
        return "memories"
    return (
        f"(SELECT {COLUMNS} FROM memories WHERE since <= {as_of:d} "
        f"UNION ALL SELECT {COLUMNS} FROM past_memories WHERE since <= {as_of:d} AND until > {as_of:d})"
    )


def select(sql: Sql, where: str, parameters: Sequence[Any], as_of: int | None = None) -> list[MemoryRow]:
    """`where` may go on with ORDER BY and LIMIT. The table is `m`."""
    rows = sql.rows(f"SELECT {COLUMNS}, {ID} AS id FROM {memories_at(as_of)} m WHERE {where}", parameters)
    return list(map(MemoryRow._make, rows))


def by_id(sql: Sql, scope: str, id: str, as_of: int | None = None) -> MemoryRow | None:
    found = select(sql, "scope = ? AND key = ?", (scope, name_key(scope, id)), as_of)
    return found[0] if found and found[0].id == id else None


def by_ids(sql: Sql, scope: str, ids: Collection[str], as_of: int | None = None) -> dict[str, MemoryRow]:
    keys, wanted = [name_key(scope, id) for id in ids], set(ids)
    found = select(sql, "scope = ? AND key IN [?]", (scope, keys), as_of) if keys else []
    return {row.id: row for row in found if row.id in wanted}


def by_scopes_and_ids(sql: Sql, ids: Sequence[tuple[str, str]]) -> dict[tuple[str, str], MemoryRow]:
    """By (scope, id), for those that exist. It takes two queries, however many the scopes are."""
    keys = defaultdict(list)
    for scope, id in ids:
        keys[scope].append(name_key(scope, id))
    stream = "(SELECT stream FROM memories m WHERE m.scope = w.name AND m.key = w.number)"
    query = f"SELECT {stream} FROM {sql.pairs} w WHERE {stream} IS NOT NULL"
    streams = sql.column(query, [orjson.dumps(keys).decode()]) if keys else []
    return {(row.scope, row.id): row for row in by_streams(sql, streams).values()}


def by_streams(sql: Sql, streams: Collection[int], as_of: int | None = None) -> dict[int, MemoryRow]:
    return {row.stream: row for row in select(sql, "stream IN [?]", [list(streams)], as_of)} if streams else {}


def count_under(sql: Sql, scope: str) -> tuple[int, int]:
    """How many memories, and how many claims, a subtree holds."""
    count = "SELECT count(*) FROM memories WHERE scope >= ? AND scope < ?"
    claims = sql.value(f"{count} AND {IS_CLAIM}", subtree(scope))
    return sql.value(count, subtree(scope)) - claims, claims


def has_challenged(sql: Sql, account: str, claim: int, confinement: str) -> bool:
    """Whether the account has challenged the claim from within a confinement."""
    query = "SELECT 1 FROM challenges WHERE author = ? AND stream = ? AND confinement >= ? AND confinement < ? LIMIT 1"
    return sql.row(query, [account, claim, *subtree(confinement)]) is not None


def count_disputed(sql: Sql, account: str) -> int:
    """On how many claims, neither final nor rejected, the account has an open evidenced challenge."""
    following = "SELECT min(stream) FROM challenges WHERE author = ? AND disputing = 1 AND stream >"
    # Steps from claim to claim, so that many challenges on one claim cost no more than one.
    query = f"""WITH RECURSIVE disputed (claim) AS (
            {following} 0 UNION ALL SELECT ({following} claim) FROM disputed WHERE claim IS NOT NULL)
        SELECT count(*) FROM disputed WHERE (SELECT status FROM memories WHERE stream = claim) NOT IN [?]"""
    return int(sql.value(query, [account, account, [*FINAL, "rejected"]]))
