"""What the scope now sets, since the call also unsets whatever it leaves out."""

from ledger.doors.cli.layout import fields
from ledger.doors.cli.results import Json
from ledger.doors.cli.terminal import say


def render(result: Json, request: Json) -> None:
    settings = {name: value for name, value in request.items() if name not in ("scope", "run")}
    say(f"From position {result['position']}, {request['scope']} sets ", "only these:" if settings else "nothing.")
    fields(settings)
