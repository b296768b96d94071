"""A memory as callers see it."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from ledger.domain.memory import CORRECTION_AUTHORITY
from ledger.engine.call import Call
from ledger.engine.operation import Model, Result
from ledger.engine.paging import Page
from ledger.log import reading
from projections import memories, names
from projections.memories import MemoryRow


class MemoryView(Model):
    """A memory, a procedure or a claim. The fields of the other two sorts are null or empty."""

    scope: str
    id: str
    revision: int | None
    status: str
    text: str
    bucket: str
    layer: str
    salience: float = 0.5
    origin: str | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)
    edited_by: str | None = None
    author: str | None = None
    about: str | None = None
    kind: str | None = None
    coordinates: list[dict[str, Any]] = Field(default_factory=list)
    action_tool: str | None = None
    precondition: Any = None
    evidence_refs: list[dict[str, str]] = Field(default_factory=list)
    claimed_admission: str | None = None
    supersedes: list[str] = Field(default_factory=list)
    superseded_by: str | None = None
    stance: str | None = None
    stream: int | None = Field(
        default=None, description="Names the memory in the log, and still does after it is deleted."
    )


class RecordResult(Result):
    record: MemoryView


class MemoryPage(Page):
    items: list[MemoryView]


def view_fields(call: Call, rows: Sequence[MemoryRow]) -> list[dict[str, Any]]:
    """The fields of each row's view, less what the caller may not know."""
    if not rows:
        return []
    sql = call.sql
    content = reading.content_at(sql, [position for row in rows for position in (row.written, row.detail) if position])
    scopes = {row.scope for row in rows}
    paths = names.scope_names(sql, scopes - {call.scope}) | {call.scope: call.path}
    own = {scope for scope in scopes if call.holds("reader", scope)}
    authors = names.account_names(sql, {row.author for row in rows if row.scope in own})
    succession = _succession(call, [row for row in rows if row.sort == "claim"])
    return [
        {
            **content[row.written],
            **content.get(row.detail or 0, {}),
            **succession.get(row.stream, {}),
            "scope": paths[row.scope],
            "revision": row.revision,
            "status": row.status,
            "bucket": row.bucket,
            "layer": row.layer,
            "edited_by": CORRECTION_AUTHORITY if row.sort == "correction" else None,
            "author": authors[row.author] if row.scope in own else None,
            "stream": row.stream,
        }
        for row in rows
    ]


def views(call: Call, rows: Sequence[MemoryRow]) -> list[MemoryView]:
    return [MemoryView(**fields) for fields in view_fields(call, rows)]


def _succession(call: Call, claims: Sequence[MemoryRow]) -> dict[int, dict[str, Any]]:
    """The ids that each claim names. One that was deleted, or is hidden from the caller, is left out."""
    if not claims:
        return {}
    proposals = reading.envelopes_at(call.sql, [claim.written for claim in claims])
    asked = {claim.stream: proposals[claim.written]["facts"]["supersedes"] for claim in claims}
    named = {stream for streams in asked.values() for stream in streams} | {claim.superseded_by for claim in claims}
    others = memories.by_streams(call.sql, [stream for stream in named if stream], call.as_of)
    ids: dict[int | None, str] = {stream: other.id for stream, other in others.items() if call.may_see(other)}
    return {
        claim.stream: {
            "supersedes": [ids[stream] for stream in asked[claim.stream] if stream in ids],
            "superseded_by": ids.get(claim.superseded_by),
        }
        for claim in claims
    }
