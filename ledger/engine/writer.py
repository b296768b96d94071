"""Runs writes under the ledger's lock, many to a commit."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeGuard, cast

from ledger.domain.errors import Conflict, LedgerError, Unavailable
from ledger.domain.events import Event
from ledger.domain.roles import Caller
from ledger.engine.awaiting import note_written, wait_for
from ledger.engine.batch import WriteBatch
from ledger.engine.call import Services
from ledger.engine.commit_queue import CommitQueue, Job, Outcome, Request
from ledger.engine.erasure.purging import PurgeInProgress, finish_purge, raise_if_purging
from ledger.engine.erasure.scrub import Scrubber
from ledger.engine.operation import ErasureResult, Write
from ledger.engine.pacing import GAP_SECONDS, Pace, collector_paused

AfterCommit = Callable[[Services, Sequence[Event]], None]
"""Is given the events of each commit, once the write lock is free."""

_LOOK_AHEAD_FROM = 4

folding = ContextVar("folding", default=False)
"""True inside a user's fold. That holds the write lock, so a write from there would wait for itself."""


def _is_erasure(outcome: Outcome) -> TypeGuard[ErasureResult]:
    # Not isinstance, which is slow on a pydantic class.
    return ErasureResult in type(outcome).__mro__


class Writer:
    def __init__(self, services: Services, scrubber: Scrubber, after_commit: AfterCommit) -> None:
        self._after_commit = after_commit
        self._services = services
        self._scrubber = scrubber
        self._batch = WriteBatch(services)
        self._pace = Pace()
        self.queue = CommitQueue()
        self.on_lock_wait: Callable[[float], None] = lambda seconds: None
        """Told how long each job waited for the write lock."""

    def write(self, requests: Sequence[Request], *, keep_going: bool, together: bool = False) -> list[Outcome]:
        """A long batch takes several commits, so that others get a turn, unless it must be stored `together`."""
        if folding.get():
            raise Conflict("a fold cannot write to a ledger; even a recall does, unless it is given receipt=False")
        outcomes: list[Outcome] = []
        while len(outcomes) < len(requests):
            job = Job(requests[len(outcomes) :], keep_going, together)
            self.queue.submit(job, self._commit)
            if job.outcomes:
                note_written()
            if job.committed:
                self._after_commit(self._services, job.committed)
            self._complete_erasures(job)
            outcomes += job.outcomes
            if not job.paused:
                break
            try:
                time.sleep(GAP_SECONDS)
                if job.awaits:
                    wait_for(self._services.database, job.awaits)
            except Unavailable as error:
                return outcomes + [error] * (len(requests) - len(outcomes) if keep_going else 1)
        return outcomes

    def _complete_erasures(self, job: Job) -> None:
        if erasures := [outcome for outcome in job.outcomes if _is_erasure(outcome)]:
            last = max(erasure.position for erasure in erasures)
            # Deletes can be frequent, so where a scrub rewrites files they share a later one.
            at_once = any(
                op.op != "delete_record" and _is_erasure(outcome)
                for (_, op), outcome in zip(job.requests, job.outcomes, strict=False)
            )
            # The erasures are durable and in effect by now, so a failure here must not make them look refused.
            with suppress(Unavailable):
                for purge in job.began:
                    finish_purge(self._services.database, purge, own=True)
                complete, remains = self._scrubber.settle(last, at_once=at_once), self._scrubber.remains()
                for erasure in erasures:
                    erasure.complete, erasure.remains = complete, list(remains)

    def _commit(self, jobs: list[Job]) -> None:
        batch = self._batch
        try:
            with self._services.database.writing() as sql, collector_paused():
                deadline = self._pace.begin()
                batch.begin(sql)
                for job in jobs:
                    self.on_lock_wait(time.monotonic() - job.submitted)
                    job.restart()
                    self._run(batch, job, deadline)
                batch.flush()
            self._pace.end()
            batch.recorder.after_commit(self._services.database)
            jobs[-1].committed, batch.folded = batch.folded, []
        except BaseException as error:
            self._batch = WriteBatch(self._services)
            if not isinstance(error, Exception):
                raise
            for job in jobs:
                if isinstance(error, Unavailable) or len(jobs) == 1:
                    job.fail(error)
                else:
                    # Retry each job alone, so that only the faulty one fails.
                    self._commit([job])

    def _run(self, batch: WriteBatch, job: Job, deadline: float) -> None:
        requests = cast("Sequence[tuple[Caller, Write]]", job.requests)
        earlier_purges, outcomes, looked_through = len(batch.purges), job.outcomes, 0
        try:
            for _, operation in requests if job.together and batch.purges else ():
                scope = self._services.pseudonyms.scope(operation.scope)
                raise_if_purging(batch.purges, scope, below=operation.reads_subtree)
            for number, (caller, operation) in enumerate(requests):
                if time.monotonic() > deadline and outcomes and not job.together:
                    job.paused = True
                    break
                if number == looked_through and len(requests) - number >= _LOOK_AHEAD_FROM:
                    looked_through += batch.look_ahead(requests[number:])
                before = batch.head
                try:
                    outcomes.append(batch.perform(caller, operation))
                except LedgerError as error:
                    if batch.head != before or isinstance(error, PurgeInProgress):
                        raise
                    outcomes.append(error)
                    if not job.keep_going:
                        break
        except PurgeInProgress as obstacle:
            job.paused, job.awaits = True, obstacle.purge
        job.began = batch.purges[earlier_purges:]
