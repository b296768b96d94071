"""Procedures, with the tools that they are bound to."""

from ledger.doors.cli.results import Json, listing


def render(result: Json, request: Json) -> None:
    listing(result["items"], ("scope", "id", "revision", "status", "action_tool", "text"))
