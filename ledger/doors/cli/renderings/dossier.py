"""A memory, and what bears on a decision about it."""

from ledger.doors.cli.layout import fields
from ledger.doors.cli.results import Json, lines, memory_fields, short_time


def render(result: Json, request: Json) -> None:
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
