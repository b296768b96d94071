"""What a sweep erased, or would erase, and what a hold keeps."""

from ledger.doors.cli.renderings.forget import erased_counts, note_leftovers
from ledger.doors.cli.results import Json
from ledger.doors.cli.terminal import say


def render(result: Json, request: Json) -> None:
    counts = erased_counts({name: result[name] for name in ("memories", "messages")})
    if not counts:
        say(f"Nothing in {request['scope']} can be swept now.")
    elif request.get("dry_run"):
        say(f"A sweep would erase {counts}. Nothing was changed.")
    else:
        say(f"Erased {counts}, up to position {result['position']}.")
        note_leftovers(result)
    if result["held"]:
        say(f"Due, but kept by a legal hold: {result['held']:,}.")
