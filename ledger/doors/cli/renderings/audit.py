"""How reads of the past look."""

from ledger.doors.cli.layout import card, table
from ledger.doors.cli.results import Json, listing, short_time
from ledger.doors.cli.terminal import Styled, plain, say, status

_INDENT = " " * 4
_LONGEST_DETAIL = 400
_GIST_FIELDS = ("id", "rel", "name", "text", "ground", "why")
_LONGEST_DIFF_TEXT = 100


def history(result: Json, request: Json) -> None:
    """Print a memory's events, as a timeline."""
    before = None
    for step in result["items"]:
        moment = f"{short_time(step['time'])} UTC  #{step['position']}  "
        outcome = () if step["status"] == before and not request.get("reverse") else ("  -> ", status(step["status"]))
        say(Styled(moment, "dim"), Styled(step["actor"] or "an admin above", "bold"), " ", step["summary"], *outcome)
        for label, value in _details(step):
            cut = f"... ({len(value):,} characters)" if len(value) > _LONGEST_DETAIL else ""
            say(_INDENT, Styled(label and f"{label}: ", "dim"), value[:_LONGEST_DETAIL], cut)
        before = step["status"]


def _details(step: Json) -> list[tuple[str, str]]:
    content = step["content"] or {}
    details = [
        ("text", content.get("text")),
        ("run", step["run"]),
        ("written by", step["author"]),
        ("occurred", content.get("occurred_at")),
        ("expires", content.get("expires_at")),
        ("replaced by", step["superseded_by"]),
        ("stance", content.get("stance")),
        ("tool", content.get("action_tool")),
        ("ground", content.get("ground")),
        *(("evidence", f"{each['kind']} {each['ref']}") for each in content.get("evidence_refs", ())),
        ("", "(its words were erased)" if step["commitment"] and not content else None),
    ]
    return [(label, value) for label, value in details if value]


def log(result: Json, request: Json) -> None:
    """Print events, one to a row, with the gist of their content."""
    items = [{**event, "time (UTC)": short_time(event["time"]), "what": _gist(event)} for event in result["items"]]
    listing(items, ("position", "time (UTC)", "type", "actor", "run", "scope", "what"))


def _gist(event: Json) -> Styled:
    if event["commitment"] and event["content"] is None:
        return Styled("(erased)", "dim")
    content = event["content"] or {}
    words = [content[name] for name in _GIST_FIELDS if content.get(name)] or [
        content.get("about"),
        event["account"],
        event["facts"].get("role"),
    ]
    if event["type"] == "policy.set":
        words = [", ".join(f"{name} {plain(value)}" for name, value in event["facts"].items())]
    return Styled(": ".join(filter(None, words)))


def diff(result: Json, request: Json) -> None:
    """Print what changed between two moments."""
    if not result["items"]:
        say("Nothing differs.")
        return
    table(
        ("scope", "id", "before", "after", "text"),
        (
            (item["scope"], item["id"], _state(item["before"]), _state(item["after"]), _text(item))
            for item in result["items"]
        ),
    )


def _state(view: Json | None) -> Styled:
    if view is None:
        return Styled("absent", "dim")
    revision = "" if view["bucket"] == "system" else f" r{view['revision']}"
    return status(view["status"])._replace(text=view["status"] + revision)


def _text(item: Json) -> str:
    text: str = (item["after"] or item["before"])["text"]
    return text if len(text) <= _LONGEST_DIFF_TEXT else text[:_LONGEST_DIFF_TEXT] + "..."


def explain(result: Json, request: Json) -> None:
    """Print whether a memory is visible, and why."""
    verdict = Styled("Visible", "bold green") if result["visible"] else Styled("Hidden", "bold yellow")
    say(verdict, f" as of position {result['position']}. ", result["reason"])


def exposure(result: Json, request: Json) -> None:
    """Print who was shown a memory."""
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
