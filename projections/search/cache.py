"""Keeps what was lately read from the index, within a budget of memory."""

import os
import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

_BUDGET_BYTES = 256 * 2**20
_BYTES_PER_ENTRY = 2_000
_lock = threading.Lock()


class Cache:
    """Holds one version under each key, and drops the least lately used keys first."""

    def __init__(self, budget: int = _BUDGET_BYTES) -> None:
        self._room = budget
        self._entries: OrderedDict[Hashable, tuple[Hashable, Any, int]] = OrderedDict()

    def get(self, key: Hashable, version: Hashable) -> Any:
        with _lock:
            entry = self._entries.get(key)
            if entry is None or entry[0] != version:
                return None
            self._entries.move_to_end(key)
            return entry[1]

    def put(self, *entries: tuple[Hashable, Hashable, Any, int]) -> None:
        """Takes (key, version, value, size). These are kept even if they alone pass the budget."""
        with _lock:
            for key, _, _, size in entries:
                if old := self._entries.pop(key, None):
                    self._room += old[2]
                self._room -= size + _BYTES_PER_ENTRY
            while self._room < 0 and self._entries:
                self._room += self._entries.popitem(last=False)[1][2]
            for key, version, value, size in entries:
                self._entries[key] = version, value, size + _BYTES_PER_ENTRY


def _renew_lock() -> None:
    """Holding it across a fork would stall the calls that the fork waits for."""
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
