"""Whether a memory is visible, and why."""

from typing import Any

from ledger.doors.cli.terminal import Styled, say


def render(result: dict[str, Any], request: dict[str, Any]) -> None:
    verdict = Styled("Visible", "bold green") if result["visible"] else Styled("Hidden", "bold yellow")
    say(verdict, f" as of position {result['position']}. ", result["reason"])
