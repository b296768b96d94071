"""An event-sourced, append-only ledger for AI agents' memory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ledger.api.async_ledger import AsyncLedger
    from ledger.api.ledger import Ledger
    from ledger.domain.errors import Conflict, Forbidden, Forgotten, Invalid, LedgerError, Limit, NotFound, Unavailable
    from ledger.operations.views import MemoryView

__all__ = [
    "AsyncLedger",
    "Conflict",
    "Forbidden",
    "Forgotten",
    "Invalid",
    "Ledger",
    "LedgerError",
    "Limit",
    "MemoryView",
    "NotFound",
    "Unavailable",
]

_MODULES = {"AsyncLedger": "api.async_ledger", "Ledger": "api.ledger", "MemoryView": "operations.views"}


def __getattr__(name: str) -> Any:
    """Exports lazily, so that importing one layer does not load those above it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'domain.errors')}"), name)
