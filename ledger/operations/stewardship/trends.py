"""Statuses over time."""

from datetime import datetime
from typing import Annotated, get_args

from pydantic import Field

from ledger.domain.fields import ClaimStatus
from ledger.domain.times import stamp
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
    """Count the claims and procedures here and below by status, at evenly spaced times since the first of them."""

    needs = "steward"
    example = {"scope": "acme", "points": 12}

    points: Annotated[int, Field(strict=True, ge=2, le=200)] = Field(default=30, description="At how many times.")

    def read(self, call: Call) -> StatusSeries:
        first = stewardship_queries.first_position(call.sql, call.scope, ("candidate", "draft"))
        if first is None or first > call.position:
            return StatusSeries(position=call.position, points=[])
        ends = reading.envelopes_at(call.sql, {first, call.position})
        start, end = (datetime.fromisoformat(ends[position]["time"]) for position in (first, call.position))
        times = [stamp(start + (end - start) * step / (self.points - 1)) for step in range(self.points)]
        positions = reading.positions_at(call.sql, times, first, call.position)
        series = {
            status: stewardship_queries.counts_over_time(call.sql, call.scope, status, positions) for status in STATUSES
        }
        points = [
            StatusPoint(position=position, time=time, counts={status: series[status][step] for status in STATUSES})
            for step, (position, time) in enumerate(zip(positions, times, strict=True))
        ]
        return StatusSeries(position=call.position, points=points)
