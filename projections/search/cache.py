"""Keeps what was recently read from the index, within a budget of memory."""

import os
import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

_BUDGET_BYTES = 256 * 2**20
_BYTES_PER_ENTRY = 2_000
_lock = threading.Lock()


class Cache:
    """Drops the least recently used keys first."""

    def __init__(self, budget: int = _BUDGET_BYTES) -> None:
        self._room = budget
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()

    def get(self, key: Hashable) -> Any:
        """Return the value under a key, or None. Only `put` counts as a use."""
        entry = self._entries.get(key)
        return entry and entry[0]

    def put(self, *entries: tuple[Hashable, Any, int]) -> None:
        """Store (key, value, size) triples, which are kept even if they alone pass the budget."""
        with _lock:
            for key, _, size in entries:
                if old := self._entries.pop(key, None):
                    self._room += old[1]
                self._room -= size + _BYTES_PER_ENTRY
            while self._room < 0 and self._entries:
                self._room += self._entries.popitem(last=False)[1][1]
            for key, value, size in entries:
                self._entries[key] = value, size + _BYTES_PER_ENTRY


def _renew_lock() -> None:
    """Give a forked child its own lock, since a thread of the parent may have held the old one."""
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
