"""Which event was erased."""

from ledger.doors.cli.renderings.forget import note_leftovers
from ledger.doors.cli.results import Json
from ledger.doors.cli.terminal import say


def render(result: Json, request: Json) -> None:
    say(f"Erased the words of event {request['position']}, at position {result['position']}.")
    note_leftovers(result)
