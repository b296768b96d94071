"""The parts that renderings share: a table of items, a card of fields, and a memory's fields."""

import sys
from collections.abc import Sequence
from typing import Any

from ledger.doors.cli.layout import cell, fields, table
from ledger.doors.cli.terminal import Styled, safe, say

Json = dict[str, Any]

_PREVIEW_CHARACTERS = 240
_MEMORY_COLUMNS = ("scope", "id", "status", "text")
_CARD_LEADS = ("id", "scope", "status", "text")


def listing(items: Sequence[Json], columns: Sequence[str] | None = None) -> None:
    if not items:
        say(Styled("Nothing found.", "dim"))
        return
    if columns is None:
        columns = _MEMORY_COLUMNS if {"bucket", *_MEMORY_COLUMNS} <= items[0].keys() else list(items[0])
    rows = ([preview(cell(name, item[name])) for name in columns] for item in items)
    table([name.replace("_", " ") for name in columns], rows)


def preview(value: object) -> object:
    """Cut long text short on a terminal, so that one item does not fill the screen."""
    if isinstance(value, Styled) and len(value.text) > _PREVIEW_CHARACTERS and sys.stdout.isatty():
        return value._replace(text=value.text[:_PREVIEW_CHARACTERS] + "…")
    return value


def result_card(result: Json) -> None:
    """Print any result as a card, with its position last."""
    shown = {name: value for name, value in result.items() if name not in ("record", "position", "replayed")}
    fields({**shown, **memory_fields(result.get("record") or {}), "position": result["position"]})
    if result.get("replayed"):
        say(Styled("This key was used before, so nothing was written. That is the first answer again.", "dim"))


def memory_fields(view: Json) -> Json:
    """Return a memory's fields in reading order, with its lists one item to a line."""
    if not view:
        return {}
    return {
        **dict.fromkeys(_CARD_LEADS),
        **view,
        "coordinates": lines([coordinate(each) for each in view["coordinates"]]),
        "evidence_refs": evidence_refs(view["evidence_refs"]),
        "derived_from": lines(
            [f"{each['id']} in {each['scope']}, revision {each['revision']}" for each in view["derived_from"]]
        ),
    }


def lines(texts: Sequence[str]) -> Styled | None:
    return Styled("\n".join(map(safe, texts)), multiline=True) if texts else None


def evidence_refs(refs: Sequence[Json]) -> Styled | None:
    return lines([f"{each['kind']} {each['ref']} ({each['digest']})" for each in refs])


def coordinate(place: Json) -> str:
    ordinals = [f"{axis} {place[axis]}" for axis in ("sequence", "rank") if place.get(axis) is not None]
    return ", ".join(filter(None, [f"{place['dimension']} {place['scope_id']}", place.get("occurred_at"), *ordinals]))


def short_time(time: str) -> str:
    """Return an event's time, which is in UTC, to the second."""
    return time[:19].replace("T", " ")
