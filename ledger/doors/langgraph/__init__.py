"""A LangGraph store on the ledger."""

from typing import TYPE_CHECKING, Any

from ledger.doors.extras import importing_extra

if TYPE_CHECKING:
    from ledger.doors.langgraph.stores import AsyncLedgerStore, LedgerStore

__all__ = ["AsyncLedgerStore", "LedgerStore"]


def __getattr__(name: str) -> Any:
    """Export lazily, since a server answers the operations in `items` without LangGraph installed."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with importing_extra("langgraph"):
        from ledger.doors.langgraph import stores
    return getattr(stores, name)
