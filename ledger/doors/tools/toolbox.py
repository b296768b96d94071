"""`MemoryTools`: the tools, bound to a ledger and a scope."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from ledger.api.handle import Backend
from ledger.domain.errors import Forbidden, Unavailable
from ledger.domain.roles import Caller
from ledger.doors.handles import AnyLedger, blocking, for_model, labelled, new_run
from ledger.doors.tools.calling import call_tool
from ledger.doors.tools.definitions import offered_tools
from ledger.doors.tools.replies import Reply, refusal
from ledger.engine.awaiting import in_thread
from ledger.engine.operation import Operation, Result


async def perform_in_thread(backend: Backend, caller: Caller, operation: Operation) -> Result:
    return await in_thread(partial(backend.perform, caller, operation))


class MemoryTools:
    """A model's memory tools, for any agent loop. The model is a writer, confined to `scope`.

        memory = MemoryTools(ledger, "acme/alice")
        reply = await memory.call("remember", {"text": "Alice prefers aisle seats"})

    `scope` may be a function of the `context` that each call passes, so that one agent can serve many people.
    """

    def __init__(
        self, ledger: AnyLedger, scope: str | Callable[[Any], str], *, allow_erase: bool = False, origin: str = "agent"
    ) -> None:
        self._ledger = blocking(ledger) if callable(scope) else for_model(ledger, scope)
        self._scope = scope
        self._origin = origin
        self.tools = offered_tools(allow_erase=allow_erase)
        """By name. Each has a `description` and an `input_schema` to give to the model."""
        self.run = self._ledger.caller.run or new_run(origin)
        """The label of the calls that name no run."""

    async def call(self, name: str, arguments: Any, *, run: str | None = None, context: Any = None) -> Reply:
        """Run a tool with the model's arguments, as a dict or as JSON text. A refusal is a reply, not an exception."""
        if (tool := self.tools.get(name)) is None:
            return Reply(f"invalid: there is no tool {name[:100]!r}; use {', '.join(self.tools)}.")
        ledger = self._ledger
        if callable(self._scope):
            try:
                ledger = await asyncio.to_thread(for_model, ledger, self._scope(context))
            except (Forbidden, Unavailable) as error:
                return refusal(tool, error, None, [])
        caller = labelled(ledger, run or self.run).caller
        return await call_tool(tool, arguments, partial(perform_in_thread, ledger.backend), caller, self._origin)
