"""A memory service for Google's Agent Development Kit."""

from ledger.doors.extras import importing_extra

with importing_extra("adk"):
    from ledger.doors.adk.service import LedgerMemoryService

__all__ = ["LedgerMemoryService"]
