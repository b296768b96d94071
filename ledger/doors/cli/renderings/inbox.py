"""What waits for a steward, one line each."""

from ledger.doors.cli.results import Json, listing, short_time


def render(result: Json, request: Json) -> None:
    items = [{**case["record"], "waiting_since": short_time(case["time"])} for case in result["items"]]
    listing(items, ("waiting_since", "scope", "id", "status", "text"))
