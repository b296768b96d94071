"""Working out all that goes with a deleted memory."""

from ledger.domain.decision import Decision, present
from ledger.domain.events.erasures import MemoryDeleted
from ledger.engine.call import Call
from ledger.log import reading
from ledger.log.sql import Sql
from projections import graph_queries, memories, staging
from projections.base import OPEN
from projections.memories import MemoryRow


def delete_memory(call: Call, decision: Decision, scope: str, id: str) -> bool:
    """Decides the event that erases an id and its staged copies. False if the scope holds neither."""
    row = call.memory(id, scope)
    streams: set[int] = set(staging.copies(call.sql, scope, id))
    positions: set[int] = set()
    if row:
        streams.add(row.stream)
        if row.about:
            _add_graph(call.sql, row, row.about, streams, positions)
    if streams:
        facts = present(memory=row and row.stream) | {"streams": sorted(streams), "positions": sorted(positions)}
        decision.add(MemoryDeleted, facts | {"id": call.services.pseudonyms.id(scope, id)}, None, scope)
    return bool(streams)


def _add_graph(sql: Sql, entry: MemoryRow, about: int, streams: set[int], positions: set[int]) -> None:
    for since, until, stream in graph_queries.sole_evidence_for(sql, entry.stream):
        if until == OPEN:
            streams.add(stream)
        else:
            # The evidence has moved on to other entries, but this version of it spoke of this entry alone.
            positions.add(since)
    last_entry = not memories.select(sql, "about = ? AND stream <> ? LIMIT 1", [about, entry.stream])
    nodes = graph_queries.nodes(sql, "scope = ? AND about = ?", [entry.scope, about]) if last_entry else []
    streams.update(node.stream for node in nodes if node.sort == "dimension")
    streams.update(link.stream for link in graph_queries.links_touching(sql, list(streams)))
    if last_entry:
        left = {each.stream for each in nodes} | {
            each.stream for each in graph_queries.links(sql, "about = ?", [about])
        }
        if left <= streams:
            streams.add(about)
    streams.update(_emptied_requests(sql, positions | set(reading.positions_of_streams(sql, list(streams)))))


def _emptied_requests(sql: Sql, erased: set[int]) -> list[int]:
    """The requests that have no item left once these positions are erased."""
    items = reading.envelopes_at(sql, erased).values()
    requests = reading.envelopes_at(sql, {item["facts"]["request"] for item in items if "request" in item["facts"]})
    emptied = []
    for request, event in requests.items():
        counts = event["facts"]
        before = request + counts["dimensions"]
        last = before + counts["entries"] + counts["relations"] + counts["evidence"]
        query = "SELECT position FROM content WHERE position > ? AND position <= ? LIMIT ?"
        kept = sql.column(query, [before, last, len(erased) + 1])
        if kept and erased.issuperset(kept):
            emptied.append(request)
    return emptied
