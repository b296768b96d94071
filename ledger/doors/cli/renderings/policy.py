"""Each setting in force, and what this scope itself sets."""

from ledger.doors.cli.layout import cell, table
from ledger.doors.cli.results import Json
from ledger.doors.wording import counted


def render(result: Json, request: Json) -> None:
    own = result["own"]
    rows = [
        [name.replace("_", " "), cell(name, result[name]), cell(name, own[name])] for name in own if name != "keep_days"
    ]
    own_days = own["keep_days"] or {}
    rows += [[f"keep {key}", _days(days), _days(own_days.get(key))] for key, days in result["keep_days"].items()]
    table(["setting", "in force", "set here"], rows)


def _days(days: int | None) -> str | None:
    return None if days is None else counted(days, "day")
