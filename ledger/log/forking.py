"""Making `fork` wait for the calls that other threads are in, since no database connection survives one."""

import threading
import time
from typing import Generic, TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 5.0


class ForkGate(Generic[T]):
    """Tracks the calls under way, and the subject of each. `enter` takes no lock unless a fork is waiting."""

    def __init__(self) -> None:
        self._calls: dict[object, tuple[int, T]] = {}
        self._shut = threading.Lock()
        self._forker: int | None = None

    def enter(self, subject: T) -> object:
        """Registers a call, and returns the token to pass to `leave`."""
        call, thread = object(), threading.get_ident()
        while True:
            # Register first and check second, so that this thread sees the fork or the fork sees this call.
            self._calls[call] = thread, subject
            if self._forker in (None, thread) or self._threads().count(thread) > 1:
                return call
            del self._calls[call]
            with self._shut:
                pass

    def leave(self, call: object) -> None:
        self._calls.pop(call, None)

    def shut(self) -> set[T]:
        """Blocks new calls and waits for other threads' calls to end. Returns the subjects still in use."""
        self._shut.acquire()
        self._forker, deadline = threading.get_ident(), time.monotonic() + PATIENCE_SECONDS
        while True:
            calls = list(self._calls.copy().values())
            if all(thread == self._forker for thread, _ in calls) or time.monotonic() > deadline:
                return {subject for _, subject in calls}
            time.sleep(0.001)

    def open(self, *, in_child: bool) -> None:
        if in_child:
            self._calls, self._shut, self._forker = {}, threading.Lock(), None
        elif self._forker == threading.get_ident():
            self._forker = None
            self._shut.release()

    def _threads(self) -> list[int]:
        return [thread for thread, _ in self._calls.copy().values()]
