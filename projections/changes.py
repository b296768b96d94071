"""The memories whose revision or status differs between two positions. An idle scope costs one look-up."""

from collections.abc import Iterator

from ledger.domain.events import memories as memory_events
from ledger.log.sql import Sql
from projections.memories import MemoryRow, select
from projections.names import scopes_below

# Up to this many events, a scope's changes are found from the log. Beyond it, walking its memories fills a page sooner.
_FEW_EVENTS = 2_000
_SCOPES_AT_ONCE = 200

_IDLE_TYPES = tuple(
    kind.type for kind in (memory_events.MessageAppended, memory_events.ReceiptIssued, memory_events.MemoryStaged)
)
# With `=`, PostgreSQL may walk the whole window for each scope. A list and this order leave it only the index by scope.
_EVENTS = f"""FROM events e WHERE e.scope IN ({{0}}, {{0}}) AND e.position > ? AND e.position <= ?
    AND e.type NOT IN {_IDLE_TYPES} ORDER BY e.scope, e.position"""

# The first past row that ends after a position is the one that held there, unless the memory is newer.
_DIFFERS = """m.since > ? AND (
    SELECT p.since <= ? AND p.revision = m.revision AND p.status = m.status FROM past_memories p
    WHERE p.stream = m.stream AND p.until > ? ORDER BY p.until LIMIT 1) IS NOT TRUE"""


class Changes:
    def __init__(self, sql: Sql, earlier: int, later: int, head: int) -> None:
        self._sql = sql
        self._earlier = earlier
        self._later = later
        self._as_of = None if later == head else later

    def scopes_below(self, top: str, after: str) -> Iterator[tuple[str, str]]:
        """(pseudonym, path) of the scopes strictly below a path that may hold a change, by path."""
        active = f"(SELECT 1 {_EVENTS.format('s.scope')} LIMIT 1) = 1"
        while True:
            found = scopes_below(self._sql, top, after, _SCOPES_AT_ONCE, active, [self._earlier, self._later])
            yield from found
            if len(found) < _SCOPES_AT_ONCE:
                return
            after = found[-1][1]

    def within(self, scope: str, after_id: str, limit: int) -> list[MemoryRow]:
        """One scope's, by id, as they stood at the later position."""
        query = f"SELECT e.stream {_EVENTS.format('?')} LIMIT ?"
        streams = self._sql.column(query, [scope, scope, self._earlier, self._later, _FEW_EVENTS + 1])
        since = [self._earlier] * 3
        if len(streams) > _FEW_EVENTS:
            where = f"scope = ? AND id > ? AND {_DIFFERS} ORDER BY id LIMIT ?"
            return select(self._sql, where, [scope, after_id, *since, limit], self._as_of)
        rows = select(self._sql, f"stream IN [?] AND {_DIFFERS}", [streams, *since], self._as_of) if streams else []
        return sorted((row for row in rows if row.id > after_id), key=lambda row: row.id)[:limit]
