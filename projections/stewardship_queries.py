"""Queries across a subtree's claims and procedures. Each reads a partial index, and never the ordinary memories."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

from ledger.domain.scopes import ROOT, subtree
from ledger.log.sql import Sql
from projections import memories, names
from projections.memories import MemoryRow

WAITING = ("candidate", "suspended", "draft")

# `|| ''` keeps the indexes on scope out of a plan: they hold every memory.
_REVIEWED = "status <> 'published' AND status = ? AND scope || '' >= ? AND scope || '' < ?"
_LAST_CHARACTER = "\U0010ffff"


def _stood(as_of: int | None) -> list[tuple[str, str]]:
    """Each table with rows that held at a position, and the condition for those rows."""
    if as_of is None:
        return [("memories", _REVIEWED)]
    begun = f"{_REVIEWED} AND since <= {as_of:d}"
    return [("memories", begun), ("past_memories", f"{begun} AND until + 0 > {as_of:d}")]


def longest_waiting(
    sql: Sql, scope: str, statuses: Sequence[str], after: int, limit: int, as_of: int | None
) -> list[MemoryRow]:
    """By the position at which each got its status."""
    found = sorted(
        row
        for status in statuses
        for table, where in _stood(as_of)
        for row in sql.rows(
            f"SELECT since, stream FROM {table} WHERE {where} AND since > ? ORDER BY since LIMIT ?",
            [status, *subtree(scope), after, limit],
        )
    )[:limit]
    rows = memories.by_streams(sql, [stream for _, stream in found], as_of)
    return [rows[stream] for _, stream in found]


def count_status(sql: Sql, scope: str, status: str, as_of: int | None) -> int:
    return sum(
        sql.value(f"SELECT count(*) FROM {table} WHERE {where}", [status, *subtree(scope)])
        for table, where in _stood(as_of)
    )


def waiting_by_child(sql: Sql, scope: str, length: int, as_of: int | None) -> Counter[str]:
    """How many wait under each child of the scope, whose pseudonyms have this length."""
    counts: Counter[str] = Counter()
    for status in WAITING:
        for table, where in _stood(as_of):
            query = f"SELECT substr(scope, 1, {length:d}), count(*) FROM {table} WHERE {where} GROUP BY 1"
            counts.update(dict(sql.rows(query, [status, *subtree(scope)])))
    return counts


def first_position(sql: Sql, scope: str, statuses: Sequence[str]) -> int | None:
    """Where something in the subtree first had one of the statuses."""
    firsts = [
        sql.value(f"SELECT since FROM {table} WHERE {_REVIEWED} ORDER BY since LIMIT 1", [status, *subtree(scope)])
        for status in statuses
        for table in ("memories", "past_memories")
    ]
    return min(filter(None, firsts), default=None)


def counts_over_time(sql: Sql, scope: str, status: str, positions: Sequence[int]) -> list[int]:
    """How many had the status at each of these ascending positions: those that had entered it, less those that left."""
    spans = list(pairwise([0, *positions]))
    table_of_spans = ", ".join(f"({index}, {low:d}, {high:d})" for index, (low, high) in enumerate(spans))

    def within(table: str, column: str) -> str:
        return f"(SELECT count(*) FROM {table} WHERE {_REVIEWED} AND {column} > low AND {column} <= high)"

    change = f"{within('memories', 'since')} + {within('past_memories', 'since')} - {within('past_memories', 'until')}"
    changes = sql.column(
        f"WITH spans (step, low, high) AS (VALUES {table_of_spans}) SELECT {change} FROM spans ORDER BY step",
        [status, *subtree(scope)] * 3,
    )
    return list(accumulate(changes))


def count_memories(sql: Sql, scope: str, most: int, position: int) -> int:
    """How many memories a subtree held at a position, counting no further than `most`."""
    # A memory's stream is the position of its first event, and erasing one removes its past too.
    some = "SELECT 1 FROM memories WHERE scope >= ? AND scope < ? AND stream <= ? LIMIT ?"
    return int(sql.value(f"SELECT count(*) FROM ({some}) counted", [*subtree(scope), position, most]))


def last_approved(sql: Sql, draft: MemoryRow) -> MemoryRow | None:
    """The procedure as it stood when it was last approved."""
    since = sql.value(
        "SELECT since FROM past_memories WHERE stream = ? AND until <= ? AND status || '' = 'approved' "
        "ORDER BY until DESC LIMIT 1",
        [draft.stream, draft.since],
    )
    return since and memories.by_streams(sql, [draft.stream], since)[draft.stream]


def children(sql: Sql, scope: str, path: str, after: str, limit: int, as_of: int | None) -> list[str]:
    """The paths one level below `path` that sort after `after`, in order.

    Only scopes that were written to have a name, so a child may show only in its descendants' paths. The search takes
    one path from each child's subtree and jumps over the rest.
    """
    begun = "TRUE"
    if as_of is not None:
        begun = f"s.stream + 0 <= {as_of:d}"
    start = 0 if path == ROOT else len(path) + 1
    found: set[str] = set()
    low = child = after
    while len(found) < limit and (rows := names.scopes_below(sql, scope, low, 1, begun)):
        named = rows[0][1]
        child = named[:start] + named[start:].partition("/")[0]
        low = named if named == child else max(named, f"{child}/{_LAST_CHARACTER}")
        if child > after:
            found.add(child)
    # `a` comes before `a-b`, but its descendants come after, so the search may have stopped short of them.
    for end in range(start + 1, len(child)):
        if child[end] < "/" and (prefix := child[:end]) > after:
            following = names.scopes_below(sql, scope, f"{prefix}/", 1, begun)
            found.update(prefix for _, named in following if named.startswith(f"{prefix}/"))
    return sorted(found)[:limit]


def granted_paths(sql: Sql, account: str, scope: str, limit: int) -> list[str]:
    """The named scopes strictly below `scope` on which the account has a grant."""
    return sql.column(
        f"SELECT s.path FROM grants g JOIN {names.SCOPES} s ON s.scope = g.scope "
        "WHERE g.account = ? AND g.scope > ? AND g.scope < ? ORDER BY s.path LIMIT ?",
        [account, *subtree(scope), limit],
    )
