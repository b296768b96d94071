"""Matches, best first."""

from ledger.doors.cli.results import Json, listing
from ledger.doors.cli.terminal import Styled, warn


def render(result: Json, request: Json) -> None:
    items = [{**item, "score": f"{item['score']:.2f}", "repeats": item["repeats"] or None} for item in result["items"]]
    listing(items, ("score", "scope", "id", "status", "repeats", "text"))
    if result["scope_is_empty"] and not items:
        warn(Styled(f"{request['scope']} holds no memories; check its spelling.", "dim"))
    note_dropped(result)


def note_dropped(result: Json) -> None:
    if result["dropped"]:
        warn(Styled(f"{result['dropped']:,} more did not fit in --max-chars.", "dim"))
