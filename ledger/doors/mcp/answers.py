"""Results and refusals, as a model reads them."""

from typing import Any

import orjson
from mcp import types

from ledger.domain.errors import LedgerError
from ledger.doors.mcp.tools import Tool
from ledger.engine.operation import Result

_MENDS = {
    "invalid": "Mend that and call again. The fields are: {fields}.",
    "forbidden": (
        "{whereabouts}Above your scope you can only `inspect`, `propose` and `challenge`. "
        "If you were within it, an administrator has to allow this: do not retry."
    ),
    "not_found": "Use `recall` to find it, and pass both the `scope` and the `id` of that item.",
    "conflict": "Check its present state with `inspect` before you try again.",
    "forgotten": "It was erased on purpose. Do not store it again.",
    "limit": "Do not retry. Without `evidence_refs`, a challenge is still noted.",
    "unavailable": "Wait a moment, then make the same call again.",
}


def answer(result: Result) -> types.CallToolResult:
    """The structured result is whole. The text, which costs the model tokens, leaves out a memory's empty fields."""
    whole = result.model_dump(mode="json")
    brief = dict(whole)
    if "text" in whole:
        del brief["items"]
    elif "items" in whole:
        brief["items"] = [_filled(item) for item in whole["items"]]
    elif "record" in whole:
        brief["record"] = _filled(whole["record"])
    return types.CallToolResult(content=[_text(orjson.dumps(brief).decode())], structured_content=whole)


def refusal(tool: Tool, error: LedgerError, home: str | None) -> types.CallToolResult:
    advice = (tool.mends.get(error.code) or _MENDS[error.code]).format(
        whereabouts=f"Your scope is {home!r}; write one below it in full, as {home + '/notes'!r}. " if home else "",
        fields=", ".join(tool.listing.input_schema["properties"]),
    )
    # No structured content: some clients hold even an error's to the tool's output schema.
    return types.CallToolResult(content=[_text(f"{error.code}: {error}. {advice}")], is_error=True)


def _filled(view: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in view.items() if value not in (None, [], {})}


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)
