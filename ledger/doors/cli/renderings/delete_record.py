"""Whether there was anything to erase."""

from ledger.doors.cli.renderings.forget import note_leftovers
from ledger.doors.cli.results import Json
from ledger.doors.cli.terminal import say
from ledger.doors.wording import counted


def render(result: Json, request: Json) -> None:
    if result["deleted"]:
        say(f"Deleted {request['id']} from {request['scope']} at position {result['position']}.")
        if result["derived"]:
            descendants = counted(result["derived"], "memory", "memories")
            say(f"--derived {request.get('derived', 'keep').lower()} applied to the {descendants} derived from it.")
        note_leftovers(result)
    else:
        say(f"Nothing was deleted: {request['scope']} holds no {request['id']}.")
