"""Who was shown a memory."""

from typing import Any

from ledger.doors.cli.layout import table
from ledger.doors.cli.terminal import say

_COLUMNS = ("position", "time", "actor", "scope", "revision", "operation")


def render(result: dict[str, Any], request: dict[str, Any]) -> None:
    if result["items"]:
        table(_COLUMNS, ([item[name] for name in _COLUMNS] for item in result["items"]))
    else:
        say("No receipt names it. By default, a recall leaves one only if it returns a claim or a procedure.")
