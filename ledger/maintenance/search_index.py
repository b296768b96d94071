"""Rebuilding and checking the search index, which is derived from content outside the fold."""

import time
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from ledger.domain.events.erasures import ERASURES
from ledger.domain.scopes import ROOT
from ledger.engine.erasure.purging import after_purges
from ledger.engine.pacing import GAP_SECONDS
from ledger.log import finding, reading
from ledger.log.database import Database
from ledger.log.sql import Sql
from projections.search import storage

if TYPE_CHECKING:
    from projections.search.indexing import Unstored

# Commits are few, since each may have to wait for a rebuild of the read models to let go of the lock.
_BLOCKS_PER_COMMIT, _BYTES_PER_COMMIT = 128, 12 * 2**20
_TEXTS_PER_SNAPSHOT = 8_192
# Scopes that began at about the same time share pages of the log, which are then still in the cache.
_SCOPES_TO_INDEX = "SELECT scope FROM memories GROUP BY scope HAVING count(*) >= ? ORDER BY min(stream)"
_LISTED = "SELECT block FROM search_segments UNION ALL SELECT block FROM search_vectors"
_FAULTS = {
    "the vector of position {} outlived its content": """SELECT min(position) FROM search_vectors v
        WHERE NOT EXISTS (SELECT 1 FROM content c WHERE c.position = v.position)""",
    "block {} is missing": f"""SELECT min(block) FROM ({_LISTED}) l
        WHERE NOT EXISTS (SELECT 1 FROM search_blocks b WHERE b.block = l.block AND b.kept = 1)""",
    "block {} is listed twice": f"""SELECT block FROM ({_LISTED} UNION ALL SELECT block FROM search_free_blocks) l
        GROUP BY block HAVING count(*) > 1 LIMIT 1""",
    "block {} belongs to nothing": f"""SELECT block FROM search_blocks WHERE kept = 1
        EXCEPT SELECT block FROM ({_LISTED}) l""",
}


def rebuild_search(database: Database) -> None:
    """Replace every stored segment. Sound vectors stay, since only the model can make them again."""
    _drop_segments(database)
    with database.reading() as sql:
        damaged, head = any(sql.value(query) for query in _FAULTS.values()), reading.head(sql)
        scopes = sql.column(_SCOPES_TO_INDEX, [storage.FEWEST_STORED])
    if damaged:
        with database.writing() as sql:
            _drop_strays(sql)
    waiting, size = [], 0
    for segment in chain.from_iterable(_new_segments(database, scope) for scope in scopes):
        waiting.append(segment)
        size += len(segment.body)
        if size >= _BYTES_PER_COMMIT:
            _store(database, waiting, head)
            waiting, size = [], 0
    _store(database, waiting, head)


def _drop_segments(database: Database) -> None:
    with database.reading() as sql:
        blocks = sql.column("SELECT block FROM search_segments")
    for start in range(0, len(blocks), _BLOCKS_PER_COMMIT):
        with database.writing() as sql:
            some = blocks[start : start + _BLOCKS_PER_COMMIT]
            storage.drop_segments(sql, sql.column("SELECT block FROM search_segments WHERE block IN [?]", [some]))
        time.sleep(GAP_SECONDS)


def _new_segments(database: Database, scope: str) -> Iterator["Unstored"]:
    import numpy as np

    from projections.search import indexing

    with database.reading() as sql:
        visible, missing = indexing.unindexed(sql, scope, 0)
        # The read models may be damaged, and still be waiting for their own rebuild.
        texts = sql.column("SELECT position FROM events WHERE scope = ? AND type IN [?]", [scope, indexing.HOLD_TEXT])
    missing = np.intersect1d(missing, texts)
    for start in range(0, len(missing), _TEXTS_PER_SNAPSHOT):
        with after_purges(database) as sql:
            segments = indexing.storable(sql, scope, visible, missing[start : start + _TEXTS_PER_SNAPSHOT], None)
        yield from segments


def _store(database: Database, segments: list["Unstored"], made_after: int) -> None:
    from projections.search import indexing

    with database.writing() as sql:
        erased = finding.find(sql, finding.Selection(ROOT, list(ERASURES)), made_after, reading.head(sql), 1)
        for segment in segments:
            indexing.store(sql, segment, maybe_erased=bool(erased))


def _drop_strays(sql: Sql) -> None:
    sql.execute(
        "DELETE FROM search_vectors WHERE position NOT IN (SELECT position FROM content) "
        "OR block NOT IN (SELECT block FROM search_blocks WHERE kept = 1)"
    )
    sql.execute("DELETE FROM search_free_blocks WHERE block IN (SELECT block FROM search_blocks WHERE kept = 1)")
    storage.free(sql, sql.column(_FAULTS["block {} belongs to nothing"]))


def search_fault(sql: Sql) -> str | None:
    """Return the first thing wrong with the index, if any. Each segment must equal one made afresh from its content."""
    for message, query in _FAULTS.items():
        if (number := sql.value(query)) is not None:
            return message.format(number)
    for block in sql.column("SELECT block FROM search_segments ORDER BY block"):
        from projections.search.indexing import is_sound

        if not is_sound(sql, block):
            return f"block {block} differs from the content that it indexes"
    return None
