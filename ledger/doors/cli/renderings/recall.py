"""Matches, best first."""

from ledger.doors.cli.results import Json, listing
from ledger.doors.cli.terminal import Styled, warn


def render(result: Json, request: Json) -> None:
    items = [{**item, "score": f"{item['score']:.2f}", "repeats": item["repeats"] or None} for item in result["items"]]
    listing(items, ("score", "scope", "id", "status", "repeats", "text"))
    add_notes(result, request)


def add_notes(result: Json, request: Json) -> None:
    if result["scope_is_empty"]:
        warn(Styled(f"{request['scope']} holds no memories of its own; check its spelling.", "dim"))
    if result["dropped"]:
        warn(Styled(f"{result['dropped']:,} more did not fit in --max-chars.", "dim"))
