"""What an erasure or a revert did, and how it stands now."""

from ledger.doors.cli.layout import fields
from ledger.doors.cli.results import Json, lines, short_time


def render(result: Json, request: Json) -> None:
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
