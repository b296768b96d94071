"""One open ledger. It runs reads on a snapshot, and hands writes to its writer."""

import os
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from typing import Any, TypeVar, cast

from ledger.domain.errors import Invalid, LedgerError, Unavailable
from ledger.domain.roles import Caller
from ledger.engine import telemetry
from ledger.engine.awaiting import wait_for
from ledger.engine.call import MEMO_SECONDS, Call, Services
from ledger.engine.commit_queue import Outcome, Request
from ledger.engine.erasure import purges
from ledger.engine.erasure.purging import PurgeInProgress, raise_if_purging
from ledger.engine.erasure.scrub import Scrubber
from ledger.engine.operation import Operation, Read, Result, Stepwise, Write
from ledger.engine.writer import AfterCommit, Writer
from ledger.log import reading
from ledger.log.pseudonyms import Pseudonyms
from ledger.log.schema import locate, open_log, setting
from ledger.log.sql import Sql
from projections.registry import create_read_models

T = TypeVar("T")

_REPLICA_WAIT_SECONDS = 10


def time_ordered_id() -> str:
    """Ids that sort by age list in a natural order, and are cheap to index."""
    return f"{time.time_ns() // 1000:014x}{os.urandom(7).hex()}"


class Engine:
    """Safe across threads. `clock` and `new_id` can be injected, to make a run repeatable."""

    def __init__(
        self,
        db: str | os.PathLike[str] | None = None,
        *,
        create: bool = True,
        clock: Callable[[], datetime] | None = None,
        new_id: Callable[[], str] | None = None,
        after_commit: AfterCommit = lambda services, events: None,
    ) -> None:
        self._after_commit = after_commit
        self.before_close: list[Callable[[], None]] = []
        self.database = locate(db)
        try:
            secret = open_log(self.database, create=create, create_read_models=create_read_models)
        except BaseException:
            self.database.close()
            raise
        self.pseudonyms = Pseudonyms(secret)
        self._unconfirmed_secret: str | None = secret.hex()
        clock = clock or partial(datetime.now, UTC)
        self.services = Services(self.database, self.pseudonyms, clock, new_id or time_ordered_id, {})
        self.scrubber = Scrubber(self.database)
        if create:
            self.scrubber.watch()
        self._read_memos: tuple[Hashable, float, dict[Hashable, Any]] = None, 0, {}
        self.closing = threading.Event()
        self._reset()
        _ENGINES.add(self)

    def _reset(self) -> None:
        self.writer = Writer(self.services, self.scrubber, self._after_commit)

    def close(self) -> None:
        self.closing.set()
        if not self.database.closed:
            with closing(self.database):
                for finish in self.before_close:
                    finish()
                self.scrubber.close()

    def perform(self, caller: Caller, operation: Operation) -> Result:
        return telemetry.traced(operation, self._perform, caller)

    def _perform(self, caller: Caller, operation: Operation) -> Result:
        if not operation.writes:
            return self._read(caller, operation)
        if operation.stepwise:
            return self._in_steps(caller, cast(Stepwise, operation))
        (outcome,) = self.writer.write([(caller, operation)], keep_going=False)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def perform_many(
        self, requests: Sequence[Request], *, keep_going: bool, together: bool = False
    ) -> Iterator[Result | LedgerError]:
        """Yields outcomes in order, as they become durable. Consecutive writes share commits; each fails alone."""
        return telemetry.traced_each(requests, self._perform_many(requests, keep_going, together))

    def _perform_many(
        self, requests: Sequence[Request], keep_going: bool, together: bool
    ) -> Iterator[Result | LedgerError]:
        write = partial(self.writer.write, keep_going=keep_going, together=together)
        for writes, run in groupby(requests, lambda request: request[1].writes and not request[1].stepwise):
            for outcome in write(list(run)) if writes else map(self._attempt, run):
                if isinstance(outcome, Exception) and not isinstance(outcome, LedgerError):
                    raise outcome
                yield outcome
                if not keep_going and isinstance(outcome, LedgerError):
                    return

    def _attempt(self, request: Request) -> Outcome:
        try:
            return self._perform(*request)
        except LedgerError as error:
            return error

    def _read(self, caller: Caller, operation: Operation) -> Result:
        if isinstance(operation, Read) and operation.min_position:
            self._await_position(operation.min_position)
        result, receipt = self._on_snapshot(caller, operation, partial(_answer, operation))
        if receipt:
            result.position = self._perform(caller, receipt).position
        return result

    def _in_steps(self, caller: Caller, operation: Stepwise) -> Result:
        head, steps = self._on_snapshot(caller, operation, lambda call: (call.head, operation.plan(call)))
        outcomes = self.writer.write([(caller, step) for step in steps], keep_going=False)
        if outcomes and isinstance(outcomes[-1], Exception):
            raise outcomes[-1]
        return operation.total(head, outcomes)

    def _on_snapshot(self, caller: Caller, operation: Operation, work: Callable[[Call], T]) -> T:
        while True:
            try:
                with self.database.reading() as sql:
                    head, under_way = purges.head_and_under_way(sql)
                    memos = self._memos_at((sql.server, head, *under_way))
                    call = Call(self.services, caller, operation.scope, sql, head, memos)
                    self._confirm_secret(sql, head)
                    operation.authorise(call)
                    raise_if_purging(under_way, call.scope, below=operation.reads_subtree)
                    return work(call)
            except PurgeInProgress as obstacle:
                wait_for(self.database, obstacle.purge)

    def _memos_at(self, state: Hashable) -> dict[Hashable, Any]:
        """Reads share their memos for as long as nothing is logged."""
        known, expiry, memos = self._read_memos
        if known != state or time.monotonic() > expiry:
            memos = {}
            self._read_memos = state, time.monotonic() + MEMO_SECONDS, memos
        return memos

    def _confirm_secret(self, sql: Sql, head: int) -> None:
        """Restoring into an empty ledger replaces its secret, which would make all this handle's pseudonyms wrong."""
        # Read once, since another thread may confirm it meanwhile.
        if head and (secret := self._unconfirmed_secret):
            if setting(sql, "secret") != secret:
                raise Unavailable(f"{self.database.location} was restored from a backup since it was opened; reopen it")
            self._unconfirmed_secret = None

    def _await_position(self, position: int) -> None:
        deadline = time.monotonic() + _REPLICA_WAIT_SECONDS
        while True:
            with self.database.reading() as sql:
                head = reading.head(sql)
            if head >= position:
                return
            if not self.database.is_replica:
                raise Invalid(f"{position} is beyond the log, which ends at {head}", "min_position")
            if time.monotonic() > deadline:
                raise Unavailable(f"this replica has reached position {head}, not yet {position}", "min_position")
            time.sleep(0.002)


def _answer(operation: Operation, call: Call) -> tuple[Result, Write | None]:
    result = operation.read(call)
    return result, operation.follow_up(call, result)


_ENGINES: weakref.WeakSet[Engine] = weakref.WeakSet()


def _after_fork() -> None:
    """The threads that held these locks, or waited on them, do not exist in a child process."""
    for engine in list(_ENGINES):
        engine._reset()
        engine.scrubber.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
