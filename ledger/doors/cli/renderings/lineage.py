"""A memory's descendants or sources, nearest first."""

from ledger.doors.cli.results import Json, listing


def render(result: Json, request: Json) -> None:
    listing(result["items"], ("depth", "scope", "id", "status"))
