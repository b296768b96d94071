"""How a steward's reads look."""

from ledger.doors.cli.layout import cell, fields, grid, heading, table
from ledger.doors.cli.results import Json, lines, listing, memory_fields, short_time
from ledger.doors.cli.terminal import Styled, say, status
from ledger.doors.wording import counted

_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60))


def inbox(result: Json, request: Json) -> None:
    """Print what waits for a steward, one line each."""
    items = [{**case["record"], "waiting_since": short_time(case["time"])} for case in result["items"]]
    for item in items:
        # An admitted claim waits only when its evidence has gone.
        item["status"] = "unsupported" if item["status"] == "admitted" else item["status"]
    listing(items, ("waiting_since", "scope", "id", "status", "text"))


def dossier(result: Json, request: Json) -> None:
    """Print a memory, and what bears on a decision about it."""
    case = result["case"]
    challenges = [f"#{each['challenge']} {each['author']}: {each['ground'] or 'erased'}" for each in case["challenges"]]
    fields(
        {
            **memory_fields(case["record"]),
            "status_since": short_time(case["time"]),
            "open_challenges": lines(challenges),
            "would_replace": lines([f"{old['id']}: {old['text']}" for old in case["replaces"]]),
            "last_approved": case["approved"] and case["approved"]["text"],
        }
    )


def reviews(result: Json, request: Json) -> None:
    """Print what was said about a claim, in order."""
    items = [
        {**review, "review": _title(review), "evidence": [ref["ref"] for ref in review["evidence_refs"]]}
        for review in result["items"]
    ]
    listing(items, ("position", "review", "author", "ground", "evidence"))


def _title(review: Json) -> str:
    title: str = review["verdict"] or review["role"]
    return f"{title} #{review['challenge']}" if review["challenge"] else title


def _duration(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    unit, size = next((each for each in _UNITS if seconds >= each[1]), ("s", 1))
    return f"{seconds / size:.1f} {unit}"


def _row(label: str, times: Json) -> list[object]:
    return [label, times["count"], *(_duration(times[name]) for name in ("median", "p90", "longest"))]


def stats(result: Json, request: Json) -> None:
    """Print a scope's figures."""
    say(Styled("Claims", "bold"))
    grid([(status(name), count) for name, count in result["claims"].items()])
    heading("Review backlog and its age")
    backlog = [_row(name.replace("_", " "), times) for name, times in result["backlog"].items()]
    table(["waiting", "count", "median", "p90", "longest"], backlog)
    heading("Time to verdict")
    table(["from", "count", "median", "p90", "longest"], [_row("proposal", result["time_to_verdict"])])
    heading("Disputes")
    grid(list(result["disputes"].items()))
    if result["writes"]:
        heading("Writes")
        others = [("(all others)", result["other_writes"])] if result["other_writes"] else []
        table(["account", "events"], [*((each["account"], each["events"]) for each in result["writes"]), *others])


def status_counts(result: Json, request: Json) -> None:
    """Print a row for each time, and a column for each status that occurs."""
    points = result["points"]
    occurring = {status: None for point in points for status, count in point["counts"].items() if count}
    rows = [{**point, **point["counts"], "time": short_time(point["time"])} for point in points]
    listing(rows, ("time", "position", *occurring))


def policy(result: Json, request: Json) -> None:
    """Print each setting in force, and what this scope itself sets."""
    own = result["own"]
    rows = [
        [name.replace("_", " "), cell(name, result[name]), cell(name, own[name])] for name in own if name != "keep_days"
    ]
    own_days = own["keep_days"] or {}
    rows += [[f"keep {key}", _days(days), _days(own_days.get(key))] for key, days in result["keep_days"].items()]
    table(["setting", "in force", "set here"], rows)


def _days(days: int | None) -> str | None:
    return None if days is None else counted(days, "day")
