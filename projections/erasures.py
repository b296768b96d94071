"""What was erased and when: for the fence, the scrub, and the story of a deleted memory."""

from collections.abc import Iterable

from ledger.domain.events import Event
from ledger.domain.events.erasures import ERASURES, ScopeForgotten, StagingDiscarded
from ledger.domain.scopes import pseudonym_lineage
from ledger.log.sql import Sql
from projections.base import Projection, Rows, Table, on

_IS_FORGET = f"type = '{ScopeForgotten.type}'"


class Erasures(Projection):
    name = "erasures"
    version = 2
    holds_content = False
    tables = (
        Table(
            "erasures",
            "position INTEGER PRIMARY KEY, scope TEXT, type TEXT, id TEXT",
            (f"(scope, position) WHERE {_IS_FORGET}", "(id, position) WHERE id IS NOT NULL"),
        ),
        Table("erased_streams", "stream INTEGER PRIMARY KEY, position INTEGER"),
    )

    @on(*ERASURES)
    def erase(self, event: Event, rows: Rows) -> None:
        rows.add("erasures", (event["position"], event["scope"], event["type"], event["facts"].get("id")))
        for stream in event["facts"].get("streams", ()):
            rows.add("erased_streams", (stream, event["position"]))


def first_forget_after(sql: Sql, scope: str, position: int) -> int | None:
    """Where the scope, or an ancestor, was first forgotten after a position."""
    forgotten: int | None = sql.value(
        f"SELECT min(position + 0) FROM erasures WHERE {_IS_FORGET} AND scope IN [?] AND position > ?",
        [pseudonym_lineage(scope), position],
    )
    return forgotten


def last_forgets(sql: Sql, scopes: Iterable[str]) -> dict[str, int]:
    """For each scope, where it or an ancestor was last forgotten, or else 0."""
    lineages = {scope: pseudonym_lineage(scope) for scope in scopes}
    query = f"SELECT scope, max(position + 0) FROM erasures WHERE {_IS_FORGET} AND scope IN [?] GROUP BY scope"
    last: dict[str, int] = dict(sql.rows(query, [list({each for lineage in lineages.values() for each in lineage})]))
    return {scope: max(last.get(each, 0) for each in lineage) for scope, lineage in lineages.items()}


def first_deletion_after(sql: Sql, ids: list[str], position: int) -> int | None:
    """Where any of these ids, given by pseudonym, was first deleted after a position."""
    query = "SELECT min(position + 0) FROM erasures WHERE id IS NOT NULL AND id IN [?] AND position + 0 > ?"
    deleted: int | None = sql.value(query, [ids, position])
    return deleted


def erased_at(sql: Sql, scope: str, stream: int) -> int | None:
    """The position of the event that erased a stream of the scope, if one did."""
    named: int | None = sql.value("SELECT position FROM erased_streams WHERE stream = ?", [stream])
    return named or first_forget_after(sql, scope, stream)


def first_discard_of(sql: Sql, scope: str, streams: list[int]) -> int | None:
    """Where any of these staged copies was first discarded, if they are of the scope's subtree."""
    discard: int | None = sql.value(
        "SELECT min(x.position) FROM erased_streams s JOIN erasures x ON x.position = s.position "
        "JOIN events e ON e.position = s.stream WHERE s.stream IN [?] AND x.type = ? AND e.scope || '' LIKE ?",
        [streams, StagingDiscarded.type, scope + "%"],
    )
    return discard


def positions_after(sql: Sql, position: int) -> list[int]:
    return sql.column("SELECT position FROM erasures WHERE position > ? ORDER BY position", [position])


def last_position(sql: Sql) -> int:
    return sql.value("SELECT max(position) FROM erasures") or 0
