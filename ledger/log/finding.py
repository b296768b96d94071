"""Finding events by scope, type, actor and run."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ledger.domain.fields import MAX_POSITION
from ledger.domain.scopes import ROOT, subtree
from ledger.log.sql import Sql

_FEW_MATCHES = 5_000


class Selection(NamedTuple):
    """Conditions on an event, all of which must hold. Scopes, actors and runs are pseudonyms."""

    scope: str = ROOT
    types: Sequence[str] | None = None
    actors: Sequence[str] | None = None
    runs: Sequence[str] | None = None
    below: bool = True
    """Whether the scopes below count too."""

    def header_condition(self) -> tuple[str, list[Any]]:
        conditions, values = ["TRUE"], list[Any]()
        if not self.below:
            conditions, values = ["h.scope = ?"], [self.scope]
        elif self.scope != ROOT:
            conditions, values = ["h.scope >= ? AND h.scope < ?"], [*subtree(self.scope)]
        for column, wanted in (("type", self.types), ("actor", self.actors)):
            if wanted is not None:
                # `|| ''` leaves the index on scope as the only choice, which is the better one below the root.
                conditions.append(f"h.{column} IN [?]" if conditions[0] == "TRUE" else f"h.{column} || '' IN [?]")
                values.append(list(wanted))
        return " AND ".join(conditions), values


def find(
    sql: Sql, wanted: Selection, after: int, through: int, limit: int = MAX_POSITION, *, newest_first: bool = False
) -> list[int]:
    """The first (or last) matching positions in (after, through]."""
    condition, values = wanted.header_condition()
    direction = "DESC" if newest_first else "ASC"
    # As a scalar subquery, the condition is checked for each event, and never drives the plan.
    checked = f"(SELECT 1 FROM headers h WHERE h.header = e.header AND {condition}) = 1"

    def query(where: str, start: int, end: int, order: str, most: int) -> list[int]:
        return sql.column(
            f"SELECT position FROM envelopes e WHERE {where} AND position > ? AND position <= ? {order} LIMIT ?",
            [*values, start, end, most],
        )

    in_order, sorted_afterwards = f"ORDER BY position {direction}", f"ORDER BY position + 0 {direction}"
    if wanted.runs is not None:
        values.append(list(wanted.runs))
        return query(f"{checked} AND run <> '' AND run IN [?]", after, through, sorted_afterwards, limit)
    if through - after <= min(limit, 1_000) or not values:
        return query(checked, after, through, in_order, limit)
    headers = f"SELECT header FROM headers h WHERE {condition}"
    indexed = f"header IN ({headers})"
    if limit < _FEW_MATCHES:
        if len(found := query(indexed, after, through, "", _FEW_MATCHES)) < _FEW_MATCHES:
            return sorted(found, reverse=newest_first)[:limit]
        # Where matches are many, the nearest positions usually fill the page.
        near = (
            (max(after, through - 20 * limit), through) if newest_first else (after, min(through, after + 20 * limit))
        )
        if len(found := query(f"header + 0 IN ({headers})", *near, in_order, limit)) == limit:
            return found
    return query(indexed, after, through, sorted_afterwards, limit)


def count_by_actor(sql: Sql, wanted: Selection, through: int) -> list[tuple[str, int]]:
    """How many of the events up to a position each actor logged, most first."""
    condition, values = wanted.header_condition()
    count = "(SELECT count(*) FROM envelopes e WHERE e.header = h.header AND e.position <= ?)"
    query = f"SELECT actor, sum({count}) FROM headers h WHERE {condition} AND header <= ? GROUP BY actor"
    return sql.rows(f"{query} ORDER BY 2 DESC, 1", [through, *values, through])


def types_in_use(sql: Sql) -> list[str]:
    """One look-up for each type, however long the log is."""
    return sql.column(
        """WITH RECURSIVE found (type) AS (
               SELECT min(type) FROM headers
               UNION ALL SELECT (SELECT min(type) FROM headers WHERE type > found.type)
               FROM found WHERE type IS NOT NULL)
           SELECT type FROM found WHERE type IS NOT NULL"""
    )
