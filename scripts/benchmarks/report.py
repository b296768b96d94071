"""Figures, the rows that compare them with a goal, and their Markdown."""

from typing import NamedTuple

FLAT = 1.5
"""The most that a call may cost in a ledger of ten times the size, or deep in a listing."""
HEADER = "| Work | Ledger | Beside | Its figure | Ratio | Goal | Met |\n|---|--:|---|--:|--:|---|---|"


def _digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class Rate(float):
    def __str__(self) -> str:
        return f"{_digits(self)}/s"


class Seconds(float):
    def __str__(self) -> str:
        return f"{_digits(self)} s" if self >= 1 else f"{_digits(self * 1000)} ms"


class Bytes(float):
    def __str__(self) -> str:
        return f"{_digits(self / 1e6)} MB" if self >= 1e6 else f"{_digits(self)} B"


Figure = Rate | Seconds | Bytes


class Row(NamedTuple):
    work: str
    ours: str
    beside: str = ""
    theirs: str = ""
    ratio: str = ""
    goal: str = ""
    met: bool | None = None

    def markdown(self) -> str:
        verdict = {True: "yes", False: "**no**", None: ""}[self.met]
        return table_row(*self[:-1], verdict)


def table_row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _cost_ratio(ours: Figure, theirs: float) -> float:
    return theirs / ours if isinstance(ours, Rate) else ours / theirs


def speed(work: str, ours: Figure, beside: str, theirs: float, at_least: float | None = None) -> Row:
    """Our speed as a multiple of another's. `theirs` is in the unit of `ours`."""
    ratio = 1 / _cost_ratio(ours, theirs)
    row = Row(work, str(ours), beside, str(type(ours)(theirs)), f"{_digits(ratio)}x speed")
    return row if at_least is None else row._replace(goal=f"≥ {at_least:g}x", met=ratio >= at_least)


def cost(work: str, ours: Figure, beside: str, theirs: float, at_most: float | None = None) -> Row:
    """Our cost as a multiple of an easier case's."""
    ratio = _cost_ratio(ours, theirs)
    row = Row(work, str(ours), beside, str(type(ours)(theirs)), f"{_digits(ratio)}x cost")
    return row if at_most is None else row._replace(goal=f"≤ {at_most:g}x", met=ratio <= at_most)


def alone(work: str, ours: Figure, at_most: float | None = None) -> Row:
    row = Row(work, str(ours))
    return row if at_most is None else row._replace(goal=f"≤ {type(ours)(at_most)}", met=ours <= at_most)


def not_run(work: str, reason: str) -> Row:
    return Row(work, "not run", reason)
