"""`Ledger`, the blocking handle."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, Self

from ledger.api.handle import Handle, open_engine, parse_and_perform
from ledger.api.methods import Methods
from ledger.api.turn import Turn
from ledger.domain.errors import LedgerError
from ledger.domain.fields import LayerName
from ledger.domain.roles import Caller
from ledger.engine.callers import acting_as, in_run
from ledger.engine.operation import Result
from ledger.operations.catalogue import parse_request
from ledger.operations.views import MemoryView

# Larger commits write fewer pages for each request. Requests from an iterator also have to fit in memory.
REQUESTS_PER_COMMIT = 5_000
_DRAWN_AT_ONCE = 1_000
MAX_PAGE = 1_000


class Ledger(Handle, Methods):
    """A ledger of memories, with one method for each operation. One handle is safe across threads."""

    @classmethod
    def open(
        cls,
        db: str | os.PathLike[str] | None = None,
        *,
        create: bool = True,
        auto_sweep: bool = True,
        clock: Callable[[], datetime] | None = None,
        new_id: Callable[[], str] | None = None,
    ) -> Self:
        """Opens a SQLite path or PostgreSQL URL as `owner`: by default `MEMORY_LEDGER_DB`, else `memory-ledger.db`.

        With `auto_sweep` false, only a call to `sweep` erases what the policy keeps no longer.

        >>> with Ledger.open("memory.db") as ledger:
        ...     ledger.remember("acme/alice", text="Alice is vegetarian")
        """
        return cls(open_engine(db, create=create, auto_sweep=auto_sweep, clock=clock, new_id=new_id), Caller())

    @classmethod
    def connect(cls, url: str, *, token: str) -> Self:
        """The same API, over HTTP. The token decides the account.

        >>> ledger = Ledger.connect("http://127.0.0.1:8765", token=token)
        """
        from ledger.api.remote import TOKEN_HOLDER, Remote

        return cls(Remote(url, token), TOKEN_HOLDER)

    def as_account(self, name: str) -> Self:
        """A handle on the same ledger that acts as another account. Closing either closes both.

        >>> ledger.as_account("support-bot").recall("acme/alice", query="diet")
        """
        return type(self)(self.backend, acting_as(self.caller, name))

    def run(self, label: str) -> Self:
        """A handle on the same ledger that labels its writes and recalls with a run, unless a call names its own.

        >>> ledger.run("chat-7").remember("acme/alice", text="Alice asked about trains")
        """
        return type(self)(self.backend, in_run(self.caller, label))

    def close(self) -> None:
        self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def apply(self, requests: Iterable[Any], *, keep_going: bool = False) -> list[Result | LedgerError]:
        """Runs operations given as the pipe takes them, many to a commit. Each succeeds or fails alone.

        Returns a result or an error for each, in order, and ends at the first error unless `keep_going`.

        >>> ledger.apply([{"op": "remember", "scope": "depot", "text": text} for text in texts])
        """
        outcomes: list[Result | LedgerError] = []
        parse = partial(parse_request, self.caller)
        remaining, most = iter(requests), REQUESTS_PER_COMMIT if isinstance(requests, list) else _DRAWN_AT_ONCE
        while chunk := list(islice(remaining, most)):
            outcomes += parse_and_perform(self.backend, parse, chunk, keep_going=keep_going)
            if not keep_going and isinstance(outcomes[-1], LedgerError):
                break
        return outcomes

    def records(self, scope: str, layer: LayerName | None = None, limit: int | None = None) -> Iterator[MemoryView]:
        """Iterates over what the scope can see, as `record_page` lists it, up to `limit` in all.

        >>> [memory.text for memory in ledger.records("acme/alice")]
        """
        cursor, left = None, limit
        while left != 0:
            page = self.record_page(scope, layer=layer, limit=min(left or MAX_PAGE, MAX_PAGE), cursor=cursor)
            yield from page.items
            cursor, left = page.next_cursor, left and left - len(page.items)
            if cursor is None:
                return

    @contextmanager
    def turn(self, scope: str, *, run: str | None = None) -> Iterator[Turn]:
        """Stages what the block writes; publishes it if the block succeeds, and discards it if not.

        The writes are one run: `run`, or else the handle's, or else a new one that `turn.run` names.

        >>> with ledger.turn("acme/alice") as turn:
        ...     turn.remember(text="Alice asked about trains")
        """
        turn = Turn(self if run is None else self.run(run), scope)
        try:
            yield turn
            turn.publish()
        except BaseException:
            turn.discard()
            raise
