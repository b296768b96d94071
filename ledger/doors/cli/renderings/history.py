"""A memory's events, as a timeline."""

from typing import Any

from ledger.doors.cli.terminal import Styled, say, status

_INDENT = " " * 4
_MOST_CHARACTERS = 400


def render(result: dict[str, Any], request: dict[str, Any]) -> None:
    before = None
    for step in result["items"]:
        moment = f"{step['time'][:10]} {step['time'][11:19]} UTC  #{step['position']}  "
        outcome = () if step["status"] == before and not request.get("reverse") else ("  -> ", status(step["status"]))
        say(Styled(moment, "dim"), Styled(step["actor"] or "an admin above", "bold"), " ", step["summary"], *outcome)
        for label, value in _details(step):
            text = (
                value
                if len(value) <= _MOST_CHARACTERS
                else f"{value[:_MOST_CHARACTERS]}... ({len(value):,} characters)"
            )
            say(_INDENT, Styled(label and f"{label}: ", "dim"), text)
        before = step["status"]


def _details(step: dict[str, Any]) -> list[tuple[str, str]]:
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
