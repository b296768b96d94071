"""The text for a prompt, alone on standard output so that it can be piped."""

from ledger.doors.cli.renderings.recall import add_notes
from ledger.doors.cli.results import Json
from ledger.doors.cli.terminal import Styled, say, warn


def render(result: Json, request: Json) -> None:
    if result["items"]:
        say(Styled(result["text"].rstrip("\n"), multiline=True))
    else:
        warn(Styled("Nothing found.", "dim"))
    add_notes(result, request)
