"""Whether exactly those memories are stale that have a fallen source, as the log ends."""

from ledger.log.sql import Sql
from ledger.maintenance.verify.fault import Fault
from projections import lineage, memories

_AT_ONCE = 2_000


def check_lineage(sql: Sql) -> None:
    """Call it once the read models are known to equal the log."""
    streams = sql.column(
        "SELECT stream FROM ledger_derived "
        "UNION SELECT stream FROM memories WHERE status <> 'published' AND stale IS NOT NULL ORDER BY 1"
    )
    for start in range(0, len(streams), _AT_ONCE):
        rows = memories.by_streams(sql, streams[start : start + _AT_ONCE]).values()
        edges = lineage.sources_at(sql, [row.written for row in rows])
        sources = memories.by_streams(sql, {edge.source for named in edges.values() for edge in named})
        for row in rows:
            named = edges.get(row.written, ())
            stands = all(edge.source in sources and sources[edge.source].stands_for(edge.text) for edge in named)
            if stands == bool(row.stale):
                reason = "is stale, though its sources stand" if stands else "is not stale, though a source has fallen"
                raise Fault(f"the memory {reason}", position=row.since)
