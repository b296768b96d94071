"""The callback through which long work reports its progress."""

from collections.abc import Callable

# Called with how much is done, and how much there is in all.
Progress = Callable[[int, int], None]


def silent(done: int, total: int) -> None:
    pass
