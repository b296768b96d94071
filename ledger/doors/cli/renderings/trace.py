"""A route as a chain, with each link's reason beside it."""

from ledger.doors.cli.results import Json
from ledger.doors.cli.terminal import Styled, say


def render(result: Json, request: Json) -> None:
    if result["path"] is None:
        say(f"No chain of relations leads from {request['from']} to {request['to']} under {request['about']}.")
        return
    say(Styled(request["from"], "bold"))
    for link in result["path"]:
        confidence = f", confidence {link['confidence']}" if link["confidence"] else ""
        say("  │ ", Styled(link["rel"], "cyan"), Styled(f" ({link['semantic_class']}{confidence})", "dim"))
        if link["why"]:
            say("  │ ", link["why"])
        say("  ▼")
        say(Styled(link["to"], "bold"))
