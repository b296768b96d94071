"""Memory tools and a session for the OpenAI Agents SDK."""

from ledger.doors.extras import importing_extra

with importing_extra("openai-agents"):
    from ledger.doors.openai_agents.session import LedgerSession
    from ledger.doors.openai_agents.tools import memory_tools

__all__ = ["LedgerSession", "memory_tools"]
