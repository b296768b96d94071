"""What waits for a steward, one line each."""

from ledger.doors.cli.results import Json, listing, short_time


def render(result: Json, request: Json) -> None:
    items = [{**case["record"], "waiting_since": short_time(case["time"])} for case in result["items"]]
    for item in items:
        # An admitted claim waits only when its evidence has gone.
        item["status"] = "unsupported" if item["status"] == "admitted" else item["status"]
    listing(items, ("waiting_since", "scope", "id", "status", "text"))
