"""Results and refusals, as a model reads them."""

from typing import Any, NamedTuple

import orjson

from ledger.domain.errors import LedgerError
from ledger.doors.tools.definitions import Tool
from ledger.engine.operation import Result

_ADVICE = {
    "invalid": "Fix that and call again. The fields are: {fields}.",
    "forbidden": (
        "{whereabouts}Above your scope you can only `inspect`, `propose` and `challenge`. "
        "If you were within it, an administrator has to allow this: do not retry."
    ),
    "not_found": "Use `recall` to find it, and pass both the `scope` and the `id` of that item.",
    "conflict": "Check its present state with `inspect` before you try again.",
    "forgotten": "It was erased on purpose. Do not store it again.",
    "limit": "Do not retry now.",
    "unavailable": "Wait a moment, then make the same call again.",
}
_NOTES = {
    "draft": "This procedure awaits review. Recall will not show it until a steward approves it, so do not rely on it.",
    "expired": "Its `expires_at` has passed, so recall will not show it. Give a later one to bring it back.",
    "stale": "A memory that it was derived from has changed or gone, so recall will not show it. "
    "Give a new `derived_from`, or store it under a new id.",
}


class Reply(NamedTuple):
    """A tool's answer. `text` is for the model. `data` is the whole result, or None if the call was refused."""

    text: str
    data: dict[str, Any] | None = None

    @property
    def is_error(self) -> bool:
        return self.data is None


def success(tool: Tool, result: Result, ignored: list[str]) -> Reply:
    """Build the reply to a call that worked. Its text leaves out empty fields, which would cost the model tokens."""
    whole = result.model_dump(mode="json")
    if ignored:
        whole["ignored"] = ignored
    if tool.name == "remember" and whole["status"] in _NOTES:
        whole["note"] = _NOTES[whole["status"]]
    elif whole.get("scope_is_empty"):
        whole["note"] = "This scope holds nothing. If you named it, check its spelling."
    brief = dict(whole)
    if "text" in whole:
        del brief["items"]
    elif "items" in whole:
        brief["items"] = [_without_empty(item) for item in whole["items"]]
    elif "record" in whole:
        brief["record"] = _without_empty(whole["record"])
    return Reply(orjson.dumps(brief).decode(), whole)


def refusal(tool: Tool, error: LedgerError, home: str | None, ignored: list[str]) -> Reply:
    advice = (tool.advice.get(error.code) or _ADVICE[error.code]).format(
        whereabouts=f"Your scope is {home!r}; write one below it in full, as {home + '/notes'!r}. " if home else "",
        fields=", ".join(tool.input_schema["properties"]),
    )
    unknown = f" These are not fields, and were ignored: {', '.join(map(repr, ignored))}." if ignored else ""
    return Reply(f"{error.code}: {error}.{unknown} {advice}")


def _without_empty(view: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in view.items() if value not in (None, [], {})}
