"""Stores the search index: after a recall that found much to index, during a very large load, and on closing."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ledger.domain.errors import Unavailable
from ledger.domain.events import Event
from ledger.domain.events.erasures import ERASURES
from ledger.domain.events.memories import MemoryWritten
from ledger.engine.call import Services
from ledger.engine.erasure import purges
from ledger.log import reading
from ledger.log.database import Database
from projections.search import storage
from projections.search.sources import Recent

if TYPE_CHECKING:
    from projections.search.indexing import Unstored

# About a quarter of a second's indexing: 30,000 short memories, or 100 of the longest.
_MOST_UNINDEXED_CHARACTERS, _CHARACTERS_PER_MEMORY = 10_000_000, 230
_LARGE_COMMIT, _RECENT_BYTES = 32, 64 * 2**20
_WRITTEN = MemoryWritten.type
_MOST_COUNTED_SCOPES = 10_000
_SEGMENTS_PER_COMMIT, _TEXTS_PER_SNAPSHOT = 16, 8_192


def store_segments(database: Database, segments: list["Unstored"], head: int | None, *, wait: bool) -> None:
    """Store what it can. Storing only saves work later, so a busy, full or read-only database is no error.

    `head` is the position at which the segments were made, if no large forget was then under way in their scopes.
    """
    from projections.search.indexing import store

    with suppress(Unavailable):
        for start in range(0, 0 if database.is_replica else len(segments), _SEGMENTS_PER_COMMIT):
            with database.writing(wait=wait) as sql:
                maybe_erased = reading.head(sql) != head
                for segment in segments[start : start + _SEGMENTS_PER_COMMIT]:
                    store(sql, segment, maybe_erased=maybe_erased)


def index_scope(
    database: Database, scope: str, after: int = 0, recent: Recent | None = None, *, wait: bool = True
) -> None:
    """Store segments for a scope's visible texts after a position, a bounded batch at a time."""
    from projections.search import indexing

    with database.reading() as sql:
        visible, missing = indexing.unindexed(sql, scope, after)
        head, forgetting = purges.head_and_under_way(sql)
    for start in range(0, len(missing), _TEXTS_PER_SNAPSHOT):
        with database.reading() as sql:
            segments = indexing.storable(sql, scope, visible, missing[start : start + _TEXTS_PER_SNAPSHOT], recent)
        store_segments(database, segments, None if forgetting else head, wait=wait)


def after_commit(services: Services, events: Sequence[Event]) -> None:
    """Keep a large commit's texts at hand for indexing, and index a scope once this process has written much to it.

    So no recall is left with all of a load.
    """
    database, caches = services.database, services.database.caches
    written = [event for event in events if event["type"] == _WRITTEN and event["content"]]
    texts: list[str] = [event["content"]["text"] for event in written]
    if len(written) < len(events) and any(event["type"] in ERASURES for event in events):
        caches.pop("recent", None)
    elif len(written) >= _LARGE_COMMIT:
        recent = caches.get("recent") or caches.setdefault("recent", Recent())
        recent.add(written, texts)
        if recent.size > _RECENT_BYTES:
            index_recent(services)
    if not written:
        return
    # Every text counts as one of the commit's mean length, which spares measuring each.
    mean = sum(map(len, texts)) // len(texts) + _CHARACTERS_PER_MEMORY
    owed: dict[str, int] = caches.setdefault("unindexed", {})
    due = set()
    for event in written:
        scope = event["scope"]
        owed[scope] = size = owed.get(scope, 0) + mean
        if size >= _MOST_UNINDEXED_CHARACTERS:
            due.add(scope)
    for scope in sorted(due):
        owed.pop(scope, None)
        indexed: dict[str, int] = caches.setdefault("indexed through", {})
        with suppress(Unavailable):
            index_scope(database, scope, indexed.get(scope, 0), caches.get("recent"))
            indexed[scope] = written[-1]["position"]
    if len(owed) > _MOST_COUNTED_SCOPES:
        caches["unindexed"] = dict(Counter(owed).most_common(_MOST_COUNTED_SCOPES // 2))


def index_recent(services: Services) -> None:
    """Index the texts at hand and let them go. It costs a third of what a recall would pay to read them back."""
    if recent := services.database.caches.pop("recent", None):
        with suppress(Unavailable):
            for scope, positions in recent.by_scope().items():
                if len(positions) >= storage.FEWEST_STORED:
                    index_scope(services.database, scope, positions[0] - 1, recent, wait=False)
