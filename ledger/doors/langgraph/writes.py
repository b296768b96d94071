"""Sending a store's writes to the ledger, so that as many as possible share a commit."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from ledger.api.handle import Backend
from ledger.domain.errors import LedgerError
from ledger.engine.awaiting import in_thread
from ledger.engine.commit_queue import Request
from ledger.engine.engine import Engine
from ledger.engine.operation import MAX_BATCH, Result


class _Group(NamedTuple):
    requests: list[Request]
    sending: asyncio.Future[asyncio.Task[list[Result | LedgerError]]]


class Writes:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._groups: dict[asyncio.AbstractEventLoop, _Group] = {}

    def send(self, requests: Sequence[Request]) -> None:
        """Run one batch's writes in order, and raise the first refusal."""
        if not requests:
            return
        # A larger batch takes several commits, so that it does not hold other writers up.
        together = {"together": True} if isinstance(self._backend, Engine) and len(requests) <= MAX_BATCH else {}
        *_, last = self._backend.perform_many(requests, keep_going=False, **together)
        if isinstance(last, LedgerError):
            raise last

    async def send_one(self, request: Request) -> None:
        """Run a write along with those that other tasks are waiting for. Each succeeds or fails alone.

        With a thread for each write, only as many could share a commit as the event loop has threads.
        """
        loop = asyncio.get_running_loop()
        if loop not in self._groups:
            self._groups[loop] = _Group([], loop.create_future())
            # Tasks that are ready to run join the group first.
            loop.call_soon(self._send_group, loop)
        group = self._groups[loop]
        place = len(group.requests)
        group.requests.append(request)
        # One waiter's cancellation must not reach the others.
        sending = await asyncio.shield(group.sending)
        if isinstance(outcome := (await asyncio.shield(sending))[place], LedgerError):
            raise outcome

    def _send_group(self, loop: asyncio.AbstractEventLoop) -> None:
        group = self._groups.pop(loop)
        each = in_thread(lambda: list(self._backend.perform_many(group.requests, keep_going=True)))
        group.sending.set_result(loop.create_task(each))
