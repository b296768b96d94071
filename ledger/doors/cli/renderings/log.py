"""Events, one to a row, with the gist of their content."""

from ledger.doors.cli.results import Json, listing, short_time
from ledger.doors.cli.terminal import Styled, plain

_TELLING = ("id", "rel", "name", "text", "ground", "why")


def render(result: Json, request: Json) -> None:
    items = [{**event, "time (UTC)": short_time(event["time"]), "what": _gist(event)} for event in result["items"]]
    listing(items, ("position", "time (UTC)", "type", "actor", "run", "scope", "what"))


def _gist(event: Json) -> Styled:
    if event["commitment"] and event["content"] is None:
        return Styled("(erased)", "dim")
    content = event["content"] or {}
    words = [content[name] for name in _TELLING if content.get(name)] or [
        content.get("about"),
        event["account"],
        event["facts"].get("role"),
    ]
    if event["type"] == "policy.set":
        words = [", ".join(f"{name} {plain(value)}" for name, value in event["facts"].items())]
    return Styled(": ".join(filter(None, words)))
