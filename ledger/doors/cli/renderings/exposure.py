"""Who was shown a memory."""

from ledger.doors.cli.layout import card
from ledger.doors.cli.results import Json, listing, short_time
from ledger.doors.cli.terminal import Styled, say


def render(result: Json, request: Json) -> None:
    if result["items"]:
        items = [{**item, "time (UTC)": short_time(item["time"])} for item in result["items"]]
        listing(items, ("position", "time (UTC)", "actor", "run", "scope", "operation", "id", "revision"))
        say()
        card([(name, ", ".join(result[name])) for name in ("accounts", "runs")])
    elif not result["elsewhere"]:
        say("No receipt names it.")
    if result["elsewhere"]:
        say(f"Showings in scopes where you have no role: {result['elsewhere']:,}.")
    if not result["complete"]:
        say(Styled("There may be more: not every recall leaves a receipt, unless the policy's receipts is all.", "dim"))
