"""A revert or its plan: each memory before and after, and what is left for a steward to look at."""

import shlex

from ledger.doors.cli.layout import cell, grid, heading
from ledger.doors.cli.results import Json, preview
from ledger.doors.cli.session import PROGRAM
from ledger.doors.cli.terminal import Styled, say, status
from ledger.doors.wording import counted

_WHY = {
    "rewritten": "a revision from outside the selection lies on top",
    "admitted": "the selection proposed this claim, and a steward admitted it",
    "verdict": "the selection judged it",
}


def revert(result: Json, request: Json) -> None:
    show_changes(result, request)
    if not request.get("dry_run"):
        show_outcome(result, request)
        return
    show_plan(result)
    pinned = "" if "undo" in request else f" To take back exactly these writes, pass --through {result['position']}."
    say("Nothing was changed.", pinned if result["accounts"] else "")


def show_changes(result: Json, request: Json) -> None:
    if result["accounts"]:
        say("Writes by ", Styled(", ".join(result["accounts"]), "bold"), " are selected.")
    elif "undo" not in request:
        say(f"No write in {request['scope']} matches the selection.")
    for change in result["changes"]:
        heading(f"{change['scope']}  {change['id']}")
        before, after = change["before"], change["after"]
        text = Styled("(the same text)", "dim") if after["text"] == before["text"] else cell("text", after["text"])
        rows = (("before", before, cell("text", before["text"])), ("after", after, text))
        grid([(Styled(when, "dim"), status(side["status"]), preview(words)) for when, side, words in rows], indent=2)
    if unlisted := result["counts"]["changed"] - len(result["changes"]):
        heading(f"{unlisted:,} more are not listed")
    if result["left"]:
        heading("Left for you to look at")
        grid([(each["scope"], each["id"], _WHY[each["why"]]) for each in result["left"]], indent=2)
    if result["changes"] or result["left"]:
        say()


def show_plan(result: Json) -> None:
    say(f"The plan: {_counts(result)}.")
    if result["counts"]["discarded"]:
        say("Discarded staging is erased, so --undo cannot bring it back.")


def show_outcome(result: Json, request: Json) -> None:
    undone = "undo" in request
    say(f"{'Undone' if undone else 'Reverted'} at position {result['position']}: {_counts(result)}.")
    if result["accounts"] and not undone:
        undo = [PROGRAM, "revert", request["scope"], "GROUND", "--undo", str(result["position"])]
        say(Styled(f"To undo it: {shlex.join(undo)}", "dim"))


def _counts(result: Json) -> str:
    counts = result["counts"]
    parts = (
        counted(counts["changed"], "change"),
        counts["messages"] and counted(counts["messages"], "transcript message"),
        counts["discarded"] and counted(counts["discarded"], "staged memory discarded", "staged memories discarded"),
    )
    return ", ".join(filter(None, parts))
