"""Every type of event. Importing this package fills `EVENT_TYPES`."""

from ledger.domain.events import claims, erasures, graph, memories, rights
from ledger.domain.events.base import EVENT_TYPES, DomainEvent, Event

__all__ = ["EVENT_TYPES", "DomainEvent", "Event", "claims", "erasures", "graph", "memories", "rights"]
