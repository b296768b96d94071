"""Reads scopes' cards into a corpus. What is cached is used only if the snapshot's checksums still match it."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from ledger.domain.scopes import subtree
from ledger.log import reading
from ledger.log.sql import Sql
from projections.memories import IS_VISIBLE, memories_at
from projections.search.cache import Cache
from projections.search.cards import REVIEWED, VISIBLE, Run, card_of
from projections.search.corpus import Corpus
from projections.search.postings import Postings, Shelf

_EVENTS_PER_READ = 500


def scopes_under(sql: Sql, scope: str) -> list[str]:
    """The scopes of a subtree that have anything indexed."""
    return sql.column("SELECT DISTINCT scope FROM search_runs WHERE scope >= ? AND scope < ?", subtree(scope))


def corpus_of(sql: Sql, cache: Cache, scopes: list[str]) -> Corpus:
    checksums = sql.rows(
        "SELECT scope, sealed, sum(checksum) FROM search_runs WHERE scope IN [?] "
        "GROUP BY scope, sealed ORDER BY scope, sealed",
        [scopes],
    )
    # Siblings that hold nothing of their own share their parent's corpus.
    key, version = ("corpus", *dict.fromkeys(row[0] for row in checksums)), tuple(checksums)
    corpus: Corpus | None = cache.get(key, version)
    if corpus is None:
        versions = {(scope, sealed): checksum for scope, sealed, checksum in checksums}
        parts = {shelf: cache.get(shelf, checksum) for shelf, checksum in versions.items()}
        for shelf, run in _read(sql, [shelf for shelf, part in parts.items() if part is None]).items():
            parts[shelf] = part = Postings(run, shelf, versions[shelf])
            _show_reviewed(sql, part)
        # Sealed before loose is the order of streams, which settles ties between neighbours.
        corpus = Corpus([parts[shelf] for shelf in sorted(parts, key=lambda shelf: (shelf[0], -shelf[1]))])
    # It may be the last to hold an old version of what it inherits, so that counts as its own too.
    inherited = sum(part.size for part in corpus.parts if part.shelf and part.shelf[0] != key[-1])
    # Its parts come after it, so that none is dropped before it.
    cache.put(
        (key, version, corpus, corpus.size + inherited),
        *((part.shelf, part.checksum, part, part.size) for part in corpus.parts),
    )
    return corpus


def corpus_as_of(sql: Sql, scopes: list[str], position: int) -> Corpus:
    """Cards that have changed since the position are made again from the log."""
    written: dict[int, int] = dict(
        sql.rows(
            f"SELECT stream, written FROM {memories_at(position)} m WHERE scope IN [?] AND {IS_VISIBLE} UNION ALL "
            "SELECT stream, since FROM nodes WHERE scope IN [?] AND sort = 'evidence' AND since <= ? AND until > ?",
            [scopes, scopes, position, position],
        )
    )
    runs = _read(sql, [(scope, sealed) for scope in scopes for sealed in (0, 1)]).values()
    cards = {stream: card for run in runs for stream, card in run.cards() if written.get(stream) == card.position}
    changed = [position for stream, position in written.items() if stream not in cards]
    for start in range(0, len(changed), _EVENTS_PER_READ):
        events = reading.events_at(sql, changed[start : start + _EVENTS_PER_READ]).values()
        cards.update((event["stream"], card_of(event)) for event in events if event["content"])
    part = Postings(Run.of(cards[stream] for stream in sorted(cards)))
    part.heads["flags"][part.heads["flags"] & REVIEWED != 0] |= VISIBLE
    return Corpus([part])


def _read(sql: Sql, shelves: Sequence[Shelf]) -> dict[Shelf, Run]:
    if not shelves:
        return {}
    found = sql.rows(
        "SELECT scope, sealed, heads, terms FROM search_runs WHERE scope IN [?] "
        "AND (sealed = 0 OR scope IN [?]) ORDER BY scope, sealed, first",
        [list({scope for scope, _ in shelves}), [scope for scope, sealed in shelves if sealed]],
    )
    wanted = set(shelves)
    grouped: Iterable[tuple[Shelf, Iterable[tuple[bytes, ...]]]] = groupby(found, itemgetter(0, 1))
    return {shelf: Run.of(map(itemgetter(2, 3), runs)) for shelf, runs in grouped if shelf in wanted}


def _show_reviewed(sql: Sql, part: Postings) -> None:
    flags, streams = part.heads["flags"], part.heads["stream"]
    if reviewed := streams[flags & REVIEWED != 0].tolist():
        visible = sql.column(f"SELECT stream FROM memories WHERE stream IN [?] AND {IS_VISIBLE}", [reviewed])
        flags[np.isin(streams, visible)] |= VISIBLE
