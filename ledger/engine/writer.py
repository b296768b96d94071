"""Runs writes under the ledger's lock, many to a commit."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeGuard

from ledger.domain.errors import Conflict, LedgerError, Unavailable
from ledger.engine.awaiting import note_written, wait_for
from ledger.engine.batch import WriteBatch
from ledger.engine.call import Services, WriteCall
from ledger.engine.commit_queue import CommitQueue, Job, Outcome, Request
from ledger.engine.erasure.purging import PurgeInProgress, finish_purge, raise_if_purging
from ledger.engine.erasure.scrub import Scrubber
from ledger.engine.keyed import KeyedWrite
from ledger.engine.operation import ErasureResult, Operation
from ledger.engine.pacing import GAP_SECONDS, Pace, collector_paused
from ledger.log.sql import Sql

_LOOK_AHEAD_FROM = 4

folding = ContextVar("folding", default=False)
"""True inside a user's fold. That holds the write lock, so a write from there would wait for itself."""


def _is_erasure(outcome: Outcome) -> TypeGuard[ErasureResult]:
    # Not isinstance, which is slow on a pydantic class.
    return ErasureResult in type(outcome).__mro__


class Writer:
    def __init__(self, services: Services, scrubber: Scrubber, confirm: Callable[[Sql, int], None]) -> None:
        """`confirm` is given each transaction and the log's size, and may refuse to go on."""
        self._services = services
        self._scrubber = scrubber
        self._confirm = confirm
        self._unit = WriteBatch()
        self._pace = Pace()
        self.queue = CommitQueue()
        self.last_erasure: object = None
        """Changes with each erasure that it makes."""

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
            self.last_erasure = last = max(erasure.position for erasure in erasures)
            # They are durable and in effect by now, so a failure here must not make them look refused.
            with suppress(Unavailable):
                for purge in job.began:
                    finish_purge(self._services.database, purge, own=True)
                complete = self._scrubber.settle(last)
                for erasure in erasures:
                    erasure.complete = complete

    def _commit(self, jobs: list[Job]) -> None:
        unit = self._unit
        try:
            with self._services.database.writing() as sql, collector_paused():
                deadline = self._pace.begin()
                unit.begin(sql)
                self._confirm(sql, unit.head)
                for job in jobs:
                    job.restart()
                    self._decide(unit, job, deadline)
                unit.flush()
            self._pace.end()
        except BaseException as error:
            self._unit = WriteBatch()
            if not isinstance(error, Exception):
                raise
            for job in jobs:
                if isinstance(error, Unavailable) or len(jobs) == 1:
                    job.fail(error)
                else:
                    # Not storage's fault, so one job's: the others must not share it.
                    self._commit([job])

    def _decide(self, unit: WriteBatch, job: Job, deadline: float) -> None:
        earlier_purges = len(unit.purges)
        try:
            if job.together and unit.purges:
                for _, operation in job.requests:
                    self._raise_if_purging(unit, operation)
            if len(job.requests) >= _LOOK_AHEAD_FROM:
                self._look_ahead(unit, job.requests)
            self._decide_each(unit, job, deadline)
        except PurgeInProgress as obstacle:
            job.paused, job.awaits = True, obstacle.purge
        job.began = unit.purges[earlier_purges:]

    def _decide_each(self, unit: WriteBatch, job: Job, deadline: float) -> None:
        outcomes = job.outcomes
        for caller, operation in job.requests:
            if outcomes and time.monotonic() > deadline and not job.together:
                job.paused = True
                return
            before = unit.head
            try:
                call = WriteCall(self._services, caller, operation.scope, unit)
                operation.authorise(call)
                if unit.purges:
                    self._raise_if_purging(unit, operation)
                outcomes.append(operation.run(call))
            except LedgerError as error:
                if unit.head != before or isinstance(error, PurgeInProgress):
                    raise
                outcomes.append(error)
                if not job.keep_going:
                    return

    def _raise_if_purging(self, unit: WriteBatch, operation: Operation) -> None:
        raise_if_purging(unit.purges, self._services.pseudonyms.scope(operation.scope), below=operation.reads_subtree)

    def _look_ahead(self, unit: WriteBatch, requests: Sequence[Request]) -> None:
        pseudonyms = self._services.pseudonyms
        ids: dict[str, list[str]] = defaultdict(list)
        keys = []
        for caller, operation in requests:
            fields = operation.__dict__
            if id := fields.get("id"):
                ids[pseudonyms.scope(operation.scope)].append(id)
            if fields.get("idempotency_key") and isinstance(operation, KeyedWrite):
                keys.append(operation.key(pseudonyms, caller))
        unit.look_ahead({scope: wanted for scope, wanted in ids.items() if len(wanted) > 1}, keys)
