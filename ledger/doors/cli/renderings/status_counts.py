"""A row for each time, and a column for each status that occurs."""

from ledger.doors.cli.results import Json, listing, short_time


def render(result: Json, request: Json) -> None:
    points = result["points"]
    occurring = {status: None for point in points for status, count in point["counts"].items() if count}
    rows = [{**point, **point["counts"], "time": short_time(point["time"])} for point in points]
    listing(rows, ("time", "position", *occurring))
