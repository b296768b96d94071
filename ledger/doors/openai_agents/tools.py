"""The memory tools, as the SDK's function tools."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from agents import FunctionTool, RunContextWrapper, Tool

from ledger.doors.handles import AnyLedger
from ledger.doors.openai_agents.runs import ORIGIN, current_run
from ledger.doors.tools import MemoryTools


def memory_tools(
    ledger: AnyLedger, scope: str | Callable[[RunContextWrapper[Any]], str], *, allow_erase: bool = False
) -> list[Tool]:
    """Return tools that confine an agent to `scope`, which may be a function of the run's context.

    Agent(name="Assistant", tools=memory_tools(ledger, "acme/alice"))
    """
    memory = MemoryTools(ledger, scope, allow_erase=allow_erase, origin=ORIGIN)

    def function_tool(name: str) -> FunctionTool:
        async def invoke(context: RunContextWrapper[Any], arguments: str) -> str:
            return (await memory.call(name, arguments, run=current_run(), context=context)).text

        tool = memory.tools[name]
        # Strict mode cannot describe `metadata` or `where`, whose keys are free.
        return FunctionTool(name, tool.description, deepcopy(tool.input_schema), invoke, strict_json_schema=False)

    return [function_tool(name) for name in memory.tools]
