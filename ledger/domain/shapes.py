"""The objects that nest inside calls. They are plain dicts, so callers write them as they would in JSON."""

from typing import Annotated, Any, Literal, NotRequired, TypeVar

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from ledger.domain.fields import (
    ANY_CASE,
    MAX_ITEMS,
    NO_AUTHORITY,
    NULL_IS_ABSENT,
    AnyText,
    Count,
    Labels,
    MemoryId,
    Name,
    Names,
    Ordinal,
    Scope,
    Text,
    Time,
)

T = TypeVar("T")

# Validation fills in every default, so that code can read any field without checking for it.
Maybe = Annotated[T | None, Field(default=None)]
Items = Annotated[list[Annotated[T, NULL_IS_ABSENT]], Field(max_length=MAX_ITEMS, fail_fast=True)]
_EMPTY_MAP: Any = Field(default_factory=dict)
_EMPTY_LIST: Any = Field(default_factory=list)
_closed = with_config(ConfigDict(extra="forbid"))

SemanticClass = Literal["structural", "evidential", "causal", "motivational", "procedural", "constraint"]


@_closed
class Source(TypedDict):
    """A memory that another was derived from: by default, of the same scope and at its current revision."""

    id: Name
    scope: NotRequired[Maybe[Scope]]
    revision: NotRequired[Maybe[Annotated[Count, Field(ge=1)]]]


@_closed
class EvidenceRef(TypedDict):
    """A pointer to what backs a claim or a challenge."""

    kind: Annotated[Literal["receipt", "memory", "url"], ANY_CASE]
    ref: Text
    digest: Text


EvidenceRefs = Annotated[Items[EvidenceRef], Field(min_length=1, max_length=20)]


@_closed
class Dimension(TypedDict):
    """An axis along which an about's entries are filed, such as one conversation."""

    id: Name
    kind: Text
    title: NotRequired[Maybe[AnyText]]
    metadata: NotRequired[Annotated[Labels, _EMPTY_MAP]]


@_closed
class Coordinate(TypedDict):
    """An entry's place in the dimension whose id is `scope_id` and whose kind is `dimension`."""

    dimension: Text
    scope_id: Name
    occurred_at: NotRequired[Maybe[Time]]
    sequence: NotRequired[Maybe[Ordinal]]
    rank: NotRequired[Maybe[Ordinal]]


@_closed
class Entry(TypedDict):
    """A memory, as a record request gives it."""

    id: MemoryId
    kind: Text
    text: Text
    coordinates: NotRequired[Annotated[Items[Coordinate], _EMPTY_LIST]]
    metadata: NotRequired[Annotated[Labels, NO_AUTHORITY, _EMPTY_MAP]]


Relation = TypedDict(
    "Relation",
    {
        "from": Name,
        "to": Name,
        "rel": Text,
        "semantic_class": Annotated[SemanticClass, ANY_CASE],
        "why": NotRequired[Maybe[AnyText]],
        "confidence": NotRequired[Maybe[AnyText]],
        "sequence": NotRequired[Maybe[Ordinal]],
    },
)
Relation.__doc__ = "A directed link. Unless it is structural, it needs `why` and `confidence`."
_closed(Relation)


@_closed
class Evidence(TypedDict):
    """What backs the entries that `supports` names."""

    id: Name
    supports: NotRequired[Annotated[Names, _EMPTY_LIST]]
    text: Text
    source: NotRequired[Maybe[AnyText]]
    time: NotRequired[Maybe[Time]]
    metadata: NotRequired[Annotated[Labels, _EMPTY_MAP]]


@_closed
class Provenance(TypedDict):
    """Who observed what a record request holds, and when."""

    source_kind: Annotated[Literal["human", "agent", "projection", "derived", "unknown"], ANY_CASE]
    source_agent: Text
    observed_at: Time
    correlation_id: NotRequired[Maybe[AnyText]]
    causation_id: NotRequired[Maybe[AnyText]]
