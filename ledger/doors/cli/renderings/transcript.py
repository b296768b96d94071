"""Whole messages, each with the position that `redact` takes."""

from ledger.doors.cli.layout import cell, grid
from ledger.doors.cli.results import Json, listing, short_time
from ledger.doors.cli.terminal import Styled


def render(result: Json, request: Json) -> None:
    if messages := result["items"]:
        grid([(_when(each), Styled(each["role"], "bold"), cell("text", each["text"])) for each in messages])
    else:
        listing([])


def _when(message: Json) -> Styled:
    return Styled(f"#{message['position']} {message['occurred_at'] or short_time(message['time'])}", "dim")
