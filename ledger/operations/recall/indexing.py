"""When the search index is stored: after a recall that found much unindexed, and during a very large load."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from ledger.domain.errors import Unavailable
from ledger.domain.events import Event
from ledger.domain.events.memories import MemoryWritten
from ledger.engine.call import Services
from ledger.log.database import Database

if TYPE_CHECKING:
    from projections.search.indexing import Unstored

# A recall indexes about this many short memories in a tenth of a second.
_MOST_UNINDEXED = 20_000
_CHARACTERS_PER_MEMORY = 400
_MOST_COUNTED_SCOPES = 10_000
_SEGMENTS_PER_COMMIT, _TEXTS_PER_SNAPSHOT = 16, 8_192


def store_segments(database: Database, segments: list["Unstored"], *, wait: bool) -> None:
    """Store what it can. Storing only saves work later, so a busy, full or read-only database is no error."""
    from projections.search.indexing import store

    with suppress(Unavailable):
        for start in range(0, 0 if database.is_replica else len(segments), _SEGMENTS_PER_COMMIT):
            with database.writing() as sql:
                for segment in segments[start : start + _SEGMENTS_PER_COMMIT]:
                    store(sql, segment)


def index_scope(database: Database, scope: str, after: int = 0) -> None:
    """Store segments for a scope's visible texts after a position, a bounded batch at a time."""
    from projections.search import indexing

    with database.reading() as sql:
        visible, missing = indexing.unindexed(sql, scope, after)
    for start in range(0, len(missing), _TEXTS_PER_SNAPSHOT):
        with database.reading() as sql:
            segments = indexing.storable(sql, scope, visible, missing[start : start + _TEXTS_PER_SNAPSHOT])
        store_segments(database, segments, wait=True)


def after_commit(services: Services, events: Iterable[Event]) -> None:
    """Index a scope once this process has written much to it, so that no recall is left with all of a load."""
    owed: Counter[str] = services.shared.setdefault("unindexed", Counter())
    indexed: dict[str, int] = services.shared.setdefault("indexed through", {})
    due = {}
    for event in events:
        if event["type"] == MemoryWritten.type and (content := event["content"]):
            scope = event["scope"]
            owed[scope] = size = owed[scope] + 1 + len(content["text"]) // _CHARACTERS_PER_MEMORY
            if size >= _MOST_UNINDEXED:
                due[scope] = event["position"]
    for scope, position in due.items():
        del owed[scope]
        with suppress(Unavailable):
            index_scope(services.database, scope, indexed.get(scope, 0))
        indexed[scope] = position
    if len(owed) > _MOST_COUNTED_SCOPES:
        services.shared["unindexed"] = Counter(dict(owed.copy().most_common(_MOST_COUNTED_SCOPES // 2)))
