"""Connections and transactions, on either database."""

import os
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from ledger.domain.errors import LedgerError, Unavailable
from ledger.log.forking import ForkGate
from ledger.log.pool import SERVER_POOLS, Borrower, Loan, Pool
from ledger.log.sql import Sql

BUSY_SECONDS = 30
_RECONNECT_SECONDS = 0.05


class Database(ABC):
    """One ledger's storage. Safe across threads: each call borrows a connection, and writers take turns."""

    location: str
    """The path or URL to show to people. It holds no password."""
    file: Path | None = None
    """The ledger's file, if it is stored in one."""
    scrubs_in_place = False
    """Whether scrubbing the erasable tables is cheap enough to follow every erasure."""
    is_replica = False

    def __init__(self, pool: Pool, login: Hashable = None) -> None:
        self.closed = False
        self.commits = 0
        """How many write transactions this handle has committed."""
        self.caches: dict[str, Any] = {}
        """For what is cached by position. After a change of `Sql.server` this is another dictionary."""
        self._pool, self._handle = pool, object()
        self._reader, self._writer = (Borrower(self._handle, login, writes) for writes in (False, True))
        self._write_turn = threading.Lock()
        weakref.finalize(self, pool.close_idle, self._handle).atexit = False
        _OPEN.add(self)

    @abstractmethod
    def connect(self) -> Sql:
        """Opens a connection that no pool counts. Callers use `reading`, `writing` or `connection`."""

    @abstractmethod
    def guards_for(self, append_only: Sequence[str], erasable: Sequence[str]) -> list[str]:
        """The statements that make the database refuse to change these tables, each keyed by one integer."""

    @abstractmethod
    def refusal(self, error: BaseException) -> Exception | None:
        """The ledger's error for a driver's error, if storage is the cause."""

    @abstractmethod
    def holds_ledger(self) -> bool:
        """Whether a ledger was created here. Changes nothing, and refuses a place that holds something else."""

    @abstractmethod
    def creating(self) -> AbstractContextManager[Sql]:
        """The transaction in which a ledger is created. One process has it at a time."""

    def removing_if_unfinished(self) -> AbstractContextManager[None]:
        """If the block fails and leaves a new file without a ledger, closes this handle and deletes the file."""
        return nullcontext()

    @abstractmethod
    def size(self) -> int:
        """Bytes on disk."""

    @abstractmethod
    def scrub(self, tables: Sequence[str], patience: float) -> bool:
        """Clears the files of what `Sql.erase` removed, and of what was deleted from `tables`, which it rewrites.

        False if a reader was in the way for `patience` seconds.
        """

    @abstractmethod
    def bytes_to_scrub(self, tables: Sequence[str]) -> int:
        """At most how much that scrub would rewrite."""

    def remains(self) -> list[str]:
        """Describes the database's own copies of erased data that no scrub can reach."""
        return []

    def gather_statistics(self, tables: Sequence[str]) -> None:  # noqa: B027
        """Lets the database plan its first queries on new tables well. Takes no lock that a writer needs."""

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        """A snapshot, which holds up no writer."""
        call, loan, clean, refusal = _GATE.enter(self), Loan(self._reader), False, None
        try:
            sql = self._borrow(loan, BUSY_SECONDS)
            self._begin(sql, write=False)
            try:
                yield sql
            except LedgerError as error:
                # The connection is sound after a refusal, and opening another is slow.
                refusal = error
            sql.commit()
            clean = True
        except Exception as error:
            self._translate(error)
            raise
        finally:
            self._give_back(loan, call, clean)
        if refusal:
            raise refusal

    @contextmanager
    def writing(self, *, wait: bool = True) -> Iterator[Sql]:
        """A transaction under the ledger's write lock. It is durable once the block ends.

        Without `wait`, it is `Unavailable` at once if another writer has the lock.
        """
        call, loan, clean, turn = _GATE.enter(self), Loan(self._writer), False, None
        try:
            turn = self._take_write_turn(BUSY_SECONDS if wait else 0)
            sql = self._borrow(loan, BUSY_SECONDS if wait else 0)
            if wait:
                self._begin(sql, write=True)
            elif not sql.try_to_begin_writing():
                clean = True
                raise self.busy()
            yield sql
            sql.commit()
            self.commits, clean = self.commits + 1, True
        except Exception as error:
            self._translate(error)
            raise
        finally:
            try:
                self._give_back(loan, call, clean)
            finally:
                if turn:
                    turn.release()

    @contextmanager
    def connection(self) -> Iterator[Sql]:
        """A connection outside any transaction. The block must leave it so."""
        call, loan, clean = _GATE.enter(self), Loan(self._reader), False
        try:
            yield self._borrow(loan, BUSY_SECONDS)
            clean = True
        except Exception as error:
            self._translate(error)
            raise
        finally:
            self._give_back(loan, call, clean)

    @contextmanager
    def working(self) -> Iterator[None]:
        """For brief work on the ledger's files: a fork waits until the block ends."""
        call = _GATE.enter(self)
        try:
            yield
        finally:
            _GATE.leave(call)

    def busy(self) -> Unavailable:
        return Unavailable(f"{self.location} is busy: another writer has held it for {BUSY_SECONDS} seconds")

    def close(self) -> None:
        self.closed = True
        with self.working(), self._write_turn:
            self._pool.close_idle(self._handle)

    def _take_write_turn(self, patience: float) -> threading.Lock:
        if not (turn := self._write_turn).acquire(timeout=patience):
            raise self.busy()
        return turn

    def _borrow(self, loan: Loan, patience: float) -> Sql:
        if self.closed:
            raise Unavailable(f"this handle on {self.location} is closed")
        if not self._pool.borrow(loan, patience):
            raise Unavailable(
                f"{self.location} is busy: all {self._pool.limit} connections stayed in use for {patience} seconds"
            )
        if loan.sql and loan.sql.is_outdated():
            loan.sql.close()
            loan.sql = None
        return loan.sql or self._connect_when_there_is_room(loan, patience)

    def _connect_when_there_is_room(self, loan: Loan, patience: float) -> Sql:
        deadline = time.monotonic() + patience
        while not loan.sql:
            try:
                loan.sql = self.connect()
            except Exception as error:
                if not self._is_server_full(error) or time.monotonic() > deadline:
                    raise
                time.sleep(_RECONNECT_SECONDS)
                self._pool.take_idle(loan)
        return loan.sql

    def _is_server_full(self, error: Exception) -> bool:
        return False

    def _begin(self, sql: Sql, *, write: bool) -> None:
        sql.begin(write=write)

    def _give_back(self, loan: Loan, call: object, clean: bool) -> None:
        """Closing a connection is what rolls back a failed transaction."""
        try:
            self._pool.give_back(loan, keep=clean and not self.closed)
        finally:
            _GATE.leave(call)

    def _translate(self, error: BaseException) -> None:
        if refusal := self.refusal(error):
            raise refusal from None

    def _after_fork(self, *, mid_call: bool) -> None:
        self._pool.disown_all()
        self._write_turn = threading.Lock()


_OPEN: weakref.WeakSet[Database] = weakref.WeakSet()
_GATE: ForkGate[Database] = ForkGate()
_MID_CALL: set[Database] = set()


def _before_fork() -> None:
    """Neither driver's connections survive a fork, so both processes start again with none."""
    _MID_CALL.update(_GATE.shut())
    for database in set(_OPEN) - _MID_CALL:
        database._pool.close_idle(database._handle)


def _after_fork(*, in_child: bool) -> None:
    if in_child:
        for pool in SERVER_POOLS:
            pool.disown_all()
        for database in list(_OPEN):
            database._after_fork(mid_call=database in _MID_CALL)
    _MID_CALL.clear()
    _GATE.open(in_child=in_child)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(in_child=False),
        after_in_child=lambda: _after_fork(in_child=True),
    )
