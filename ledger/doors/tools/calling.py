"""One tool call, from a model's arguments to its reply."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from ledger.domain.errors import Conflict, Invalid, LedgerError, NotFound
from ledger.domain.roles import Caller
from ledger.doors.tools.arguments import read_arguments
from ledger.doors.tools.definitions import Tool
from ledger.doors.tools.replies import Reply, refusal, success
from ledger.engine.engine import time_ordered_id
from ledger.engine.operation import Operation, Result
from ledger.operations.catalogue import OPERATIONS
from ledger.operations.rights.enrolment import as_agent

Perform = Callable[[Caller, Operation], Awaitable[Result]]

SESSION_ABOUT = "sys:session"
"""Sessions replay what is recorded under this about, so a model that wrote there could forge a system message."""


async def call_tool(tool: Tool, arguments: Any, perform: Perform, caller: Caller, origin: str) -> Reply:
    """Run a tool as a writer at most. The caller's `within` is the default scope, and `origin` names the door."""
    caller = as_agent(caller)
    # Neither the root nor a pseudonym, which is all that a token keeps of a forgotten scope, can be a default.
    home = None if caller.within.startswith("/") else caller.within
    given, ignored = read_arguments(arguments, tool.input_schema)
    try:
        fields = _completed(tool, given, home, origin)
        operation = tool.operation.parse(fields)
        if tool.name == "remember" and "id" in fields:
            # Amending keeps the fields that the model did not name. It is refused for an id that is new or was taken
            # out of use, and those start afresh. Any other conflict recurs below.
            with suppress(NotFound, Conflict):
                return success(tool, await perform(caller, OPERATIONS["amend"].parse(fields)), ignored)
        return success(tool, await perform(caller, operation), ignored)
    except LedgerError as error:
        return refusal(tool, error, home, ignored)


def _completed(tool: Tool, given: Any, home: str | None, origin: str) -> dict[str, Any]:
    """Add the fields that the door fills in."""
    if not isinstance(given, dict):
        raise Invalid("the arguments should be one JSON object")
    fields = {"scope": home} | given
    if fields["scope"] is None:
        raise Invalid("is required, since this connection has no scope of its own", "scope")
    if tool.name == "record" and fields.get("about") == SESSION_ABOUT:
        raise Invalid("is reserved for the conversation's own history", "about")
    declared = tool.operation.model_fields
    if "origin" in declared:
        fields["origin"] = origin
    # A model that had to make keys up would repeat them from one conversation to the next.
    if "idempotency_key" in declared and declared["idempotency_key"].is_required():
        fields.setdefault("idempotency_key", time_ordered_id())
    return fields
