"""Queries on the tables of the graph projection. `at` is the position as of which they answer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ledger.domain.fields import MAX_POSITION
from ledger.domain.memory import name_key
from ledger.log.sql import Row, Sql
from projections.graph import NO_ABOUT
from projections.memories import VISIBLE_AT, memories_at
from projections.ordering import label_at

NOW = MAX_POSITION
# `+ 0` keeps the planner from scanning by `since`, the primary key.
_HOLDS = "since + 0 <= ? AND until > ?"


class Node(NamedTuple):
    since: int
    stream: int
    version: int
    sort: str
    id: str


class Link(NamedTuple):
    since: int
    stream: int
    version: int
    source: int
    target: int
    key: int
    """Stands for its `rel`."""


def nodes(sql: Sql, where: str, parameters: Sequence[Any], at: int = NOW) -> list[Node]:
    query = f"SELECT since, stream, version, sort, {label_at('n.since')} FROM nodes n WHERE {where} AND {_HOLDS}"
    return list(map(Node._make, sql.rows(query, [*parameters, at, at])))


def links(sql: Sql, where: str, parameters: Sequence[Any], at: int = NOW) -> list[Link]:
    """In the order of their recording."""
    query = f"SELECT since, stream, version, source, target, key FROM relations WHERE {where} AND {_HOLDS}"
    return sorted(map(Link._make, sql.rows(query, [*parameters, at, at])))


def nodes_by_id(sql: Sql, scope: str, about: int, ids: list[str], at: int = NOW) -> dict[str, Node]:
    keys = [name_key(scope, id) for id in ids]
    return {node.id: node for node in nodes(sql, "scope = ? AND about = ? AND key IN [?]", [scope, about, keys], at)}


def last_nodes(sql: Sql, scope: str, about: int, ids: list[str]) -> dict[str, Node]:
    """As `nodes_by_id`, with the evidence that a revert has taken back, whose id stays its own."""
    latest = "SELECT max(since) FROM nodes WHERE scope = ? AND about = ? AND key IN [?] GROUP BY key"
    query = f"SELECT since, stream, version, sort, {label_at('n.since')} FROM nodes n WHERE since IN ({latest})"
    return {row[4]: Node(*row) for row in sql.rows(query, [scope, about, [name_key(scope, id) for id in ids]])}


def relation_stream(sql: Sql, source: int, target: int, key: int) -> int | None:
    """The stream of a relation, even of one that a revert has taken back."""
    query = "SELECT stream FROM relations WHERE source = ? AND target = ? AND key = ? LIMIT 1"
    stream: int | None = sql.value(query, [source, target, key])
    return stream


def about_stream(sql: Sql, scope: str, about: str, at: int = NOW) -> int | None:
    found = nodes(sql, "scope = ? AND about = ? AND key = ?", [scope, NO_ABOUT, name_key(scope, about)], at)
    return found[0].stream if found else None


def links_touching(sql: Sql, streams: list[int], at: int = NOW) -> list[Link]:
    return sorted({*links(sql, "source IN [?]", [streams], at), *links(sql, "target IN [?]", [streams], at)})


def evidence_for(sql: Sql, entry: int, at: int = NOW) -> list[Node]:
    return nodes(sql, "since IN (SELECT evidence FROM supports WHERE entry = ?)", [entry], at)


def timeline(
    sql: Sql,
    dimension: int,
    axis: str,
    *,
    after: Any,
    before: Any,
    resume: Sequence[Any] | None,
    reverse: bool,
    limit: int,
    as_of: int | None,
    now: int,
) -> list[Row]:
    """(value on the axis, id, stream) of the dimension's visible entries, in order."""
    at, id = NOW if as_of is None else as_of, label_at("x.since")
    where, parameters = (
        f"x.dimension = ? AND x.{axis} IS NOT NULL AND x.since <= ? AND x.until > ?",
        [dimension, at, at],
    )
    # A cursor takes the place of the bound that it started from, so that the index is entered at the cursor.
    bounds = {">": after, "<": before}
    if resume:
        onward = "<" if reverse else ">"
        bounds[onward] = None
        where += f" AND x.{axis} {onward}= ? AND (x.{axis}, {id}) {onward} (?, ?)"
        parameters += [resume[0], *resume]
    for comparison, bound in bounds.items():
        if bound is not None:
            where += f" AND x.{axis} {comparison} ?"
            parameters.append(bound)
    visible = f"(SELECT 1 FROM {memories_at(as_of)} m WHERE m.stream = x.stream AND {VISIBLE_AT}) = 1"
    direction = "DESC" if reverse else "ASC"
    return sql.rows(
        f"SELECT x.{axis}, {id}, x.stream FROM coordinates x WHERE {where} AND {visible} "
        f"ORDER BY x.{axis} {direction}, {id} {direction} LIMIT ?",
        [*parameters, now, limit],
    )
