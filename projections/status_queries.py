"""Queries on a subtree's claims and procedures, by status.

Each reads one range of the index on status and scope, and so neither ordinary memories nor another subtree's claims.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from ledger.domain.fields import MAX_POSITION
from ledger.domain.scopes import subtree
from ledger.domain.status import ABOVE_EXPIRY
from ledger.log.sql import Row, Sql
from projections import memories
from projections.memories import MemoryRow

WAITING = ("candidate", "suspended", "draft")

# A case's place in the inbox: the position since which it has waited, then its stream.
Place = tuple[int, int]
FIRST_PLACE, LAST_PLACE = (0, 0), (MAX_POSITION, 0)

# The first term repeats the index's own condition, which a planner needs to see.
_WITH_STATUS = "status <> 'published' AND status IN [?] AND scope >= ? AND scope < ?"


def _select(
    sql: Sql, query: str, scope: str, statuses: Sequence[str], as_of: int | None, also: str, values: Sequence[Any] = ()
) -> list[Row]:
    """Run a query in which `{rows}` stands for the subtree's rows that had one of the statuses, and meet `also`."""
    tables = {"memories": "TRUE"}
    if as_of is not None:
        tables = {"memories": f"since <= {as_of:d}", "past_memories": f"since <= {as_of:d} AND until + 0 > {as_of:d}"}
    rows = " UNION ALL ".join(
        f"SELECT status, scope, since, stream FROM {table} WHERE {_WITH_STATUS} AND {held} AND {also}"
        for table, held in tables.items()
    )
    return sql.rows(query.format(rows=f"({rows}) m"), [list(statuses), *subtree(scope), *values] * len(tables))


def count_claims(sql: Sql, scope: str, statuses: Sequence[str], as_of: int | None) -> dict[str, int]:
    query = "SELECT status, count(*) FROM {rows} GROUP BY status"
    return dict.fromkeys(statuses, 0) | dict(_select(sql, query, scope, statuses, as_of, "sort || '' = 'claim'"))


class Waiting(NamedTuple):
    """A selection of a subtree's cases: those whose place lies in [start, end), by any of these authors."""

    scope: str
    as_of: int | None
    now: int
    statuses: Sequence[str] = WAITING
    start: Place = FIRST_PLACE
    end: Place = LAST_PLACE
    authors: Sequence[str] | None = None

    def between(self, start: Place, end: Place) -> "Waiting":
        return self._replace(start=max(start, self.start), end=min(end, self.end))

    def holds(self, place: Place, author: str) -> bool:
        return self.start <= place < self.end and (self.authors is None or author in self.authors)

    def first_places(self, sql: Sql, limit: int, *, reverse: bool) -> list[Place]:
        order = "since DESC, stream DESC" if reverse else "since, stream"
        return self._select(sql, f"SELECT since, stream FROM {{rows}} ORDER BY {order} LIMIT {limit:d}")

    def count_by_status(self, sql: Sql) -> Counter[str]:
        return Counter(dict(self._select(sql, "SELECT status, count(*) FROM {rows} GROUP BY status")))

    def count_by_child(self, sql: Sql, length: int) -> Counter[str]:
        """Count the cases under each child of the scope, given the length of the children's pseudonyms."""
        query = f"SELECT substr(scope, 1, {length:d}), count(*) FROM {{rows}} GROUP BY 1"
        return Counter(dict(self._select(sql, query)))

    def start_times(self, sql: Sql) -> list[tuple[str, int]]:
        """List each case's status, and the time in microseconds at which the case got it."""
        return self._select(sql, "SELECT status, (SELECT time FROM envelopes e WHERE e.position = m.since) FROM {rows}")

    def _select(self, sql: Sql, query: str) -> list[Row]:
        if self.start >= self.end:
            return []
        conditions, values = ["(expires IS NULL OR expires > ?)"], list[Any]([self.now])
        if (self.start, self.end) != (FIRST_PLACE, LAST_PLACE):
            conditions.append("(since, stream) >= (?, ?) AND (since, stream) < (?, ?)")
            values += [*self.start, *self.end]
        if self.authors is not None:
            conditions.append("author IN [?]")
            values.append(list(self.authors))
        return _select(sql, query, self.scope, self.statuses, self.as_of, " AND ".join(conditions), values)


class StatusHistory:
    """The positions, up to `through`, at which a subtree's claims and procedures entered one status and left it."""

    def __init__(self, sql: Sql, scope: str, status: str, through: int) -> None:
        where = f"{_WITH_STATUS} AND since <= {through:d}"
        if status == "superseded":  # Ordinary memories can be superseded too.
            where += " AND sort || '' = 'claim'"
        spans = sql.rows(
            f"SELECT since, NULL, expires FROM memories WHERE {where} "
            f"UNION ALL SELECT since, until, expires FROM past_memories WHERE {where}",
            [[status], *subtree(scope)] * 2,
        )
        self.entered: list[int] = sorted([since for since, _, _ in spans])
        self._left = sorted([until for _, until, _ in spans if until])
        self._expiring = [] if status in ABOVE_EXPIRY else [span for span in spans if span[2] is not None]

    def count_at(self, position: int, time: int) -> int:
        """Count those that had the status at a position, less those that had expired by the time."""
        expired = sum(
            since <= position < (until or MAX_POSITION) and expires <= time for since, until, expires in self._expiring
        )
        return bisect_right(self.entered, position) - bisect_right(self._left, position) - expired


def last_approved(sql: Sql, draft: MemoryRow) -> MemoryRow | None:
    """Return the procedure as it stood when it was last approved."""
    since = sql.value(
        "SELECT since FROM past_memories WHERE stream = ? AND until <= ? AND status || '' = 'approved' "
        "ORDER BY until DESC LIMIT 1",
        [draft.stream, draft.since],
    )
    return since and memories.by_streams(sql, [draft.stream], since)[draft.stream]
