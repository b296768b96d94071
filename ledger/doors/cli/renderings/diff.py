"""What changed between two moments."""

from typing import Any

from ledger.doors.cli.layout import table
from ledger.doors.cli.terminal import Styled, say, status

_MOST_CHARACTERS = 100


def render(result: dict[str, Any], request: dict[str, Any]) -> None:
    if not result["items"]:
        say("Nothing differs.")
        return
    table(
        ("scope", "id", "before", "after", "text"),
        (
            (item["scope"], item["id"], _state(item["before"]), _state(item["after"]), _text(item))
            for item in result["items"]
        ),
    )


def _state(view: dict[str, Any] | None) -> Styled:
    if view is None:
        return Styled("absent", "dim")
    revision = "" if view["bucket"] == "system" else f" r{view['revision']}"
    return status(view["status"])._replace(text=view["status"] + revision)


def _text(item: dict[str, Any]) -> str:
    text: str = (item["after"] or item["before"])["text"]
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."
