"""Geometry for stacked area charts, on a square of 100 by 100 that the page stretches to fit."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from operator import add
from typing import NamedTuple

from ledger.doors.console.rendering import when
from ledger.operations.stewardship.trends import StatusPoint


class Band(NamedTuple):
    status: str
    latest: int
    area: str
    edge: str


class Chart(NamedTuple):
    bands: list[Band]
    """From the bottom up. A status that never occurs has none."""
    top: int
    dates: list[str]
    points: Sequence[StatusPoint]


def _round_top(highest: int) -> int:
    """Round up to a number that reads well on an axis, and whose half is whole."""
    power: int = 10 ** (len(str(highest)) - 1)
    tops = (power * tenths // 10 for tenths in (10, 12, 16, 20, 30, 40, 50, 60, 80, 100))
    return next(top for top in tops if top >= highest and top % 2 == 0)


def _dates(points: Sequence[StatusPoint]) -> list[str]:
    times = [points[index].time for index in (0, len(points) // 2, -1)]
    span = datetime.fromisoformat(times[-1]) - datetime.fromisoformat(times[0])
    if span < timedelta(minutes=5):
        return [time[11 : 23 if span < timedelta(seconds=10) else 19] for time in times]
    return [when(time, "%b %H:%M" if span < timedelta(days=3) else "%b %Y") for time in times]


def _stroke(edge: list[str], counts: list[int]) -> str:
    """Draw a band's top edge, with gaps where the band is empty and the line would be taken for the band below."""
    return "".join(f"M{edge[step]}L{edge[step + 1]}" for step in range(len(edge) - 1) if any(counts[step : step + 2]))


def stacked(points: Sequence[StatusPoint], statuses: Sequence[str]) -> Chart | None:
    """Stack one band for each status. None if there is nothing to draw."""
    present = [status for status in statuses if any(point.counts[status] for point in points)]
    if not present:
        return None
    top = _round_top(max(sum(point.counts[status] for status in present) for point in points))

    def outline(heights: list[int]) -> list[str]:
        return [
            f"{100 * step / (len(points) - 1):.2f},{100 - 100 * height / top:.2f}"
            for step, height in enumerate(heights)
        ]

    bands, floor = [], [0] * len(points)
    for status in present:
        counts = [point.counts[status] for point in points]
        ceiling = list(map(add, floor, counts))
        edge = outline(ceiling)
        bands.append(Band(status, counts[-1], " ".join(edge + outline(floor)[::-1]), _stroke(edge, counts)))
        floor = ceiling
    return Chart(bands, top, _dates(points), points)
