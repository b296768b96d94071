"""A LangGraph store on the ledger."""

try:
    import langgraph.store.base  # noqa: F401
except ModuleNotFoundError as missing:
    raise ImportError("the LangGraph store needs an extra: pip install 'memory-ledger[langgraph]'") from missing

from ledger.doors.langgraph.stores import AsyncLedgerStore, LedgerStore

__all__ = ["AsyncLedgerStore", "LedgerStore"]
