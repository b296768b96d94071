"""A scope's figures."""

from typing import Any

from ledger.doors.cli.layout import grid, heading, table
from ledger.doors.cli.terminal import Styled, say, status

_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60))


def _duration(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    unit, size = next((each for each in _UNITS if seconds >= each[1]), ("s", 1))
    return f"{seconds / size:.1f} {unit}"


def _row(label: str, times: dict[str, Any]) -> list[object]:
    return [label, times["count"], *(_duration(times[name]) for name in ("median", "p90", "longest"))]


def render(result: dict[str, Any], request: dict[str, Any]) -> None:
    say(Styled("Claims", "bold"))
    grid([(status(name), count) for name, count in result["claims"].items()])
    heading("Review backlog and its age")
    backlog = [_row(name.replace("_", " "), times) for name, times in result["backlog"].items()]
    table(["waiting", "count", "median", "p90", "longest"], backlog)
    heading("Time to verdict")
    table(["from", "count", "median", "p90", "longest"], [_row("proposal", result["time_to_verdict"])])
    heading("Disputes")
    grid(list(result["disputes"].items()))
    if result["writes"]:
        heading("Writes")
        others = [("(all others)", result["other_writes"])] if result["other_writes"] else []
        table(["account", "events"], [*((each["account"], each["events"]) for each in result["writes"]), *others])
