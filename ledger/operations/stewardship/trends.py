"""Statuses over time."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from ledger.domain.fields import ANY_CASE, ClaimStatus
from ledger.domain.times import stamp_of
from ledger.engine.call import Call
from ledger.engine.operation import HistoricalRead, Model, Result
from ledger.log import reading
from projections import stewardship_queries

STATUSES = (*get_args(ClaimStatus), "draft", "approved")


class StatusPoint(Model):
    position: int
    time: str
    counts: dict[str, int] = Field(description="By status. `rejected` holds both claims and procedures.")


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

    def _moments(self, call: Call, first: int) -> tuple[list[int], list[int]]:
        """Choose the positions to count at, and give their times in microseconds."""
        if self.spacing == "activity":
            changes = stewardship_queries.status_changes(call.sql, call.scope, STATUSES, call.position, self.points - 1)
            ends = (reading.operation_around(call.sql, position)[1] for position in (first, *changes[:-1]))
            positions = [*dict.fromkeys(ends), call.position]
            times = reading.times_at(call.sql, positions)
            return positions, [times[position] for position in positions]
        times = reading.times_at(call.sql, {first, call.position})
        start, span = times[first], times[call.position] - times[first]
        evenly = [start + span * step // (self.points - 1) for step in range(self.points)]
        return reading.positions_at(call.sql, evenly, first, call.position), evenly

    def read(self, call: Call) -> StatusSeries:
        first = stewardship_queries.first_position(call.sql, call.scope, ("candidate", "draft"))
        if first is None or first > call.position:
            return StatusSeries(position=call.position, points=[])
        positions, times = self._moments(call, first)
        series = {
            status: stewardship_queries.counts_over_time(call.sql, call.scope, status, positions) for status in STATUSES
        }
        points = [
            StatusPoint(
                position=position, time=stamp_of(time), counts={status: series[status][step] for status in STATUSES}
            )
            for step, (position, time) in enumerate(zip(positions, times, strict=True))
        ]
        return StatusSeries(position=call.position, points=points)
