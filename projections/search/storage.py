"""The search index's tables, and erasing from them. It needs no numpy, so that a write never imports that.

All that words could be recovered from, segments and vectors alike, lies in `search_blocks`. A block never changes size
and is erased in place, so SQLite leaves no copy of it. The other tables hold only numbers and pseudonyms.
"""

import struct
from collections.abc import Collection, Mapping, Sequence

from ledger.log import reading
from ledger.log.sql import Sql

FEWEST_STORED = 256
"""A scope's texts are analysed by each process that searches them, until this many are in no stored segment."""

TABLES = (
    "CREATE TABLE search_blocks (block INTEGER PRIMARY KEY, kept INTEGER NOT NULL, body BLOB NOT NULL)",
    "CREATE TABLE search_free_blocks (block INTEGER PRIMARY KEY, size INTEGER NOT NULL)",
    "CREATE INDEX search_free_blocks_by_size ON search_free_blocks (size, block)",
    # `members` gives each entry's distance from the position `first`.
    """CREATE TABLE search_segments (
        block INTEGER PRIMARY KEY, scope TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
        version INTEGER NOT NULL, members BLOB NOT NULL)""",
    "CREATE INDEX search_segments_by_scope ON search_segments (scope, last, first)",
    "CREATE TABLE search_vectors (position INTEGER PRIMARY KEY, block INTEGER NOT NULL)",
)


def erase(sql: Sql, positions: Collection[int]) -> None:
    """Erase all that was derived from the content at these positions. Call it in the transaction that erases that.

    A segment goes whole, and the next recall indexes its other entries again.
    """
    if not positions:
        return
    erased = set(positions)
    holders = sql.rows(
        "SELECT block, first, members FROM search_segments WHERE last >= ? AND first <= ? AND scope IN "
        "(SELECT scope FROM events WHERE position IN [?])",
        [min(erased), max(erased), list(erased)],
    )
    drop_segments(
        sql, [block for block, first, members in holders if not erased.isdisjoint(members_of(first, members))]
    )
    if blocks := sql.column("SELECT block FROM search_vectors WHERE position IN [?]", [list(erased)]):
        sql.execute("DELETE FROM search_vectors WHERE position IN [?]", [list(erased)])
        free(sql, blocks)


def members_of(first: int, members: bytes) -> list[int]:
    return [first + distance for distance in struct.unpack(f"<{len(members) // 4}I", members)]


def add_segment(sql: Sql, scope: str, version: int, positions: Sequence[int], body: bytes) -> None:
    """`positions` are in order, and all still have their content."""
    (block,) = _allocate(sql, [body])
    members = struct.pack(f"<{len(positions)}I", *[position - positions[0] for position in positions])
    sql.insert("search_segments", [(block, scope, positions[0], positions[-1], version, members)])


def drop_segments(sql: Sql, blocks: list[int]) -> None:
    if blocks:
        sql.execute("DELETE FROM search_segments WHERE block IN [?]", [blocks])
        free(sql, blocks)


def add_vectors(sql: Sql, vectors: Mapping[int, bytes]) -> int:
    """Store vectors of one width by position, but for those whose content is erased or has one. Return how many."""
    stored = set(sql.column("SELECT position FROM search_vectors WHERE position IN [?]", [list(vectors)]))
    if fresh := [position for position in reading.with_content(sql, vectors) if position not in stored]:
        blocks = _allocate(sql, [vectors[position] for position in fresh])
        sql.insert("search_vectors", list(zip(fresh, blocks, strict=True)))
    return len(fresh)


def drop_vectors(sql: Sql, most: int) -> int:
    """Erase up to `most` vectors, and return how many."""
    found: dict[int, int] = dict(sql.rows("SELECT position, block FROM search_vectors LIMIT ?", [most]))
    if found:
        sql.execute("DELETE FROM search_vectors WHERE position IN [?]", [list(found)])
        free(sql, list(found.values()))
    return len(found)


def _allocate(sql: Sql, bodies: list[bytes]) -> list[int]:
    """Store bodies of one length in erased blocks of about that size, padded with zeros, and the rest in new blocks."""
    size = len(bodies[0])
    select = "SELECT block, size FROM search_free_blocks WHERE size >= ? AND size <= ? ORDER BY size, block LIMIT ?"
    free = sql.rows(select, [size, 2 * size, len(bodies)])
    blocks = [block for block, _ in free]
    if free:
        sql.execute("DELETE FROM search_free_blocks WHERE block IN [?]", [blocks])
        refilled = [(block, 1, body.ljust(room, b"\0")) for (block, room), body in zip(free, bodies, strict=False)]
        sql.refill("search_blocks", ["block", "kept", "body"], refilled)
    if rest := bodies[len(free) :]:
        # PostgreSQL deletes an erased block, so the greatest number may be a free one.
        greatest = sql.row("SELECT (SELECT max(block) FROM search_blocks), (SELECT max(block) FROM search_free_blocks)")
        first = max(number or 0 for number in greatest or ()) + 1
        blocks += range(first, first + len(rest))
        sql.insert("search_blocks", [(first + index, 1, body) for index, body in enumerate(rest)])
    return blocks


def free(sql: Sql, blocks: list[int]) -> None:
    """Erase blocks, and list them for use again."""
    sql.execute("DELETE FROM search_free_blocks WHERE block IN [?]", [blocks])
    sql.insert(
        "search_free_blocks", sql.rows("SELECT block, length(body) FROM search_blocks WHERE block IN [?]", [blocks])
    )
    sql.erase("search_blocks", ["body"], "block IN [?]", [blocks])
