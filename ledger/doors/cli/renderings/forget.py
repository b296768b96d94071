"""What an erasure took, or would take, and what it leaves."""

from ledger.doors.cli.layout import grid
from ledger.doors.cli.results import Json
from ledger.doors.cli.session import PROGRAM
from ledger.doors.cli.terminal import say
from ledger.doors.wording import counted

_NOUNS = {
    "memories": ("memory", "memories"),
    "staged": ("staged memory", "staged memories"),
    "derived": ("memory derived from them", "memories derived from them"),
}


def render(result: Json, request: Json) -> None:
    subject, counts = request.get("account") or request["scope"], erased_counts(result)
    if request.get("dry_run"):
        say(f"Forgetting {subject} would erase {counts or 'nothing: none of it is held'}. Nothing was changed.")
    elif counts:
        say(f"Forgot {subject} at position {result['position']}: {counts}.")
    else:
        say(f"Nothing was found for {subject}, so nothing was erased. Check the name, its letter case, and --db.")
        say(f"The request is logged all the same, at position {result['position']}.")
    if counts and not request.get("dry_run"):
        note_leftovers(result)
    if claims := result.get("staying_claims"):
        say("These admitted claims were proposed from there, and stay until `delete-record` erases them:")
        grid([(each["scope"], each["id"]) for each in claims], indent=2)
    if accounts := result.get("staying_accounts"):
        say("These accounts have no grant elsewhere, and stay until `forget-account` erases them:")
        grid([[each] for each in accounts], indent=2)


def erased_counts(result: Json) -> str:
    """Return the counts that are not zero, in words."""
    words = [
        counted(count, *_NOUNS.get(name, (name.removesuffix("s"), name)))
        for name, count in result.items()
        if type(count) is int and count and name != "position"
    ]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def note_leftovers(result: Json) -> None:
    if not result["complete"]:
        say(f"No read shows any of it. Its bytes leave the files with the next scrub, which `{PROGRAM} scrub` forces.")
    if result["remains"]:
        say("Copies may remain where the ledger cannot reach:")
        grid([[each] for each in result["remains"]], indent=2)
