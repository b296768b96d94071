"""A memory toolset for Pydantic AI."""

from ledger.doors.extras import importing_extra

with importing_extra("pydantic-ai"):
    from ledger.doors.pydantic_ai.toolset import LedgerToolset

__all__ = ["LedgerToolset"]
