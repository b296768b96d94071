"""Statuses over time."""

from itertools import chain
from math import ceil
from typing import Annotated, Literal, get_args

from pydantic import Field

from ledger.domain.fields import ANY_CASE, ClaimStatus
from ledger.domain.times import stamp_of
from ledger.engine.call import Call
from ledger.engine.operation import HistoricalRead, Model, Result
from ledger.log import reading
from projections.status_queries import StatusHistory

STATUSES = (*get_args(ClaimStatus), "draft", "approved")


class StatusPoint(Model):
    position: int
    time: str
    counts: dict[str, int] = Field(
        description="By status. `rejected` holds both claims and procedures. A procedure that has expired is left out."
    )


class StatusSeries(Result):
    points: list[StatusPoint] = Field(description="Oldest first. Empty if there was no claim or procedure yet.")


class StatusCounts(HistoricalRead):
    """Count the claims and procedures here and below by status, at evenly spaced moments since the first of them."""

    needs = "steward"
    example = {"scope": "acme", "points": 12}

    points: Annotated[int, Field(strict=True, ge=2, le=200)] = Field(
        default=30, description="At how many moments, at most."
    )
    spacing: Annotated[Literal["time", "activity"], ANY_CASE] = Field(
        default="time",
        description="`activity` puts as many changes of status between each two points, in place of time.",
    )

    def _moments(self, call: Call, first: int, changes: list[int]) -> tuple[list[int], list[int]]:
        """Choose the positions to count at, and give their times in microseconds."""
        marks = (
            [first, *_ends_of_parts(sorted(changes), self.points - 1)[:-1]] if self.spacing == "activity" else [first]
        )
        time_at = reading.times_at(call.sql, {*marks, call.position})
        start, end = time_at[first], time_at[call.position]
        if self.spacing == "activity":
            times = [*dict.fromkeys(time_at[mark] for mark in marks), end]
        else:
            times = [start + (end - start) * step // (self.points - 1) for step in range(self.points)]
        return reading.positions_at(call.sql, times, first, call.position), times

    def read(self, call: Call) -> StatusSeries:
        histories = {status: StatusHistory(call.sql, call.scope, status, call.position) for status in STATUSES}
        beginnings = histories["candidate"].entered[:1] + histories["draft"].entered[:1]
        if not beginnings:
            return StatusSeries(position=call.position, points=[])
        changes = list(chain.from_iterable(history.entered for history in histories.values()))
        positions, times = self._moments(call, min(beginnings), changes)
        # The last point is the present, so that it agrees with the inbox about what has expired since the last event.
        points = [
            StatusPoint(
                position=position,
                time=stamp_of(time),
                counts={status: history.count_at(position, now) for status, history in histories.items()},
            )
            for position, time, now in zip(positions, times, [*times[:-1], call.now], strict=True)
        ]
        return StatusSeries(position=call.position, points=points)


def _ends_of_parts(items: list[int], parts: int) -> list[int]:
    """Split a list into up to `parts` parts of nearly equal length, and return the last item of each."""
    parts = min(parts, len(items))
    return [items[ceil(len(items) * part / parts) - 1] for part in range(1, parts + 1)]
