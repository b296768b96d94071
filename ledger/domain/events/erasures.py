"""Events that erase. Each names what it erased, so that replay never works that out again."""

from typing import Literal

from ledger.domain.events.base import DomainEvent
from ledger.domain.events.claims import Review


class MemoryDeleted(DomainEvent):
    """The content of these `streams`, and at these `positions`, was erased.

    `memory` is the deleted memory's stream; it is absent when the id had only staged copies, or only parts of streams
    went. `id` is the pseudonym of the deleted id, and `derived` what was to become of its descendants. `revised`
    holds the memories that lost only some revisions. The revisions and staged copies at the positions in `released`
    no longer count the deleted memory among their sources. Those in `withheld` named an erased revision of the
    revised memory, and that source has fallen for good even though an earlier revision has the same text.
    """

    type = "memory.deleted"
    memory: int | None = None
    streams: list[int]
    positions: list[int]
    id: str | None = None
    derived: Literal["erase", "withhold", "keep"] | None = None
    revised: list[int] | None = None
    released: list[int] | None = None
    withheld: list[int] | None = None


class StagingDiscarded(DomainEvent):
    """The staged memories on these `streams` were erased, and these idempotency `keys` are free again."""

    type = "staging.discarded"
    streams: list[int]
    keys: list[str]


class ScopeForgotten(DomainEvent):
    """The content of every earlier event of the scope and below was erased. The facts count what it held."""

    type = "scope.forgotten"
    memories: int
    claims: int
    staged: int
    messages: int


class AccountForgotten(DomainEvent):
    """An account lost its grants, tokens, name and candidates (`streams`), and its reviews' words (`positions`)."""

    type = "account.forgotten"
    account: str
    streams: list[int]
    positions: list[int]


class ContentRedacted(Review):
    """A steward's ground for redacting the event at the position `redacted`. The `memory.deleted` after it erases."""

    type = "content.redacted"
    redacted: int


STREAM_ERASURES = (MemoryDeleted.type, StagingDiscarded.type, AccountForgotten.type)
ERASURES = (*STREAM_ERASURES, ScopeForgotten.type)
