"""Rebuilding and checking the search index, which is derived from content outside the fold."""

from ledger.log.database import Database
from ledger.log.sql import Sql
from ledger.operations.recall.indexing import index_scope
from projections.search import storage

_BLOCKS_PER_COMMIT = 64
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
    database.caches.pop("search", None)
    with database.reading() as sql:
        blocks = sql.column("SELECT block FROM search_segments")
    for start in range(0, len(blocks), _BLOCKS_PER_COMMIT):
        with database.writing() as sql:
            some = blocks[start : start + _BLOCKS_PER_COMMIT]
            storage.drop_segments(sql, sql.column("SELECT block FROM search_segments WHERE block IN [?]", [some]))
    with database.reading() as sql:
        damaged = any(sql.value(query) for query in _FAULTS.values())
        scopes = sql.column("SELECT scope FROM memories GROUP BY scope HAVING count(*) >= ?", [storage.FEWEST_STORED])
    if damaged:
        with database.writing() as sql:
            _drop_strays(sql)
    for scope in scopes:
        index_scope(database, scope)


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
