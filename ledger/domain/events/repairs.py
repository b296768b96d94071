"""Events that take writes back, and that withhold what was built on a fallen source."""

from typing import Literal

from ledger.domain.events.base import DomainEvent
from ledger.domain.events.claims import Review
from ledger.domain.events.memories import StateFacts

StreamSort = Literal["memory", "relation", "evidence", "message"]


class MemoryWithheld(DomainEvent):
    """A source of the memory fell, so the memory is stale."""

    type = "memory.withheld"


class MemoryReleased(DomainEvent):
    """Every source of the memory stands again, so the memory is no longer stale."""

    type = "memory.released"


class RevertMade(Review):
    """A steward took back the writes that these facts select. The events that carry that out follow."""

    type = "revert.made"
    account: str | None = None
    runs: list[str] | None = None
    after: int
    through: int


class RevertUndone(Review):
    """The revert that began this stream counts no more. The events that carry that out follow."""

    type = "revert.undone"


class _Reassessment(DomainEvent):
    revert: int
    sort: StreamSort
    state: StateFacts


class WritesVoided(_Reassessment):
    """A revert made this stream's events at `positions` void. `state` is what its other events leave."""

    type = "writes.voided"
    positions: list[int]


class WritesRestored(_Reassessment):
    """The `revert` was undone, so what it made void on this stream counts again, and leaves this `state`."""

    type = "writes.restored"
