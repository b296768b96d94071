"""Anthropic's memory tool, with each file kept as a memory."""

from ledger.doors.extras import importing_extra

with importing_extra("anthropic"):
    from ledger.doors.anthropic.memory_tool import AsyncLedgerMemoryTool, LedgerMemoryTool

__all__ = ["AsyncLedgerMemoryTool", "LedgerMemoryTool"]
