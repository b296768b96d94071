"""Events about memories, staging and transcripts."""

from typing import Any, Literal, NotRequired

from pydantic import SkipValidation
from typing_extensions import TypedDict

from ledger.domain.events.base import DomainEvent
from ledger.domain.events.claims import Review
from ledger.domain.fields import LayerName
from ledger.domain.shapes import Coordinate


class MemoryContent(TypedDict):
    id: str
    text: str
    salience: float
    origin: str | None
    metadata: dict[str, Any]
    occurred_at: NotRequired[str]
    expires_at: NotRequired[str]
    about: NotRequired[str]
    kind: NotRequired[str]
    coordinates: NotRequired[list[Coordinate]]
    # What a LangGraph item has beyond a memory's fields. Views leave it out.
    item: NotRequired[dict[str, Any]]


ITEM_MADE_FROM = {"vectors": "text", "value": "metadata"}
"""The parts of an `item` that are made from another field, and so must not outlive a change of that field."""


class StagedContent(TypedDict):
    batch: str | None
    memory: MemoryContent


class Bindings(TypedDict):
    action_tool: str | None
    precondition: Any


class Message(TypedDict):
    role: str
    text: str
    occurred_at: NotRequired[str]


class Ground(TypedDict):
    ground: str | None


class StateFacts(TypedDict, total=False):
    """What holds of a memory beyond its revision. `bindings` is the position of the approval, and `by` a stream."""

    review: Literal["approved", "rejected"]
    bindings: int
    mark: Literal["retired", "superseded", "summarised"]
    by: int
    stale: Literal[True]
    reverted: Literal[True]


class MemoryWritten(DomainEvent):
    """A memory got its next revision.

    A published one names its `staged` copy and that copy's `author`. An entry names its `about`, the `dimensions` of
    its coordinates in their order, and the `request` that wrote it, if one did.

    `text_of` is the position of an earlier revision that began the same text. An amendment names the revision whose
    text it `kept`. A reinstatement `copies` a revision, and so does a `stand_in`, which a revert or an erasure makes.
    Each of `sources` is [stream, revision, position at which that revision's text began].
    `grace` marks a change of layer or expiry by an account that could not have deleted the memory.
    """

    type = "memory.written"
    label = "id"
    revision: int
    layer: LayerName
    bucket: Literal["learned", "user"]
    correction: Literal[True] | None = None
    staged: int | None = None
    author: str | None = None
    about: int | None = None
    dimensions: list[int] | None = None
    request: int | None = None
    text_of: int | None = None
    kept: int | None = None
    copies: int | None = None
    stand_in: Literal[True] | None = None
    sources: list[list[int]] | None = None
    state: StateFacts | None = None
    grace: Literal[True] | None = None
    content: SkipValidation[MemoryContent | None] = None


class MemoryStaged(DomainEvent):
    """A memory was set aside, unseen, until it is published or discarded."""

    type = "memory.staged"
    label = "batch"
    layer: LayerName
    bucket: Literal["learned", "user"]
    correction: Literal[True] | None = None
    sources: list[list[int]] | None = None
    content: SkipValidation[StagedContent | None] = None


class MemoryRetired(DomainEvent):
    """The memory was hidden, until its next revision. With `grace`, by an account that could not have deleted it."""

    type = "memory.retired"
    grace: Literal[True] | None = None
    content: SkipValidation[Ground | None] = None


class MemorySuperseded(DomainEvent):
    """The memory on stream `by` took this one's place, and may have `named` it as a source."""

    type = "memory.superseded"
    by: int
    named: Literal[True] | None = None


class MemoryReinstated(Review):
    """The steward's ground for the revision just before it."""

    type = "memory.reinstated"


class ProcedureApproved(DomainEvent):
    """A steward approved one revision of a procedure."""

    type = "procedure.approved"
    revision: int
    content: SkipValidation[Bindings | None] = None


class ProcedureRejected(DomainEvent):
    """A steward rejected one revision of a procedure."""

    type = "procedure.rejected"
    revision: int


class ProcedureExplained(Review):
    """The ground for the verdict just before it. It stands apart, so that erasing it leaves the bindings."""

    type = "procedure.explained"


class MessageAppended(DomainEvent):
    """A message joined the scope's transcript."""

    type = "transcript.appended"
    content: SkipValidation[Message | None] = None


class ReceiptIssued(DomainEvent):
    """A call that read the ledger as of `seen_at` returned these memories, each as [stream, revision]."""

    type = "receipt.issued"
    operation: Literal["recall", "context", "get_record", "inspect"]
    seen_at: int
    items: list[list[int]]
