"""The write pipeline: for each operation, check, decide, append and fold, all in one shared transaction."""

import time
from collections.abc import Hashable, Sequence
from typing import Any

from ledger.domain.claim import Claim
from ledger.domain.decision import Decision
from ledger.domain.errors import Unavailable
from ledger.domain.events import EVENT_TYPES, Event, graph, memories
from ledger.domain.events.erasures import ERASURES, ScopeForgotten
from ledger.domain.events.rights import RunNamed, ScopeNamed
from ledger.domain.roles import Caller
from ledger.domain.times import micros
from ledger.engine.call import MEMO_SECONDS, Call, Services
from ledger.engine.erasure import purges
from ledger.engine.erasure.content import fold_and_erase
from ledger.engine.erasure.purging import raise_if_purging
from ledger.engine.look_ahead import LookAhead
from ledger.engine.operation import Result, Write
from ledger.log.recorder import Keyed, Recorder
from ledger.log.schema import require_known_format, setting
from ledger.log.sql import Sql
from projections.registry import BUILT_IN, VERSIONS, require_known_read_models
from projections.runner import Runner

_NAMINGS = {ScopeNamed.type, RunNamed.type}
# These change no right, policy, fence or claim, so they can wait to be folded together. Others are folded at once.
_DEFERRABLE = _NAMINGS | {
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
    )
}
_START = f"""SELECT ({VERSIONS}), (SELECT max(position) FROM envelopes),
    (SELECT seal FROM envelopes ORDER BY position DESC LIMIT 1)"""

_CACHED_CLAIMS = 256
# A commit may pause before the end of a long batch, which wastes what was looked up for the rest.
_LOOK_AHEAD = 2_000


