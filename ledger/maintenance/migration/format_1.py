"""From format 1 to format 2: the same envelopes and root, in new tables. The read models are folded afresh."""

from collections.abc import Iterator
from functools import cache

import orjson

from ledger.domain.errors import Conflict
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.schema import (
    FORMAT_1_THROUGH,
    LOG_TABLES,
    LOG_VIEWS,
    META_TABLE,
    VIEW_NAMES,
    create_tables,
    drop_setting,
    put_setting,
    setting,
    settings_under,
)
from ledger.log.scratch import scratch_database
from ledger.log.sql import Sql
from ledger.log.tree import HASH_SIZE, combine, complete_subtrees
from ledger.log.tree_head import encode_hash
from ledger.maintenance.loading import Sealed, load
from ledger.maintenance.progress import Progress
from projections import cursors
from projections.cursors import Cursor
from projections.registry import create_read_models
from projections.search import storage

_LOG = ("events", "content", "vectors")
_READ_MODELS = {
    "names": ("scopes", "accounts"),
    "rights": ("grants", "tokens"),
    "status": ("memories", "past_memories", "challenges"),
    "idempotency": ("idempotency_keys",),
    "staging": ("staged",),
    "transcripts": ("messages",),
    "graph": ("nodes", "relations", "supports", "coordinates"),
    "erasures": ("erasures", "erased_streams"),
    "exposures": ("exposures",),
    "search": ("search_runs", "search_claims"),
}
_TABLES = {*_LOG, *(table for tables in _READ_MODELS.values() for table in tables)}
# Any other new table is open to whoever could read the old search index, which held text too.
_GRANTS_FROM = {"headers": "events", "envelopes": "events", "tree_nodes": "events", "content_rows": "content"}
_EVENTS, _CONTENT, _VECTORS = _SET_ASIDE = [f"ledger_format_1_{table}" for table in _LOG]
_VECTORS_AT_ONCE = 1_000


def migrate(database: Database, sql: Sql, progress: Progress) -> None:
    every = cursors.every(sql)
    users = [cursor for cursor in every if cursor.kind != "old" and cursor.name not in _READ_MODELS]
    unfinished = [cursor for cursor in every if cursor not in users]
    old = sql.tables() & {*_TABLES, *(table for cursor in unfinished for table in cursor.tables)}
    new_names, new_tables = _new_names()
    _require_free(sql.catalog.names() & new_names - old, users)
    sources = {name: name if name in old else _GRANTS_FROM.get(name, "search_runs") for name in new_tables}
    with sql.catalog.migrating(old, sources):
        for cursor in unfinished:
            cursor.remove(sql)
        for cursor in users:
            _keep_projection(sql, cursor)
        _replace_tables(database, sql, old, progress)


@cache
def _new_names() -> tuple[set[str], set[str]]:
    """All the names that format 2 adds, and those of them that are tables or views."""
    with scratch_database() as scratch:
        scratch.define(META_TABLE)
        present = scratch.catalog.names()
        for statement in (*LOG_TABLES, *LOG_VIEWS):
            scratch.define(statement)
        create_read_models(scratch)
        return scratch.catalog.names() - present, scratch.tables() - present | VIEW_NAMES


def _require_free(taken: set[str], users: list[Cursor]) -> None:
    if name := min(taken, default=None):
        owner = next((cursor.name for cursor in users if name in cursor.tables), None)
        advice = f"drop it, and give it another name in the projection {owner}" if owner else "rename it or drop it"
        raise Conflict(f"your table, view or index {name} has a name that the ledger now needs; {advice}")


def _keep_projection(sql: Sql, cursor: Cursor) -> None:
    # A table that the user dropped may be about to become one of the ledger's.
    cursor.tables = sorted(sql.tables().intersection(cursor.tables))
    cursor.save(sql)
    for table in cursor.tables:
        sql.catalog.adopt(table, holds_content=cursor.holds_content)


def _replace_tables(database: Database, sql: Sql, old: set[str], progress: Progress) -> None:
    # First, so that the new tables can reuse their room.
    for table in old.difference(_LOG):
        sql.execute(f"DROP TABLE {table}")
    for name in settings_under(sql, "projection:"):
        drop_setting(sql, f"projection:{name}")
    for table, aside in zip(_LOG, _SET_ASIDE, strict=True):
        sql.catalog.rename(table, aside)
    create_tables(database, sql)
    create_read_models(sql)
    size = sql.value(f"SELECT max(position) FROM {_EVENTS}") or 0
    load(sql, _events(sql, size), size, encode_hash(_root(sql, size)), progress)
    _copy_vectors(sql)
    drop_setting(sql, "purges")
    put_setting(sql, FORMAT_1_THROUGH, str(size))
    for table in _SET_ASIDE:
        sql.execute(f"DROP TABLE {table}")
    sql.catalog.note_dropped_content()


def _root(sql: Sql, size: int) -> bytes:
    """Each event's row has its leaf hash, and then the hash of each complete subtree that ends there."""
    query = f"SELECT hashes FROM {_EVENTS} WHERE position = ?"
    nodes = ((height, sql.value(query, [end]) or b"") for height, end in complete_subtrees(0, size))
    return combine([hashes[height * HASH_SIZE :][:HASH_SIZE] for height, hashes in nodes])


def _events(sql: Sql, size: int) -> Iterator[Sealed]:
    """Leaves behind the content that an unfinished purge has yet to delete, which finishes the purge."""
    purges = orjson.loads(setting(sql, "purges") or "[]")
    query = f"""SELECT e.position, scope, hashes, envelope, salt, body FROM {_EVENTS} e
        LEFT JOIN {_CONTENT} c ON c.position = e.position WHERE e.position > ? AND e.position <= ? ORDER BY 1"""
    after = 0
    while after < size:
        start, after = after, reading.batch_end(sql, after, size, content=_CONTENT)
        for position, scope, hashes, envelope, salt, body in sql.rows(query, [start, after]):
            purged = purges and any(position < forget and scope.startswith(top) for forget, top, _ in purges)
            yield Sealed(hashes[:HASH_SIZE], envelope, *((None, None) if purged else (salt, body)))


def _copy_vectors(sql: Sql) -> None:
    model = orjson.loads(setting(sql, "embedding") or "{}").get("model", "")
    query = f"SELECT position, vector FROM {_VECTORS} WHERE model = ? AND position > ? ORDER BY position LIMIT ?"
    after = 0
    while rows := sql.rows(query, [model, after, _VECTORS_AT_ONCE]):
        storage.add_vectors(sql, dict(rows))
        after = rows[-1][0]
