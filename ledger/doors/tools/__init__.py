"""The memory tools that a model gets. The MCP server and each framework adapter translate these."""

from ledger.doors.tools.definitions import INSTRUCTIONS, Tool
from ledger.doors.tools.replies import Reply
from ledger.doors.tools.toolbox import MemoryTools

__all__ = ["INSTRUCTIONS", "MemoryTools", "Reply", "Tool"]
