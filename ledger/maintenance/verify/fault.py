"""What verification finds."""

from collections.abc import Iterator
from contextlib import contextmanager

from ledger.log.scratch import is_mishap


class Fault(Exception):
    """The first thing that is wrong, at a position of the log or in a read model."""

    def __init__(self, reason: str, *, position: int | None = None, read_model: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.position = position
        self.read_model = read_model

    def __str__(self) -> str:
        if self.read_model:
            return f"read model {self.read_model}: {self.reason}"
        return self.reason if self.position is None else f"position {self.position}: {self.reason}"


@contextmanager
def suspecting(first: int, last: int) -> Iterator[None]:
    """Turn any error into a Fault at these positions, since a forged event can make a fold fail in any way."""
    try:
        yield
    except Exception as error:
        if isinstance(error, Fault) or is_mishap(error):
            raise
        raise Fault(f"an event from here to {last} does not replay ({type(error).__name__})", position=first) from None
