"""Following the log. A subscription reads through the `log` operation, so each batch rechecks rights."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Self

from ledger.api.handle import Handle
from ledger.domain.errors import Invalid, Unavailable
from ledger.domain.events.erasures import ERASURES
from ledger.domain.events.rights import RoleGranted, RoleRevoked, TokenRevoked
from ledger.engine.engine import Engine
from ledger.log import finding, reading
from ledger.log.watch import FEED_LEASE_SECONDS
from ledger.maintenance import consumers
from ledger.maintenance.feed import Outage, watch_of
from ledger.operations.audit.events import EventPage, EventView, Log

_BATCH = 500
# A batch that a slow consumer has held for longer is read again, since its token may have expired.
_FRESH_SECONDS = 1.0
_WITHDRAWALS = finding.Selection(types=[*ERASURES, RoleGranted.type, RoleRevoked.type, TokenRevoked.type])
_SAVE_SECONDS = 1.0
_REMOTE_POLL_SECONDS = 0.25


class Subscription:
    """The events of a subtree, in order and with no gaps. Iterate over it, or `poll` it, from one thread.

    An event counts as handled once the next is asked for, or the `with` block ends without an error.
    """

    position: int
    """Everything up to here has been handled."""

    def __init__(
        self,
        handle: Handle,
        scope: str,
        *,
        after: int | None = None,
        consumer: str | None = None,
        types: Sequence[str] | None = None,
        actor: str | None = None,
        follow: bool = True,
    ) -> None:
        self._handle = handle
        self._engine = handle.backend if isinstance(handle.backend, Engine) else None
        self._query = Log.parse({"scope": scope, "after": after, "types": types, "actor": actor})
        self._consumer = consumer
        self._saved: int | None = None
        self._follow = follow
        self._started = False
        self._resumes = after is None
        self._handed = self._read_through = self.position = self._query.after
        self._saved_at = self._read_at = time.monotonic()
        # Until the lease ends, fetched events are handed over without looking for erasures again.
        self._lease_ends, self._commits_at_lease = 0.0, 0
        self._intact_through = self._taken = 0
        self._unread: deque[EventView] = deque()
        self._ended = False
        self._outage = Outage()
        self._closed = threading.Event()
        self._wake: Callable[[], object] = lambda: None

    @property
    def ended(self) -> bool:
        """Whether nothing more will come: the feed or its ledger was closed, or `follow` is false and it caught up."""
        if self._closed.is_set() or (self._engine and self._engine.database.closed):
            return True
        return self._ended and not self._unread

    def __iter__(self) -> Iterator[EventView]:
        try:
            while events := self._wait(1, None):
                yield events[0]
        finally:
            with suppress(Unavailable):
                self._save()

    def __next__(self) -> EventView:
        if events := self._wait(1, None):
            return events[0]
        raise StopIteration

    def poll(self, timeout: float | None = None) -> list[EventView]:
        """Return the next batch, which is empty if `timeout` seconds pass first, or the subscription has `ended`."""
        return self._wait(_BATCH, timeout)

    def close(self) -> None:
        """Save a consumer's position, and end any wait. Any thread may call it."""
        self._closed.set()
        with suppress(RuntimeError):  # The event loop that last waited has closed.
            self._wake()
        self._save()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        if kind is None:
            self.position = self._handed
        self.close()

    def take(self, most: int | None = None, *, just_read: bool = False) -> list[EventView]:
        """Return up to `most` of the fetched events, unless an erasure may have reached them. No I/O."""
        self.position = self._handed
        # What this same call has read is handed over, or a stream of erasures would starve the feed.
        leased = just_read or (time.monotonic() < self._lease_ends and self._commits() == self._commits_at_lease)
        if self.ended or not leased:
            return []
        events = [self._unread.popleft() for _ in range(min(most or _BATCH, len(self._unread)))]
        if events:
            self._handed = events[-1].position if self._unread else self._read_through
            self._taken += len(events)
        return events

    def read(self, most: int | None = None) -> bool:
        """Save the position if that is due, and fetch what follows it. Return False if there is nothing yet."""
        try:
            if not self._started:
                self._start()
            began, commits = time.monotonic(), self._commits()
            if self._unread and self._is_batch_intact():
                self._lease_ends, self._commits_at_lease = began + FEED_LEASE_SECONDS, commits
                return True
            # After a batch was dropped half used, fetch only a little more than was used.
            page = self._page(min(max(most or _BATCH, 2 * self._taken), _BATCH) if self._unread else _BATCH)
            self._read_at, self._intact_through, self._taken = time.monotonic(), page.position, 0
            # Over HTTP a read alone outlasts the lease, so there the lease runs from the reply.
            self._lease_ends = (began if self._engine else self._read_at) + FEED_LEASE_SECONDS
            self._commits_at_lease = commits
            self._unread = deque(page.items)
            self._read_through = page.items[-1].position if page.next_cursor else page.position
            self._ended = not (self._follow or page.next_cursor)
            if not page.items:
                self._handed = self.position = self._read_through
            if self._read_at > self._saved_at + _SAVE_SECONDS:
                self._save()
        except Unavailable:
            if not (self.ended or (self._started and self._follow and self._outage.is_brief())):
                raise
            self._closed.wait(_REMOTE_POLL_SECONDS)
            return False
        self._started = True
        self._outage.end()
        return bool(page.items)

    def waking(self, wake: Callable[[], object]) -> AbstractContextManager[None]:
        """Within the block, call `wake` when there may be more to read."""
        self._wake = wake
        if self.ended:
            wake()
        return watch_of(self._engine).waking(wake, self.position) if self._engine else nullcontext()

    def pause(self, deadline: float | None) -> float:
        """Return how long to wait for `wake` before reading anyway."""
        longest = _SAVE_SECONDS if self._engine else _REMOTE_POLL_SECONDS
        return longest if deadline is None else min(longest, deadline - time.monotonic())

    def _wait(self, most: int, timeout: float | None) -> list[EventView]:
        deadline = None if timeout is None else time.monotonic() + timeout
        just_read = False
        while not (events := self.take(most, just_read=just_read)):
            if self.ended:
                self._save()
                break
            if not (just_read := self.read(most)):
                if (seconds := self.pause(deadline)) <= 0:
                    break
                woken = threading.Event()
                with self.waking(woken.set):
                    woken.wait(seconds)
        return events

    def _commits(self) -> int:
        return self._engine.database.commits if self._engine else 0

    def _is_batch_intact(self) -> bool:
        """Return whether the fetched events are recent, and no erasure or change of rights has followed them."""
        if not self._engine or time.monotonic() > self._read_at + _FRESH_SECONDS:
            return False
        with self._engine.database.reading() as sql:
            head = reading.head(sql)
            if head > self._intact_through and finding.find(sql, _WITHDRAWALS, self._intact_through, head, 1):
                return False
        self._intact_through = head
        return True

    def _start(self) -> None:
        if self._consumer is not None:
            saved = consumers.saved_position(self._handle.engine.database, self._consumer)
            if self._resumes:
                self._handed = self.position = saved
            self._saved = saved

    def _page(self, limit: int) -> EventPage:
        query = self._query.model_copy(update={"after": self.position, "min_position": self.position, "limit": limit})
        try:
            page = self._handle.perform(query)
        except Invalid as error:
            raise Invalid(error.message, "after" if error.path == "min_position" else error.path) from None
        assert isinstance(page, EventPage)
        return page

    def _save(self) -> None:
        position = self.position
        if self._consumer is None or not self._started or position == self._saved:
            return
        if not (database := self._handle.engine.database).closed:
            consumers.save_position(database, self._consumer, position)
            self._saved, self._saved_at = position, time.monotonic()
