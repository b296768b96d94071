"""A profile, one field to a row."""

from ledger.doors.cli.results import Json, listing


def render(result: Json, request: Json) -> None:
    listing([{"field": name, "value": value} for name, value in result["fields"].items()])
