"""Connections and transactions, whichever the database."""

import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from ledger.domain.errors import LedgerError, Unavailable
from ledger.log.forking import ForkGate
from ledger.log.sql import Sql

BUSY_SECONDS = 30
MAX_IDLE_READERS = 8


class Database(ABC):
    """One ledger's storage. Safe across threads: readers get a connection each, and writers take turns on one."""

    location: str
    """Fit to show: it holds no password."""
    guards: Sequence[str]
    """The statements that make the database itself refuse to change the log."""
    keeps_erased_bytes: bool
    """Whether deleted rows linger until `scrub`."""
    is_replica = False

    def __init__(self) -> None:
        self.closed = False
        self._idle: list[Sql] = []
        self._writer: Sql | None = None
        self._write_turn = threading.Lock()
        self._busy: set[Sql] = set()
        _OPEN.add(self)

    @abstractmethod
    def connect(self) -> Sql:
        """A new connection, outside any transaction."""

    @abstractmethod
    def guards_for(self, append_only: Sequence[str], erasable: Sequence[str]) -> list[str]:
        """The statements that make the database refuse to change these tables, whose key is `position`."""

    @abstractmethod
    def refusal(self, error: BaseException) -> Exception | None:
        """What to tell the caller of a driver's error, if storage is its cause."""

    @abstractmethod
    def holds_ledger(self) -> bool:
        """Whether a ledger was created here. It changes nothing, and refuses a place that holds something else."""

    @abstractmethod
    def creating(self) -> Any:
        """A context manager: the transaction in which a ledger is created, which one process has at a time."""

    @abstractmethod
    def size(self) -> int:
        """Bytes on disk."""

    @abstractmethod
    def scrub(self, patience: float) -> bool:
        """Clears out what deleted rows left behind. False if a reader was in the way for `patience` seconds."""

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        """A snapshot, which holds up no writer."""
        call = _GATE.enter(self)
        try:
            sql = self._begin(self._take_idle(), write=False)
            refusal = None
            try:
                try:
                    yield sql
                except LedgerError as error:
                    # A refusal says nothing against the connection, and a new one is dear.
                    refusal = error
                sql.commit()
            except BaseException as error:
                self._abandon(sql, error)
                raise
            self._release(sql)
        finally:
            _GATE.leave(call)
        if refusal:
            raise refusal

    @contextmanager
    def writing(self) -> Iterator[Sql]:
        """A transaction under the ledger's write lock. It is durable once the block ends."""
        call, turn = _GATE.enter(self), self._write_turn
        try:
            if not turn.acquire(timeout=BUSY_SECONDS):
                raise self.busy()
            try:
                idle, self._writer = self._writer, None
                sql = self._begin(idle, write=True)
                try:
                    yield sql
                    sql.commit()
                except BaseException as error:
                    self._abandon(sql, error)
                    raise
                self._writer = sql
                self._busy.discard(sql)
            finally:
                turn.release()
        finally:
            _GATE.leave(call)

    @contextmanager
    def working(self) -> Iterator[None]:
        """For brief work outside `reading` and `writing`: a fork waits for it, and its errors are translated."""
        call = _GATE.enter(self)
        try:
            with self.translating():
                yield
        finally:
            _GATE.leave(call)

    @contextmanager
    def holding(self, sql: Sql) -> Iterator[None]:
        """Closes a connection of the caller's own after the block. A child forked meanwhile leaves it alone."""
        self._busy.add(sql)
        try:
            with closing(sql):
                yield
        finally:
            self._busy.discard(sql)

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turns the driver's errors into the ledger's, for work outside `reading` and `writing`."""
        try:
            yield
        except Exception as error:
            self._translate(error)
            raise

    def busy(self) -> Unavailable:
        return Unavailable(f"{self.location} is busy: another writer has held it for {BUSY_SECONDS} seconds")

    def close(self) -> None:
        self.closed = True
        with self.working(), self._write_turn:
            self._close_idle()

    def _take_idle(self) -> Sql | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _begin(self, idle: Sql | None, *, write: bool) -> Sql:
        if self.closed:
            raise Unavailable(f"this handle on {self.location} is closed")
        if idle and idle.is_outdated():
            idle.close()
            idle = None
        if not (sql := idle):
            with self.translating():
                sql = self.connect()
        self._busy.add(sql)
        try:
            sql.begin(write=write)
        except BaseException as error:
            self._abandon(sql, error)
            raise
        return sql

    def _release(self, sql: Sql) -> None:
        if self.closed or len(self._idle) >= MAX_IDLE_READERS:
            sql.close()
        else:
            self._idle.append(sql)
        self._busy.discard(sql)

    def _abandon(self, sql: Sql, error: BaseException) -> None:
        sql.close()
        self._busy.discard(sql)
        self._translate(error)

    def _translate(self, error: BaseException) -> None:
        if refusal := self.refusal(error):
            raise refusal from None

    def _drain(self) -> list[Sql]:
        writer, self._writer = self._writer, None
        return [*iter(self._take_idle, None), *([writer] if writer else [])]

    def _close_idle(self) -> None:
        for sql in self._drain():
            sql.close()

    def _after_fork(self, *, mid_call: bool) -> None:
        for sql in (*self._busy, *self._drain()):
            sql.disown()
        self._busy, self._write_turn = set(), threading.Lock()


_OPEN: weakref.WeakSet[Database] = weakref.WeakSet()
_GATE: ForkGate[Database] = ForkGate()
_MID_CALL: set[Database] = set()


def _before_fork() -> None:
    """Neither driver's connections survive a fork, so both processes start again with none."""
    _MID_CALL.update(_GATE.shut())
    for database in set(_OPEN) - _MID_CALL:
        database._close_idle()


def _after_fork(*, in_child: bool) -> None:
    for database in list(_OPEN) if in_child else ():
        database._after_fork(mid_call=database in _MID_CALL)
    _MID_CALL.clear()
    _GATE.open(in_child=in_child)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(in_child=False),
        after_in_child=lambda: _after_fork(in_child=True),
    )
