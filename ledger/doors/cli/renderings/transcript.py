"""Messages, whole."""

from ledger.doors.cli.layout import cell, grid
from ledger.doors.cli.results import Json, listing
from ledger.doors.cli.terminal import Styled


def render(result: Json, request: Json) -> None:
    if messages := result["items"]:
        grid([(Styled(each["role"], "bold"), cell("text", each["text"])) for each in messages])
    else:
        listing([])
