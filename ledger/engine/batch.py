"""The unit of work: one write transaction, which many operations may share."""

import time
from collections.abc import Hashable, Sequence
from typing import Any

from eventsourcing.application import LRUCache
from eventsourcing.persistence import EventStore

from ledger.domain.claim import Claim
from ledger.domain.events import DomainEvent, Event, graph, memories
from ledger.domain.events.erasures import ERASURES, ScopeForgotten
from ledger.domain.events.rights import ScopeNamed
from ledger.engine.erasure import purges
from ledger.log.erasure import erase
from ledger.log.mapper import EventMapper, OrjsonTranscoder
from ledger.log.recorder import Keyed, Recorder
from ledger.log.sql import Sql
from projections.erasures import Erasures
from projections.idempotency import keys_in_use
from projections.memories import ids_in_use
from projections.registry import BUILT_IN
from projections.runner import Runner

# These change no right, fence or claim, so they can wait to be written together. Any other event is folded at once.
_DEFERRABLE = {
    kind.type
    for kind in (
        memories.MemoryWritten,
        memories.MemoryStaged,
        memories.MessageAppended,
        memories.ReceiptIssued,
        graph.AboutOpened,
        graph.RequestRecorded,
        graph.DimensionDeclared,
        graph.RelationRecorded,
        graph.EvidenceRecorded,
        ScopeNamed,
    )
}
# Bounds their size, and how long they outlive a rebuild that mended the tables they came from.
_MEMO_SECONDS = 1
_CACHED_CLAIMS = 256


class WriteBatch:
    """Outlives its transaction, to keep what it learnt for as long as that holds. A failed transaction discards it."""

    def __init__(self, *, in_one_transaction: bool = False) -> None:
        self._in_one_transaction = in_one_transaction
        self.purges: list[purges.Purge] = []
        self.recorder = Recorder()
        self.events: EventStore[Any] = EventStore(EventMapper(OrjsonTranscoder()), self.recorder)
        # Claims hold no content, and envelopes never change, so a cached one only ever needs its newer events.
        self.claims: LRUCache[int, Claim] = LRUCache(_CACHED_CLAIMS)
        # Answers about rights, fences and names, which no deferrable event changes.
        self.memos: dict[Hashable, Any] = {}
        self._memos_expire = 0.0
        self._runner = Runner(BUILT_IN)
        self._touched: set[Hashable] = set()
        # (scope, id) pairs and key pseudonyms that are known to name nothing, so need no look-up.
        self._unused: set[Hashable] = set()

    def begin(self, sql: Sql) -> None:
        self._unused.clear()
        others = self.recorder.resume(sql)
        if others is None:
            # After a failover to a lagging replica, the events that they were folded from may be gone.
            self.claims = LRUCache(_CACHED_CLAIMS)
        if self.purges or others is None or ScopeForgotten.type in others:
            self.purges = purges.under_way(sql)
        now = time.monotonic()
        if others is None or not others <= _DEFERRABLE or ScopeNamed.type in others or now > self._memos_expire:
            self.memos.clear()
            self._memos_expire = now + _MEMO_SECONDS

    def look_ahead(self, ids: dict[str, list[str]], keys: list[str]) -> None:
        """Finds which of a batch's ids (by scope) and keys are new, in a few queries instead of one each."""
        sql = self.sql()
        for scope, wanted in ids.items():
            self._unused.update((scope, id) for id in set(wanted).difference(ids_in_use(sql, scope, wanted)))
        self._unused.update(set(keys).difference(keys_in_use(sql, keys)))

    @property
    def head(self) -> int:
        return self.recorder.frontier.size

    def sql(self) -> Sql:
        """The connection, with every earlier operation written and folded."""
        self.flush()
        return self.recorder.sql

    def sql_for(self, *subjects: Hashable) -> Sql:
        """As `sql`, for a look-up of these (scope, id) pairs or key pseudonyms alone. It seldom has to flush."""
        return self.recorder.sql if self._touched.isdisjoint(subjects) else self.sql()

    def is_unused(self, subject: Hashable) -> bool:
        return subject in self._unused and subject not in self._touched

    def append(self, decided: Sequence[DomainEvent], keyed: Keyed | None) -> list[Event]:
        self.events.put(decided, keyed=keyed)
        self.recorder.last_time = decided[-1].timestamp
        events = self.recorder.unflushed[-len(decided) :]
        deferrable = True
        for event in events:
            kind, content = event["type"], event["content"]
            if content and "id" in content:
                self._touched.add((event["scope"], content["id"]))
            if kind == ScopeNamed.type:
                self.memos["named", event["scope"]] = True
            deferrable = deferrable and kind in _DEFERRABLE
        if keyed:
            self._touched.add(keyed.key)
        if not deferrable:
            self.flush()
            self.memos.clear()
        return events

    def flush(self) -> None:
        if not self.recorder.unflushed:
            return
        with self.recorder.sql.gathering_inserts():
            self._fold(self.recorder.sql, self.recorder.flush())
        self._unused -= self._touched
        self._touched.clear()

    def _fold(self, sql: Sql, events: list[Event]) -> None:
        # An erasure is flushed at once, and is alone in its operation, so it can only come last.
        if events[-1]["type"] not in ERASURES:
            self._runner.fold(sql, events)
        elif self._needs_purge(events[-1]):
            self._runner.fold(sql, events[:-1])
            Runner([Erasures()]).fold(sql, events[-1:])
            self.purges.append(purges.Purge(events[-1]["position"], events[-1]["scope"]))
            purges.note(sql, self.purges[-1])
        else:
            erase(sql, events[-1])
            self._runner.fold(sql, events)

    def _needs_purge(self, erasure: Event) -> bool:
        deferrable = erasure["type"] == ScopeForgotten.type and not self._in_one_transaction
        return deferrable and purges.is_large(self.recorder.sql, erasure["scope"])
