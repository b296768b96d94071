"""A bounded set of connections, which calls borrow in the order of their arrival."""

import threading
from collections import deque
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ledger.domain.errors import Invalid
from ledger.log.sql import Sql

MAX_CONNECTIONS = 16
MAX_IDLE = 8
"""How many idle connections one handle keeps."""


class Borrower(NamedTuple):
    """One handle's readers, or its writer."""

    handle: object
    login: Hashable
    """Handles with equal logins can use each other's connections."""
    writes: bool


class Loan:
    """The right to one connection. `sql` is None until the borrower has one."""

    __slots__ = ("borrower", "sql", "thread")

    def __init__(self, borrower: Borrower) -> None:
        self.borrower, self.thread = borrower, threading.get_ident()
        self.sql: Sql | None = None


class Pool:
    """Keeps at most `limit` connections, lent or idle. The borrower opens a connection if none is idle."""

    def __init__(self, limit: int = MAX_CONNECTIONS) -> None:
        self.limit = limit
        self._reset()

    def _reset(self) -> None:
        # Reentrant, since the garbage collector can end an abandoned generator's read at any point.
        self._guard = threading.RLock()
        self._lent: set[Loan] = set()
        self._idle: list[tuple[Borrower, Sql]] = []
        self._waiting: deque[tuple[Loan, threading.Event]] = deque()

    def borrow(self, loan: Loan, patience: float) -> bool:
        """Waits for the loan's turn, for at most `patience` seconds. Call `give_back` whatever the outcome."""
        with self._guard:
            # A call inside another call may exceed the limit, or the outer calls could all wait for each other.
            if len(self._lent) < self.limit or any(each.thread == loan.thread for each in self._lent):
                self._lend(loan)
                return True
            turn = threading.Event()
            # A handle has one writer, which serves all of its threads' writes, so the writer goes first.
            (self._waiting.appendleft if loan.borrower.writes else self._waiting.append)((loan, turn))
        return turn.wait(patience)

    def give_back(self, loan: Loan, *, keep: bool) -> None:
        """Ends a loan, and closes its connection unless `keep`."""
        sql, handle = loan.sql, loan.borrower.handle
        if sql and not keep:
            sql.close()
        with self._guard:
            if loan not in self._lent:
                self._waiting = deque(each for each in self._waiting if each[0] is not loan)
                return
            self._lent.remove(loan)
            if sql and keep:
                self._idle.append((loan.borrower, sql))
            while self._waiting and len(self._lent) < self.limit:
                waiter, turn = self._waiting.popleft()
                self._lend(waiter)
                turn.set()
            if len(self._idle) > MAX_IDLE and len(own := self._idle_of(handle)) > MAX_IDLE:
                self._idle.pop(own[0])[1].close()
            self._close_excess()

    def take_idle(self, loan: Loan) -> None:
        """Gives the loan any idle connection that it can use, or else closes one to make room on the server."""
        with self._guard:
            loan.sql = self._pop(loan.borrower, any_handle=True)
            if not loan.sql and self._idle:
                self._idle.pop(0)[1].close()

    def close_idle(self, handle: object) -> None:
        with self._guard:
            for index in reversed(self._idle_of(handle)):
                self._idle.pop(index)[1].close()

    def disown_all(self) -> None:
        """In a forked child: leaves every connection to the parent."""
        for sql in (*(loan.sql for loan in self._lent), *(sql for _, sql in self._idle)):
            if sql:
                sql.disown()
        self._reset()

    def _lend(self, loan: Loan) -> None:
        self._lent.add(loan)
        # Below the limit each handle keeps its own connections, whose caches and plans are for its ledger.
        loan.sql = self._pop(loan.borrower, any_handle=len(self._lent) + len(self._idle) > self.limit)
        self._close_excess()

    def _pop(self, wanted: Borrower, *, any_handle: bool) -> Sql | None:
        """Takes the idle connection that suits best: the one last used in the same way, by the same handle."""
        if self._idle and self._idle[-1][0] is wanted:
            return self._idle.pop()[1]
        usable = [
            (last.handle is wanted.handle, last is wanted, index)
            for index, (last, _) in enumerate(self._idle)
            if last.handle is wanted.handle or (any_handle and last.login == wanted.login)
        ]
        return self._idle.pop(max(usable)[-1])[1] if usable else None

    def _idle_of(self, handle: object) -> list[int]:
        return [index for index, (last, _) in enumerate(self._idle) if last.handle is handle]

    def _close_excess(self) -> None:
        while self._idle and len(self._lent) + len(self._idle) > self.limit:
            self._idle.pop(0)[1].close()


class ServerPools:
    """One pool for each database server, shared by all the handles of this process."""

    def __init__(self) -> None:
        self._limit = MAX_CONNECTIONS
        self._pools: dict[Hashable, Pool] = {}

    def of(self, server: Hashable) -> Pool:
        return self._pools.setdefault(server, Pool(self._limit))

    def set_limit(self, limit: int) -> None:
        self._limit = limit
        for pool in self:
            pool.limit = limit

    def __iter__(self) -> Iterator[Pool]:
        return iter(list(self._pools.values()))


SERVER_POOLS = ServerPools()


def limit_connections(limit: int) -> None:
    """Sets how many connections this process opens to each PostgreSQL server, for all its ledgers together.

    limit_connections(40)
    """
    if limit < 1:
        raise Invalid("should be at least 1", "max_connections")
    SERVER_POOLS.set_limit(limit)