class WriteBatch:
    """Outlives its transaction, to keep what it has learnt. A failed transaction discards it."""

    def __init__(self, services: Services, *, may_purge: bool = True) -> None:
        """Unless it `may_purge`, even a large forget is carried out whole, in the transaction that logs it."""
        self.head = 0
        self.folded: list[Event] = []
        self.purges: list[purges.Purge] = []
        self._services = services
        self._may_purge = may_purge
        self.recorder = Recorder()
        self._runner = Runner(BUILT_IN)
        self._versions: int | None = None
        self._clock = 0
        # Claims hold no content, and envelopes never change, so a cached one only ever needs its newer events.
        self._claims: dict[int, Claim] = {}
        self._memos: dict[Hashable, Any] = {}
        self._memos_expire = 0.0
        self._ahead = LookAhead()
        # The (scope, id) pairs and key pseudonyms that unfolded events concern.
        self._touched: set[Hashable] = set()
        self._has_unfolded_sources = False

    def begin(self, sql: Sql) -> None:
        """Joins a transaction that holds the write lock."""
        ((versions, head, seal),) = sql.rows(_START)
        if versions != self._versions or not self.head:
            self._require_same_ledger(sql)
        others = self.recorder.resume(sql, (head, seal) if head else None)
        if others is None or not others <= EVENT_TYPES.keys():
            self._require_same_ledger(sql)
            # After a failover to a lagging replica, the events that they were folded from may be gone.
            self._claims.clear()
        if self.purges or others is None or ScopeForgotten.type in others:
            self.purges = purges.under_way(sql)
        if others is None or not others <= _DEFERRABLE - _NAMINGS or time.monotonic() > self._memos_expire:
            self._memos.clear()
            self._memos_expire = time.monotonic() + MEMO_SECONDS
        self._versions, self.head, self._clock = versions, head or 0, micros(self._services.clock())
        self._ahead.drop_all()

    def _require_same_ledger(self, sql: Sql) -> None:
        database = self._services.database
        require_known_format(database, sql)
        require_known_read_models(database, sql)
        # Restoring into an empty ledger replaces its secret, which would make all this handle's pseudonyms wrong.
        if setting(sql, "secret") != self._services.pseudonyms.secret.hex():
            raise Unavailable(f"{database.location} was restored from a backup since it was opened; reopen it")

    def call(self, caller: Caller, path: str) -> Call:
        """A call at the end of the log, at a time later than every event's."""
        call: Call | None = self._memos.get((caller, path))
        if call is None:
            call = self._memos[caller, path] = Call(self._services, caller, path, self.recorder.sql, 0, self._memos)
            call.ahead, call.claims = self._ahead, self._claims
        call.sql, call.head = self.recorder.sql, self.head
        call.now = max(self._clock, self.recorder.last_time + 1)
        return call

    def look_ahead(self, requests: Sequence[tuple[Caller, Write]]) -> int:
        """Fetches what the first requests will read. Returns how many requests it looked at."""
        self.flush()
        ids: list[tuple[str, str]] = []
        keys, looked_at = [], 0
        for caller, operation in requests:
            if len(ids) >= _LOOK_AHEAD or looked_at >= _LOOK_AHEAD:
                break
            looked_at, call = looked_at + 1, self.call(caller, operation.scope)
            ids += operation.subjects(call) or ()
            if key := operation.key(call):
                keys.append(key)
        self._ahead.fetch(self.recorder.sql, ids, keys)
        return looked_at

    def perform(self, caller: Caller, operation: Write) -> Result:
        """Runs one write. Nothing is appended until its last check has passed, so a refusal leaves nothing."""
        call = self.call(caller, operation.scope)
        operation.authorise(call)
        if self.purges:
            raise_if_purging(self.purges, call.scope, below=operation.reads_subtree)
        operation.check_fence(call)
        key = operation.key(call)
        if self.recorder.unflushed and self._reads_unfolded_events(call, operation, key):
            self.flush()
        if key and (first_result := operation.replay(call, key)):
            return first_result
        decision = operation.decide(call)
        self.append(decision, call.now, operation.keyed(key, decision) if key else None)
        call.head = self.head
        return operation.answer(call, decision)

    def _reads_unfolded_events(self, call: Call, operation: Write, key: str | None) -> bool:
        subjects = operation.subjects(call)
        if subjects is None or key in self._touched or not self._touched.isdisjoint(subjects):
            return True
        # A revision may make stale whatever descends from it.
        return self._has_unfolded_sources and not self._ahead.unused.issuperset(
            (call.scope, id) for id in operation.written_ids()
        )

    def append(self, decision: Decision, time: int, keyed: Keyed | None = None) -> None:
        events = decision.events
        if len(events) == decision.names:
            decision.position, decision.events = self.head, []
            return
        self.recorder.append(events, time, keyed)
        self.head, deferrable = decision.position, decision.deferrable
        for event in events:
            kind, content = event["type"], event["content"]
            if kind not in _DEFERRABLE:
                deferrable = False
            elif kind in _NAMINGS:
                self._memos[("named", event["scope"], *([event["run"]] if kind == RunNamed.type else ()))] = True
            if content and "id" in content:
                self._touch((event["scope"], content["id"]))
            if "sources" in event["facts"]:
                self._has_unfolded_sources = True
                self._ahead.note_sources(event)
        if keyed:
            self._touch(keyed.key)
        if decision.relations:
            self._touched.update(decision.relations)
        if not deferrable:
            self.flush()
            self._memos.clear()
            self._ahead.drop_all_but_unused()
        for aggregate in decision.aggregates:
            if isinstance(aggregate, Claim):
                self._claims[aggregate.id] = aggregate
                if len(self._claims) > _CACHED_CLAIMS:
                    del self._claims[next(iter(self._claims))]

    def _touch(self, subject: Hashable) -> None:
        self._touched.add(subject)
        self._ahead.drop(subject)

    def flush(self) -> None:
        """Stores and folds the events so far."""
        if not self.recorder.unflushed:
            return
        sql = self.recorder.sql
        with sql.gathering_inserts():
            events = self.recorder.flush()
            self.folded += events
            if any(event["type"] in ERASURES for event in events):
                self.purges += fold_and_erase(sql, self._runner, events, may_purge=self._may_purge)
            else:
                self._runner.fold(sql, events)
        self._touched.clear()
        self._has_unfolded_sources = False
