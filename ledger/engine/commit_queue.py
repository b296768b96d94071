"""Group commit: a thread that finds no commit under way commits every job that is waiting."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ledger.domain.errors import Unavailable
from ledger.domain.events import Event
from ledger.domain.roles import Caller
from ledger.engine.erasure.purges import Purge
from ledger.engine.operation import Operation, Result

Request = tuple[Caller, Operation]
Outcome = Result | Exception


@dataclass(slots=True)
class Job:
    requests: Sequence[Request]
    keep_going: bool
    together: bool
    outcomes: list[Outcome] = field(default_factory=list)
    done: bool = False
    submitted: float = field(default_factory=time.monotonic)
    began: list[Purge] = field(default_factory=list)
    """The purges that the job's forgets began, and that its thread must finish."""
    paused: bool = False
    """Whether the remaining requests need a later commit: to let others write, or because they wait for a purge."""
    awaits: Purge | None = None
    committed: Sequence[Event] = ()
    """On one job of each commit, all the commit's events."""

    def restart(self) -> None:
        self.outcomes, self.began, self.paused, self.awaits = [], [], False, None

    def fail(self, error: Exception) -> None:
        self.restart()
        self.outcomes = [error] * (len(self.requests) if self.keep_going else 1)


class CommitQueue:
    def __init__(self) -> None:
        self.waiting: list[Job] = []
        self._turn = threading.Condition(threading.Lock())
        self._committing = False

    def submit(self, job: Job, commit: Callable[[list[Job]], None]) -> None:
        """Returns once the job has its outcomes."""
        with self._turn:
            self.waiting.append(job)
            while self._committing and not job.done:
                self._turn.wait()
            if job.done:
                return
            self._committing = True
            jobs, self.waiting = self.waiting, []
        try:
            commit(jobs)
        except BaseException:
            for each in jobs:
                each.fail(Unavailable("the commit was interrupted, so the write may or may not be in the ledger"))
            raise
        finally:
            with self._turn:
                for each in jobs:
                    each.done = True
                self._committing = False
                self._turn.notify_all()
