"""The steward's console: server-rendered pages over the catalogue."""

from ledger.doors.console.app import create_console

__all__ = ["create_console"]
