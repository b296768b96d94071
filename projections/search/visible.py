"""What there is to search in an area, by the read models. The index itself says nothing of what is visible."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ledger.domain.events import CLAIM_EVENTS, erasures, graph, memories, repairs
from ledger.domain.fields import MAX_POSITION
from ledger.domain.memory import STATE_EVENTS, name_key
from ledger.domain.scopes import subtree
from ledger.log import finding
from ledger.log.sql import Sql
from projections.memories import IS_VISIBLE, memories_at
from projections.search.arrays import Ints
from projections.search.corpus import Links

NEVER = MAX_POSITION

_ERASING = set(erasures.ERASURES) - {erasures.StagingDiscarded.type}
_FORGETTING = {erasures.ScopeForgotten.type, erasures.AccountForgotten.type}
_LINKING = {
    graph.EvidenceRecorded.type,
    graph.RelationRecorded.type,
    repairs.WritesVoided.type,
    repairs.WritesRestored.type,
}
_RESTATING = sorted(STATE_EVENTS | CLAIM_EVENTS | {memories.MemoryWritten.type})
_CHANGING = sorted({*_ERASING, *_LINKING, *_RESTATING})
_SUPERSEDES = [name_key("", rel) for rel in ("supersedes", "Supersedes", "SUPERSEDES")]
# The condition of a partial index on `memories`.
_CHANGED = "written <> stream OR status <> 'published' OR expires IS NOT NULL"
_LAST_EVENTS = """SELECT scope, type, (SELECT max(position) FROM envelopes e WHERE e.header = h.header)
    FROM headers h WHERE {} AND type || '' IN [?]"""


class Area(NamedTuple):
    """A scope, by its pseudonym, alone or with all that lies `below` it."""

    scope: str
    below: bool = False

    def condition(self, column: str = "scope") -> tuple[str, list[Any]]:
        if self.below:
            return f"{column} >= ? AND {column} < ?", [*subtree(self.scope)]
        return f"{column} = ?", [self.scope]


class Version(NamedTuple):
    """The position of an area's last event of each sort, or 0."""

    restated: int
    linked: int
    erased: int


def versions(sql: Sql, areas: Sequence[Area], lineage: list[str]) -> list[Version]:
    """`lineage` holds the areas' scopes and all their ancestors, since a forget above an area empties it."""
    events = sql.rows(_LAST_EVENTS.format("scope IN [?]"), [lineage, _CHANGING])
    found = []
    for area in areas:
        own = [event for event in events if event[0] == area.scope]
        if area.below:
            condition, values = area.condition()
            every = _LAST_EVENTS.format(condition).replace(" FROM headers", " AS last FROM headers")
            own = sql.rows(f"SELECT '', type, max(last) FROM ({every}) t GROUP BY type", [*values, _CHANGING])
        restated = linked = 0
        erased = max(
            (last for scope, kind, last in events if kind in _FORGETTING and area.scope.startswith(scope)), default=0
        )
        for _, kind, last in own:
            if kind in _ERASING:
                erased = max(erased, last)
            else:
                restated, linked = max(restated, last), max(linked, last * (kind in _LINKING))
        found.append(Version(restated, linked, erased))
    return found


class Visible(NamedTuple):
    memories: Ints
    """A row for each memory that is visible unless it has expired: its revision's position, its stream, its expiry."""
    links: Links

    @classmethod
    def read(cls, sql: Sql, area: Area, version: Version, as_of: int | None = None) -> "Visible":
        condition, values = area.condition()
        found = _current_memories(sql, condition, values) if as_of is None else _memories(sql, condition, values, as_of)
        return cls(found, _links(sql, area, version, as_of))

    def updated(self, sql: Sql, area: Area, known: Version, version: Version) -> "Visible":
        """Catch up from an earlier version, reading only the memories that changed if they are few."""
        if known.erased != version.erased or known.restated > version.restated:
            return Visible.read(sql, area, version)
        few = len(self.memories) // 4
        wanted = finding.Selection(area.scope, _RESTATING, below=area.below)
        changes = finding.find(sql, wanted, known.restated, version.restated, few + 1)
        if len(changes) > few:
            return Visible.read(sql, area, version)
        streams = sql.column("SELECT stream FROM envelopes WHERE position IN [?]", [changes])
        unchanged = self.memories[~np.isin(self.memories[:, 1], streams)]
        links = self.links if known.linked == version.linked else _links(sql, area, version, None)
        return Visible(np.concatenate((unchanged, _memories(sql, "stream IN [?]", [streams], None))), links)

    def positions(self, now: int) -> Ints:
        """Return where the texts to search are, in order: those of unexpired memories, and of evidence."""
        # Without `return_index`, `unique` imports `numpy.ma`, which adds 5 ms to a process's first recall.
        evidence, _ = np.unique(self.links.supports[:, 0], return_index=True)
        return np.sort(np.concatenate((self.memories[self.memories[:, 2] > now, 0], evidence)))

    def steady_between(self, now: int) -> tuple[int, int]:
        """Return the span of time around `now`, from and until, in which nothing expires."""
        expiries = self.memories[:, 2]
        return int(expiries.max(where=expiries <= now, initial=-NEVER)), int(
            expiries.min(where=expiries > now, initial=NEVER)
        )


def _memories(sql: Sql, condition: str, values: list[Any], as_of: int | None) -> Ints:
    columns = f"written, stream, coalesce(expires, {NEVER})"
    select = f"SELECT {columns} FROM {memories_at(as_of)} m WHERE {condition} AND {IS_VISIBLE}"
    return _table(sql.rows(select, values), 3)


def _current_memories(sql: Sql, condition: str, values: list[Any]) -> Ints:
    """As `_memories`. Indexes alone give the streams, and only the rows that are not as first written are read."""
    streams = _table(sql.rows(f"SELECT stream FROM memories WHERE {condition}", values), 1)[:, 0]
    columns = f"written, stream, CASE WHEN {IS_VISIBLE} THEN coalesce(expires, {NEVER}) ELSE {-NEVER} END"
    changed = _table(sql.rows(f"SELECT {columns} FROM memories WHERE {condition} AND ({_CHANGED})", values), 3)
    usual = streams[~np.isin(streams, changed[:, 1])] if len(changed) else streams
    rows = np.column_stack((usual, usual, np.full(len(usual), NEVER)))
    return np.concatenate((rows, changed[changed[:, 2] != -NEVER]))


def _links(sql: Sql, area: Area, version: Version, as_of: int | None) -> Links:
    if not version.linked:
        return Links(_table([], 2), _table([], 2))
    condition, values = area.condition("n.scope")
    then = [MAX_POSITION if as_of is None else as_of] * 2
    supports = sql.rows(
        f"SELECT n.since, s.entry FROM nodes n JOIN supports s ON s.evidence = n.since WHERE {condition} "
        "AND n.sort = 'evidence' AND n.since <= ? AND n.until > ?",
        [*values, *then],
    )
    supersedes = sql.rows(
        f"SELECT source, target FROM relations WHERE about IN (SELECT stream FROM nodes n WHERE {condition} "
        "AND n.sort = 'about') AND key IN [?] AND since <= ? AND until > ?",
        [*values, _SUPERSEDES, *then],
    )
    return Links(_table(supports, 2), _table(supersedes, 2))


def _table(rows: Sequence[Sequence[int]], width: int) -> Ints:
    return np.fromiter(chain.from_iterable(rows), np.int64, len(rows) * width).reshape(-1, width)
