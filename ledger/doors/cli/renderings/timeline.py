"""Entries, led by their place on the axis that was asked for."""

from unicodedata import normalize

from ledger.doors.cli.results import Json, listing


def render(result: Json, request: Json) -> None:
    order = (request.get("order") or "time").lower()
    axis, dimension = "occurred_at" if order == "time" else order, normalize("NFC", request["dimension"])
    items = [
        {**item, order: next((each[axis] for each in item["coordinates"] if each["scope_id"] == dimension), None)}
        for item in result["items"]
    ]
    listing(items, (order, "id", "kind", "text"))
