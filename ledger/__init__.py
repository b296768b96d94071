"""An event-sourced, append-only ledger for AI agents' memory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ledger.api.async_ledger import AsyncLedger
    from ledger.api.ledger import Ledger
    from ledger.domain.errors import Conflict, Forbidden, Forgotten, Invalid, LedgerError, Limit, NotFound, Unavailable
    from ledger.domain.events import Event
    from ledger.domain.events.erasures import ERASURES
    from ledger.domain.segments import scope_segment
    from ledger.maintenance.checkpoints import make_key
    from ledger.maintenance.folding import ProjectionFailed
    from ledger.maintenance.proofs import check_proof
    from ledger.maintenance.restore import restore
    from ledger.operations.audit.events import EventView
    from ledger.operations.views import MemoryView
    from projections.base import Projection, Rows, Table, on

__all__ = [
    "ERASURES",
    "AsyncLedger",
    "Conflict",
    "Event",
    "EventView",
    "Forbidden",
    "Forgotten",
    "Invalid",
    "Ledger",
    "LedgerError",
    "Limit",
    "MemoryView",
    "NotFound",
    "Projection",
    "ProjectionFailed",
    "Rows",
    "Table",
    "Unavailable",
    "check_proof",
    "make_key",
    "on",
    "restore",
    "scope_segment",
]

_MODULES = {
    "AsyncLedger": "ledger.api.async_ledger",
    "ERASURES": "ledger.domain.events.erasures",
    "Event": "ledger.domain.events",
    "EventView": "ledger.operations.audit.events",
    "Ledger": "ledger.api.ledger",
    "MemoryView": "ledger.operations.views",
    "ProjectionFailed": "ledger.maintenance.folding",
    "check_proof": "ledger.maintenance.proofs",
    "scope_segment": "ledger.domain.segments",
    "make_key": "ledger.maintenance.checkpoints",
    "restore": "ledger.maintenance.restore",
    **dict.fromkeys(("Projection", "Rows", "Table", "on"), "projections.base"),
}


def __getattr__(name: str) -> Any:
    """Exports lazily, so that importing one layer does not load those above it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES.get(name, "ledger.domain.errors")), name)
