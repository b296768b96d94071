"""Queries across a subtree's claims and procedures. Each reads a partial index, and never the ordinary memories."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from ledger.domain.fields import MAX_POSITION
from ledger.domain.scopes import ROOT, subtree
from ledger.log import reading
from ledger.log.sql import Sql
from projections import memories, names, proposals
from projections.memories import MemoryRow
from projections.ordering import label_at

WAITING = ("candidate", "suspended", "draft")

# A case's place in the inbox: the position since which it has waited, then its stream.
Place = tuple[int, int]
FIRST_PLACE, LAST_PLACE = (0, 0), (MAX_POSITION, 0)

# `|| ''` keeps the indexes on scope out of a plan: they hold every memory.
_REVIEWED = "status <> 'published' AND status = ? AND scope || '' >= ? AND scope || '' < ?"
_LAST_CHARACTER = "\U0010ffff"


def _reviewed(status: str) -> str:
    """Return the condition for a status of claims and procedures. Ordinary memories can be superseded too."""
    return f"{_REVIEWED} AND sort || '' = 'claim'" if status == "superseded" else _REVIEWED


def _stood(as_of: int | None) -> list[tuple[str, str]]:
    """List each table with rows that held at a position, and the condition for those rows."""
    if as_of is None:
        return [("memories", _REVIEWED)]
    begun = f"{_REVIEWED} AND since <= {as_of:d}"
    return [("memories", begun), ("past_memories", f"{begun} AND until + 0 > {as_of:d}")]


class Waiting(NamedTuple):
    """Which cases of a subtree: those whose place lies in [start, end), by any of these authors."""

    scope: str
    as_of: int | None
    now: int
    start: Place = FIRST_PLACE
    end: Place = LAST_PLACE
    authors: Sequence[str] | None = None

    def between(self, start: Place, end: Place) -> "Waiting":
        return self._replace(start=max(start, self.start), end=min(end, self.end))

    def holds(self, place: Place, author: str) -> bool:
        return self.start <= place < self.end and (self.authors is None or author in self.authors)

    def sources(self, status: str) -> list[tuple[str, list[Any]]]:
        """List the SQL, from FROM on, and the parameters that select the cases of one status."""
        extra = " AND since >= ? AND since <= ? AND (since > ? OR stream >= ?) AND (since < ? OR stream < ?)"
        values: list[Any] = [status, *subtree(self.scope), self.start[0], self.end[0], *self.start, *self.end]
        if status == "draft":
            extra, values = f"{extra} AND (expires IS NULL OR expires > ?)", [*values, self.now]
        if self.authors is not None:
            extra, values = f"{extra} AND author IN [?]", [*values, list(self.authors)]
        return [(f"FROM {table} WHERE {where}{extra}", values) for table, where in _stood(self.as_of)]


def first_places(sql: Sql, waiting: Waiting, status: str, limit: int, *, reverse: bool) -> list[Place]:
    """List places that include the first `limit` of one status, or the last."""
    order = f"ORDER BY since {'DESC' if reverse else 'ASC'} LIMIT ?"
    queries = ((f"SELECT since, stream {source} {order}", values) for source, values in waiting.sources(status))
    return [(since, stream) for query, values in queries for since, stream in sql.rows(query, [*values, limit])]


def count_waiting(sql: Sql, waiting: Waiting, status: str) -> int:
    return sum(sql.value(f"SELECT count(*) {source}", values) for source, values in waiting.sources(status))


def waiting_by_child(sql: Sql, waiting: Waiting, length: int) -> Counter[str]:
    """Count the cases under each child of the scope, whose pseudonyms have this length."""
    counts: Counter[str] = Counter()
    for status in WAITING:
        for source, values in waiting.sources(status):
            counts.update(dict(sql.rows(f"SELECT substr(scope, 1, {length:d}), count(*) {source} GROUP BY 1", values)))
    return counts


def first_position(sql: Sql, scope: str, statuses: Sequence[str]) -> int | None:
    """Find where something in the subtree first had one of the statuses."""
    firsts = [
        sql.value(f"SELECT since FROM {table} WHERE {_REVIEWED} ORDER BY since LIMIT 1", [status, *subtree(scope)])
        for status in statuses
        for table in ("memories", "past_memories")
    ]
    return min(filter(None, firsts), default=None)


def status_changes(sql: Sql, scope: str, statuses: Sequence[str], through: int, most: int) -> list[int]:
    """List up to `most` of the positions at which something entered one of the statuses, at even steps."""
    entered = " UNION ALL ".join(
        f"SELECT since FROM {table} WHERE {_reviewed(status)} AND since <= {through:d}"
        for status in statuses
        for table in ("memories", "past_memories")
    )
    return sql.column(
        f"SELECT max(since) FROM (SELECT since, ntile({most:d}) OVER (ORDER BY since) AS step FROM ({entered}) e) s "
        "GROUP BY step ORDER BY step",
        [value for status in statuses for value in (status, *subtree(scope)) * 2],
    )


def counts_over_time(sql: Sql, scope: str, status: str, positions: Sequence[int]) -> list[int]:
    """Count the rows with a status at each of these ascending positions: those that entered, less those that left."""
    spans = list(pairwise([0, *positions]))
    table_of_spans = ", ".join(f"({index}, {low:d}, {high:d})" for index, (low, high) in enumerate(spans))

    def within(table: str, column: str) -> str:
        return f"(SELECT count(*) FROM {table} WHERE {_reviewed(status)} AND {column} > low AND {column} <= high)"

    change = f"{within('memories', 'since')} + {within('past_memories', 'since')} - {within('past_memories', 'until')}"
    changes = sql.column(
        f"WITH spans (step, low, high) AS (VALUES {table_of_spans}) SELECT {change} FROM spans ORDER BY step",
        [status, *subtree(scope)] * 3,
    )
    return list(accumulate(changes))


def count_memories(sql: Sql, scope: str, most: int, position: int) -> int:
    """Count the memories that a subtree held at a position, no further than `most`."""
    # A memory's stream is the position of its first event, and erasing one removes its past too.
    some = "SELECT 1 FROM memories WHERE scope >= ? AND scope < ? AND stream <= ? LIMIT ?"
    return int(sql.value(f"SELECT count(*) FROM ({some}) counted", [*subtree(scope), position, most]))


def last_approved(sql: Sql, draft: MemoryRow) -> MemoryRow | None:
    """Return the procedure as it stood when it was last approved."""
    since = sql.value(
        "SELECT since FROM past_memories WHERE stream = ? AND until <= ? AND status || '' = 'approved' "
        "ORDER BY until DESC LIMIT 1",
        [draft.stream, draft.since],
    )
    return since and memories.by_streams(sql, [draft.stream], since)[draft.stream]


def children(sql: Sql, scope: str, path: str, after: str, limit: int, as_of: int | None) -> list[str]:
    """List the paths one level below `path` that sort after `after`, in order.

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
    """List the named scopes strictly below `scope` on which the account has a grant."""
    return sql.column(
        f"SELECT s.path FROM grants g JOIN {names.SCOPES} s ON s.scope = g.scope "
        "WHERE g.account = ? AND g.scope > ? AND g.scope < ? ORDER BY s.path LIMIT ?",
        [account, *subtree(scope), limit],
    )


def scope_exists(sql: Sql, scope: str) -> bool:
    """Say whether a subtree has anything to forget: its name, a run's label, or what was sent upward from it."""
    queries = (f"SELECT 1 FROM {table} WHERE scope >= ? AND scope < ? LIMIT 1" for table in ("scopes", "ledger_runs"))
    named = scope == ROOT or any(sql.row(query, subtree(scope)) for query in queries)
    return named or bool(reading.with_content(sql, proposals.sent_upward_from(sql, scope)))


def run_labels(sql: Sql, scope: str, runs: list[str]) -> list[str]:
    """Give the label that a subtree has for each run's pseudonym, or else the pseudonym."""
    within = "scope || '' >= ? AND scope || '' < ?"
    query = f"SELECT run, {label_at('r.stream')} FROM ledger_runs r WHERE run IN [?] AND {within}"
    labels: dict[str, str] = dict(sql.rows(query, [runs, *subtree(scope)])) if runs else {}
    return [labels.get(run) or run for run in runs]
