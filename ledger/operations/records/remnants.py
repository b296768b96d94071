"""What of the record graph goes with entries that are erased."""

from collections.abc import Collection

from ledger.log import reading
from ledger.log.sql import Sql


def graph_remnants(sql: Sql, scope: str, deleted: list[int], revisions: set[int]) -> tuple[set[int], set[int]]:
    """The further streams and positions to erase with one scope's `deleted` memories and single `revisions`.

    What a revert has taken back counts like the rest, since an undo could bring it back.
    """
    whole = reading.positions_of_streams(sql, deleted)
    of_deleted, of_revisions = _abouts_named(sql, whole), _abouts_named(sql, revisions)
    if not of_deleted and not of_revisions:
        return set(), set()
    streams, positions = _sole_evidence(sql, deleted)
    for about in of_deleted:
        if not _has_other_entries(sql, scope, about, whole):
            streams.update(node for node, sort in _nodes(sql, scope, about).items() if sort == "dimension")
    ends = [*deleted, *streams]
    touching = "SELECT stream FROM relations WHERE source IN [?] UNION SELECT stream FROM relations WHERE target IN [?]"
    streams.update(sql.column(touching, [ends, ends]))
    # An about's own name goes with the last thing under it.
    for about in of_deleted | of_revisions:
        if not _has_other_entries(sql, scope, about, [*whole, *revisions]) and streams.issuperset(
            [*_nodes(sql, scope, about), *sql.column("SELECT stream FROM relations WHERE about = ?", [about])]
        ):
            streams.add(about)
    erased = {*revisions, *positions, *whole, *reading.positions_of_streams(sql, list(streams))}
    return streams.union(_emptied_requests(sql, erased)), positions


def _abouts_named(sql: Sql, positions: Collection[int]) -> set[int]:
    """The unerased abouts of these events. Envelopes still name one when the revision itself has been erased."""
    events = reading.envelopes_at(sql, positions).values()
    named = {event["facts"]["about"] for event in events if "about" in event["facts"]}
    return set(reading.with_content(sql, named) if named else ())


def _sole_evidence(sql: Sql, entries: list[int]) -> tuple[set[int], set[int]]:
    """The evidence that supports only these entries, and the earlier versions of other evidence that did."""
    versions = sql.rows(
        """SELECT n.since, n.stream, (SELECT max(since) FROM nodes l WHERE l.stream = n.stream) FROM nodes n
           WHERE n.since IN (SELECT evidence FROM supports WHERE entry IN [?])
           AND NOT EXISTS (SELECT 1 FROM supports o WHERE o.evidence = n.since AND o.entry + 0 NOT IN [?])""",
        [entries, entries],
    )
    streams = {stream for since, stream, latest in versions if since == latest}
    return streams, {since for since, stream, _ in versions if stream not in streams}


def _has_other_entries(sql: Sql, scope: str, about: int, erased: list[int]) -> bool:
    """Whether any revision but those at the positions `erased` is an entry of the about."""
    others = "about = ? AND written + 0 NOT IN [?] LIMIT 1"
    return bool(
        sql.row(f"SELECT 1 FROM memories WHERE {others}", [about, erased])
        or sql.row(f"SELECT 1 FROM past_memories WHERE scope = ? AND {others}", [scope, about, erased])
    )


def _nodes(sql: Sql, scope: str, about: int) -> dict[int, str]:
    return dict(sql.rows("SELECT stream, sort FROM nodes WHERE scope = ? AND about = ?", [scope, about]))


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
