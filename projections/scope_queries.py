"""Queries on the tree of scopes."""

from ledger.domain.scopes import ROOT, subtree
from ledger.log import reading
from ledger.log.sql import Sql
from projections import names, proposals
from projections.ordering import label_at

_PATHS_AT_ONCE = 16
_LAST_CHARACTER = "\U0010ffff"


def count_memories(sql: Sql, scope: str, most: int, as_of: int | None) -> int:
    """Count the memories that a subtree holds, or held at a position, no further than `most`."""
    # A memory's stream is the position of its first event, and erasing one removes its past too.
    begun = "TRUE" if as_of is None else f"stream + 0 <= {as_of:d}"
    some = f"SELECT 1 FROM memories WHERE scope >= ? AND scope < ? AND {begun} ORDER BY scope LIMIT ?"
    return int(sql.value(f"SELECT count(*) FROM ({some}) counted", [*subtree(scope), most]))


def children(sql: Sql, scope: str, path: str, after: str, limit: int, as_of: int | None) -> list[str]:
    """List the paths one level below `path` that sort after `after`, in order.

    Only scopes that were written to have a name, so a child may show only in its descendants' paths. The search reads
    a few paths at a time, and jumps over the rest of the last path's subtree.
    """
    begun = "TRUE" if as_of is None else f"s.stream + 0 <= {as_of:d}"
    start = 0 if path == ROOT else len(path) + 1
    found: set[str] = set()
    low = child = after
    while rows := names.scopes_below(sql, scope, low, min(limit - len(found), _PATHS_AT_ONCE), begun):
        for _, named in rows:
            child = named[:start] + named[start:].partition("/")[0]
            low = named if named == child else max(named, f"{child}/{_LAST_CHARACTER}")
            if child > after:
                found.add(child)
        if len(found) == limit:
            break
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
