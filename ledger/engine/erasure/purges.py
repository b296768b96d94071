"""Forgets too large for one transaction: which are under way, and deleting their rows a piece at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson

from ledger.log import finding
from ledger.log.schema import drop_setting, put_setting, setting
from ledger.log.sql import Sql

_SETTING = "purges"
_HEAD_AND_PURGES = f"SELECT max(position), (SELECT value FROM ledger_meta WHERE name = '{_SETTING}') FROM envelopes"

MOST_EVENTS_AT_ONCE = 3_000
_MOST_BYTES_AT_ONCE = 16 * 2**20
# Every page that an erasure changes is first written to the write-ahead log, and one event can change several.
_ROOM_PER_EVENT = 16 * 2**10

# The tables that grow with a scope. Folding the forget, at the end, deletes any rows that the pieces left.
_BY_POSITION = {
    "scopes": "stream",
    "ledger_runs": "stream",
    "ledger_sources": "position",
    "ledger_derived": "position",
    "memories": "stream",
    "past_memories": "until",
    "challenges": "stream",
    "staged": "stream",
    "nodes": "since",
    "relations": "since",
    "supports": "evidence",
    "coordinates": "stream",
}
_BY_SCOPE = {"messages": "position"}


class Purge(NamedTuple):
    """A forget that is logged, while some of its rows are still there."""

    position: int
    scope: str
    done: int = 0
    """The rows of the events up to this position are gone."""

    def reaches(self, scope: str, *, below: bool) -> bool:
        """Whether the purge touches a scope's own rows or, with `below`, those of its subtree."""
        return scope.startswith(self.scope) or (below and self.scope.startswith(scope))


def under_way(sql: Sql) -> list[Purge]:
    return _decode(setting(sql, _SETTING))


def head_and_under_way(sql: Sql) -> tuple[int, list[Purge]]:
    """In one query, since every read needs both."""
    ((head, stored),) = sql.rows(_HEAD_AND_PURGES)
    return head or 0, _decode(stored)


def _decode(stored: str | None) -> list[Purge]:
    return [Purge(*fields) for fields in orjson.loads(stored)] if stored else []


def note(sql: Sql, purge: Purge) -> None:
    """Records how far a purge has got. A purge is over once it reaches the forget's own position."""
    others = [each for each in under_way(sql) if each.position != purge.position]
    if unfinished := [list(each) for each in sorted([*others, purge]) if each.done < each.position]:
        put_setting(sql, _SETTING, orjson.dumps(unfinished).decode())
    else:
        drop_setting(sql, _SETTING)


def is_large(sql: Sql, scope: str, position: int) -> bool:
    """Whether the forget at a position covers too much for one transaction."""
    some = finding.find(sql, finding.Selection(scope), 0, position, MOST_EVENTS_AT_ONCE + 1)
    return len(some) > MOST_EVENTS_AT_ONCE or light_enough(sql, some) != some


def positions_left(sql: Sql, purge: Purge, limit: int) -> list[int]:
    """In order, since rows are stored in that order: each page of a table is then written once."""
    return finding.find(sql, finding.Selection(purge.scope), purge.done, purge.position - 1, limit)


def light_enough(sql: Sql, positions: list[int]) -> list[int]:
    """The first of these events whose content can be deleted at once; at least one."""
    size = "SELECT coalesce(sum(length(body)), 0) FROM content WHERE position IN [?]"
    most_bytes = _MOST_BYTES_AT_ONCE
    if (room := sql.scarce_room()) is not None:
        positions, most_bytes = positions[: max(room // _ROOM_PER_EVENT, 1)], min(room // 4, most_bytes)
    while len(positions) > 1 and sql.value(size, [positions]) > most_bytes:
        positions = positions[: len(positions) // 2]
    return positions


def delete_piece(sql: Sql, positions: list[int], tables: Sequence[tuple[str, str]]) -> None:
    """Deletes the rows that came from these events. Each table is given as its usual name and its actual one."""
    scopes = sql.column("SELECT DISTINCT scope FROM events WHERE position IN [?]", [positions])
    for table, name in tables:
        if column := _BY_POSITION.get(table):
            sql.execute(f"DELETE FROM {name} WHERE {column} IN [?]", [positions])
        elif column := _BY_SCOPE.get(table):
            sql.execute(f"DELETE FROM {name} WHERE scope IN [?] AND {column} <= ?", [scopes, positions[-1]])
