"""`LedgerToolset`: the memory tools, and a briefing from memory in the agent's instructions."""

from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any

from pydantic_ai import AbstractToolset, RunContext, ToolDefinition, ToolFailed, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from ledger.domain.fields import MAX_TEXT
from ledger.doors.handles import AnyLedger
from ledger.doors.tools import INSTRUCTIONS, MemoryTools, Reply

_BRIEFING = "`context` has been called for this request. These are the stored memories that it returned, one a line:"
# The tools read their own arguments, leniently.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema())


class LedgerToolset(AbstractToolset[Any]):
    """Memory tools that confine an agent to `scope`, which may be a function of the run's context.

        Agent(model, toolsets=[LedgerToolset(ledger, "acme/alice")])

    Each run's instructions include up to `context_chars` characters of `context` for its prompt; 0 leaves that out.
    """

    def __init__(
        self,
        ledger: AnyLedger,
        scope: str | Callable[[RunContext[Any]], str],
        *,
        allow_erase: bool = False,
        context_chars: int = 4_000,
        id: str = "memory-ledger",
    ) -> None:
        self._memory = MemoryTools(ledger, scope, allow_erase=allow_erase, origin="pydantic-ai")
        self._context_chars = context_chars
        self._id = id
        self._instructions: str | None = None

    @property
    def id(self) -> str:
        return self._id

    async def for_run(self, ctx: RunContext[Any]) -> "LedgerToolset":
        """Return a copy for one run, to keep that run's briefing in."""
        fresh = copy(self)
        fresh._instructions = None
        return fresh

    async def get_instructions(self, ctx: RunContext[Any]) -> str:
        """Read the briefing once a run, which keeps the provider's prompt cache valid and logs one receipt."""
        if self._instructions is None:
            self._instructions = "\n\n".join([INSTRUCTIONS, *await self._briefing(ctx)])
        return self._instructions

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name, description=tool.description, parameters_json_schema=deepcopy(tool.input_schema)
                ),
                max_retries=ctx.max_retries,
                args_validator=_ANY_OBJECT,
            )
            for name, tool in self._memory.tools.items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        reply = await self._call(name, tool_args, ctx)
        if reply.is_error:
            # Unlike ModelRetry, this cannot end the run after a second refusal.
            raise ToolFailed(reply.text)
        return reply.text

    async def _call(self, name: str, arguments: dict[str, Any], ctx: RunContext[Any]) -> Reply:
        return await self._memory.call(name, arguments, run=ctx.run_id, context=ctx)

    async def _briefing(self, ctx: RunContext[Any]) -> list[str]:
        if not self._context_chars:
            return []
        parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or []
        query = " ".join(part for part in parts if isinstance(part, str))[:MAX_TEXT]
        reply = await self._call("context", {"query": query, "max_chars": self._context_chars}, ctx)
        if reply.data is None:
            return [f"Memory could not be read for this request. {reply.text}"]
        return [_BRIEFING, reply.data["text"]] if reply.data["items"] else []
