"""Events of a record request. Its entries are `memory.written` events.

When a revert returns a relation or evidence to an earlier version, the new event `copies` that version's position.
"""

from pydantic import SkipValidation
from typing_extensions import TypedDict

from ledger.domain.events.base import DomainEvent
from ledger.domain.shapes import Dimension, Provenance, SemanticClass


class AboutContent(TypedDict):
    id: str


class RequestContent(TypedDict):
    about: str
    provenance: Provenance | None
    idempotency_key: str


class RelationContent(TypedDict):
    rel: str
    why: str | None
    confidence: str | None
    sequence: int | None


class EvidenceContent(TypedDict):
    id: str
    text: str
    source: str | None
    time: str | None
    metadata: dict[str, str]


class AboutOpened(DomainEvent):
    """A scope got a new subject to file entries under."""

    type = "about.opened"
    label = "id"
    content: SkipValidation[AboutContent | None] = None


class RequestRecorded(DomainEvent):
    """A record request was accepted. The events of its new dimensions, then of its items, follow in this order."""

    type = "request.recorded"
    about: int
    dimensions: int
    entries: int
    relations: int
    evidence: int
    content: SkipValidation[RequestContent | None] = None


class DimensionDeclared(DomainEvent):
    """An about got a new dimension."""

    type = "dimension.declared"
    label = "id"
    about: int
    content: SkipValidation[Dimension | None] = None


class RelationRecorded(DomainEvent):
    """A link from the thing on stream `source` to the thing on stream `target` was made or replaced."""

    type = "relation.recorded"
    about: int
    request: int
    source: int
    target: int
    semantic_class: SemanticClass
    copies: int | None = None
    content: SkipValidation[RelationContent | None] = None


class EvidenceRecorded(DomainEvent):
    """Evidence for the entries on the streams in `supports` was added or replaced."""

    type = "evidence.recorded"
    label = "id"
    about: int
    request: int
    supports: list[int]
    copies: int | None = None
    content: SkipValidation[EvidenceContent | None] = None
