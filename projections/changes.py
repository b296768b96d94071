"""The memories that may differ between two positions. An idle scope costs one look-up."""

from collections.abc import Iterator

from ledger.domain.events import CLAIM_EVENTS
from ledger.domain.memory import STATE_EVENTS
from ledger.log import finding
from ledger.log.sql import Sql
from projections import visibility
from projections.memories import STATUS_AT, MemoryRow, memories_at
from projections.names import scopes_below
from projections.visibility import Filter

# Up to this many events, a scope's changes are found from the log. Beyond it, walking its memories fills a page sooner.
_FEW_EVENTS = 2_000
_SCOPES_AT_ONCE = 200
_TYPES = sorted(STATE_EVENTS | CLAIM_EVENTS)


class Changes:
    """Finds the changes between two moments. A moment is a position, and the time at which expiry is judged there."""

    def __init__(self, sql: Sql, earlier: tuple[int, int], later: tuple[int, int], head: int) -> None:
        self._sql = sql
        self._span = (earlier[0], later[0])
        self._as_of = None if later[0] == head else later[0]
        self._expired = f"expires IS NOT NULL AND expires > {earlier[1]:d} AND expires <= {later[1]:d}"
        then, now = (STATUS_AT.replace("?", f"{time:d}") for _, time in (earlier, later))
        # The first past row that ends after a position is the one that held there, unless the memory is newer.
        before = f"""CASE WHEN m.since <= {earlier[0]:d} THEN m.revision || {then} ELSE (
            SELECT CASE WHEN p.since <= {earlier[0]:d} THEN p.revision || {then} END
            FROM past_memories p WHERE p.stream = m.stream AND p.until > {earlier[0]:d} ORDER BY p.until LIMIT 1) END"""
        self._differs = f"coalesce({before}, '') <> m.revision || {now}"

    def scopes_below(self, top: str, after: str) -> Iterator[tuple[str, str]]:
        """Yield (pseudonym, path) of the scopes strictly below a scope that may hold a change, by path."""
        logged = """(SELECT 1 FROM headers h WHERE h.scope = s.scope AND (
            SELECT 1 FROM envelopes e WHERE e.header = h.header AND e.position > ? AND e.position + 0 <= ? LIMIT 1) = 1
            LIMIT 1) = 1"""
        active = f"({logged} OR s.scope IN (SELECT scope FROM {memories_at(self._as_of)} m WHERE {self._expired}))"
        while True:
            found = scopes_below(self._sql, top, after, _SCOPES_AT_ONCE, active, self._span)
            yield from found
            if len(found) < _SCOPES_AT_ONCE:
                return
            after = found[-1][1]

    def within(self, scope: str, after_id: str, limit: int) -> list[MemoryRow]:
        """List one scope's memories whose revision or status differs, by id, as they stood at the later moment."""
        wanted = Filter(self._differs)
        found = finding.find(self._sql, finding.Selection(scope, _TYPES, below=False), *self._span, _FEW_EVENTS + 1)
        if len(found) <= _FEW_EVENTS:
            streams = self._sql.column(
                "SELECT stream FROM envelopes WHERE position IN [?] "
                f"UNION SELECT stream FROM {memories_at(self._as_of)} m WHERE {self._expired} AND scope || '' = ?",
                [found, scope],
            )
            return visibility.among(self._sql, streams, wanted, after_id, self._as_of)[:limit]
        return visibility.in_scope(self._sql, scope, wanted, after_id, limit, self._as_of)
