"""Every type of event. Importing this package fills `EVENT_TYPES`."""

from ledger.domain.events import claims, erasures, graph, memories, repairs, rights
from ledger.domain.events.base import EVENT_TYPES, DomainEvent, Event, domain_event

__all__ = [
    "CLAIM_EVENTS",
    "EVENT_TYPES",
    "GROUND_EVENTS",
    "DomainEvent",
    "Event",
    "claims",
    "domain_event",
    "erasures",
    "graph",
    "memories",
    "repairs",
    "rights",
]

CLAIM_EVENTS = {name for name, kind in EVENT_TYPES.items() if kind.__module__ == claims.__name__}
GROUND_EVENTS = {name for name, kind in EVENT_TYPES.items() if issubclass(kind, claims.Review | memories.MemoryRetired)}
"""The types of event whose content is only an account's reasons, on which no state depends."""
