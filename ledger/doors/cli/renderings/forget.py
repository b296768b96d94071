"""What an erasure took, or would take."""

from ledger.doors.cli.results import Json
from ledger.doors.cli.session import PROGRAM
from ledger.doors.cli.terminal import say
from ledger.doors.wording import counted

_NOUNS = {"memories": ("memory", "memories"), "staged": ("staged memory", "staged memories")}


def render(result: Json, request: Json) -> None:
    *most, last = (
        counted(count, *_NOUNS.get(name, (name.removesuffix("s"), name)))
        for name, count in result.items()
        if name not in ("position", "complete")
    )
    subject, counts = request.get("account") or request["scope"], f"{', '.join(most)} and {last}"
    if request.get("dry_run"):
        say(f"Forgetting {subject} would erase {counts}. Nothing was changed.")
    else:
        say(f"Forgot {subject} at position {result['position']}: {counts}.")
        note_pending(result)


def note_pending(result: Json) -> None:
    if not result["complete"]:
        say(f"No read shows any of it. Its bytes leave the files with the next scrub, which `{PROGRAM} scrub` forces.")
