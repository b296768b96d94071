"""How erasures look."""

from ledger.doors.cli.layout import fields, grid
from ledger.doors.cli.results import Json, lines, short_time
from ledger.doors.cli.session import PROGRAM
from ledger.doors.cli.terminal import say
from ledger.doors.wording import counted

_NOUNS = {
    "memories": ("memory", "memories"),
    "staged": ("staged memory", "staged memories"),
    "derived": ("memory derived from them", "memories derived from them"),
}


def forget(result: Json, request: Json) -> None:
    """Print what an erasure took, or would take, and what it leaves."""
    subject, counts = request.get("account") or request["scope"], _erased_counts(result)
    if request.get("dry_run"):
        say(f"Forgetting {subject} would erase {counts or 'nothing: none of it is held'}. Nothing was changed.")
    elif counts:
        say(f"Forgot {subject} at position {result['position']}: {counts}.")
    else:
        say(f"Nothing was found for {subject}, so nothing was erased. Check the name, its letter case, and --db.")
        say(f"The request is logged all the same, at position {result['position']}.")
    if counts and not request.get("dry_run"):
        _note_leftovers(result)
    if claims := result.get("staying_claims"):
        say("These admitted claims were proposed from there, and stay until `delete-record` erases them:")
        grid([(each["scope"], each["id"]) for each in claims], indent=2)
    if accounts := result.get("staying_accounts"):
        say("These accounts have no grant elsewhere, and stay until `forget-account` erases them:")
        grid([[each] for each in accounts], indent=2)


def _erased_counts(result: Json) -> str:
    """Return the counts that are not zero, in words."""
    words = [
        counted(count, *_NOUNS.get(name, (name.removesuffix("s"), name)))
        for name, count in result.items()
        if type(count) is int and count and name != "position"
    ]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _note_leftovers(result: Json) -> None:
    if not result["complete"]:
        say(f"No read shows any of it. Its bytes leave the files with the next scrub, which `{PROGRAM} scrub` forces.")
    if result["remains"]:
        say("Copies may remain where the ledger cannot reach:")
        grid([[each] for each in result["remains"]], indent=2)


def delete_record(result: Json, request: Json) -> None:
    """Print what was erased, or that there was nothing."""
    if result["deleted"]:
        say(f"Deleted {request['id']} from {request['scope']} at position {result['position']}.")
        if result["derived"]:
            descendants = counted(result["derived"], "memory", "memories")
            say(f"--derived {request.get('derived', 'keep').lower()} applied to the {descendants} derived from it.")
        _note_leftovers(result)
    else:
        say(f"Nothing was deleted: {request['scope']} holds no {request['id']}.")


def redact(result: Json, request: Json) -> None:
    """Print which event was erased."""
    say(f"Erased the words of event {request['position']}, at position {result['position']}.")
    _note_leftovers(result)


def sweep(result: Json, request: Json) -> None:
    """Print what a sweep erased, or would erase, and what a hold keeps."""
    counts = _erased_counts({name: result[name] for name in ("memories", "messages")})
    if not counts:
        say(f"Nothing in {request['scope']} can be swept now.")
    elif request.get("dry_run"):
        say(f"A sweep would erase {counts}. Nothing was changed.")
    else:
        say(f"Erased {counts}, up to position {result['position']}.")
        _note_leftovers(result)
    if result["held"]:
        say(f"Due, but kept by a legal hold: {result['held']:,}.")


def outcome(result: Json, request: Json) -> None:
    """Print what an erasure or a revert did, and how it stands now."""
    event = result["event"]
    fields(
        {
            **{name: event[name] for name in ("type", "actor", "scope")},
            "time (UTC)": short_time(event["time"]),
            "positions": f"{result['first']} to {result['last']}",
            "ground": (event["content"] or {}).get("ground"),
            **(result["counts"] or {}),
            **{name: result[name] for name in ("runs", "undone_at", "complete")},
            "remains": lines(result["remains"] or []),
        }
    )
