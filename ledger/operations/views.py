"""A memory as callers see it."""

from collections.abc import Sequence
from typing import Any

import orjson
from pydantic import Field
from typing_extensions import TypedDict

from ledger.domain.memory import CORRECTION_AUTHORITY
from ledger.domain.times import stamp_of
from ledger.engine.call import Call
from ledger.engine.erasure import purges
from ledger.engine.operation import Model, Result
from ledger.engine.paging import Page
from ledger.log.sql import Sql
from projections import memories, names
from projections.memories import MemoryRow


class SourceView(TypedDict):
    scope: str
    id: str
    revision: int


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
    written_at: str | None = Field(default=None, description="When the current revision was written.")
    occurred_at: str | None = None
    expires_at: str | None = None
    derived_from: list[SourceView] = Field(default_factory=list)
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


_STORED = """SELECT position, (SELECT body FROM content c WHERE c.position = e.position), time, facts
    FROM envelopes e WHERE position IN [?]"""


def view_fields(call: Call, rows: Sequence[MemoryRow]) -> list[dict[str, Any]]:
    """The fields of each row's view, less what the caller may not know."""
    if not rows:
        return []
    sql = call.sql
    content, times, facts = _stored_at(sql, [at for row in rows for at in (row.written, row.detail) if at])
    scopes = {row.scope for row in rows}
    paths = names.scope_names(sql, scopes - {call.scope}) | {call.scope: call.path}
    own = {scope for scope in scopes if call.holds("reader", scope)}
    authors = names.account_names(sql, {row.author for row in rows if row.scope in own})
    ids = _ids_named(call, rows, facts)
    sources = _sources(call, {row.written: facts.get(row.written, {}) for row in rows if row.scope in own})
    found = []
    for row in rows:
        fields = {
            **content[row.written],
            **content.get(row.detail or 0, {}),
            "scope": paths[row.scope],
            "revision": row.revision,
            "status": row.status_at(call.now),
            "bucket": row.bucket,
            "layer": row.layer,
            "edited_by": CORRECTION_AUTHORITY if row.sort == "correction" else None,
            "author": authors[row.author] if row.scope in own else None,
            "stream": row.stream,
            "written_at": stamp_of(times[row.written]),
            "derived_from": sources.get(row.written, []),
            "superseded_by": ids.get(row.superseded_by),
        }
        if row.about and "occurred_at" not in fields:
            fields["occurred_at"] = next(filter(None, (each["occurred_at"] for each in fields["coordinates"])), None)
        if row.sort == "claim":
            fields["supersedes"] = [ids[stream] for stream in facts[row.written]["supersedes"] if stream in ids]
            if row.scope not in own and not call.proposed(row):
                # Other evidence, and the author's own word, may name the tenant that proposed it.
                fields["evidence_refs"] = [each for each in fields["evidence_refs"] if each["kind"] == "url"]
                fields["claimed_admission"] = None
        found.append(fields)
    return found


def views(call: Call, rows: Sequence[MemoryRow]) -> list[MemoryView]:
    return [MemoryView(**fields) for fields in view_fields(call, rows)]


def _stored_at(sql: Sql, positions: list[int]) -> tuple[dict[int, Any], dict[int, int], dict[int, Any]]:
    """Content, times and facts, by position. Facts that name no other stream are left out, and so not decoded."""
    content, times, facts = {}, {}, {}
    for position, body, time, text in sql.rows(_STORED, [positions]):
        times[position] = time
        if body:
            content[position] = orjson.loads(body)
        if '"sources"' in text or '"supersedes"' in text:
            facts[position] = orjson.loads(text)
    return content, times, facts


def _ids_named(call: Call, rows: Sequence[MemoryRow], facts: dict[int, Any]) -> dict[int | None, str]:
    """The ids of what the rows replace or were replaced by, less those deleted or hidden from the caller."""
    named = {stream for each in facts.values() for stream in each.get("supersedes", ())}
    named.update(row.superseded_by for row in rows if row.superseded_by)
    others = memories.by_streams(call.sql, named, call.as_of)
    return {stream: other.id for stream, other in others.items() if call.may_see(other)}


def _sources(call: Call, facts: dict[int, Any]) -> dict[int, list[SourceView]]:
    """By position. A source that is erased, or that the caller could not read, is left out."""
    named = {position: each["sources"] for position, each in facts.items() if "sources" in each}
    if not named:
        return {}
    found = memories.by_streams(call.sql, {source for sources in named.values() for source, *_ in sources}, call.as_of)
    being_forgotten = tuple(purge.scope for purge in purges.under_way(call.sql))
    shown = {
        stream: row for stream, row in found.items() if call.may_see(row) and not row.scope.startswith(being_forgotten)
    }
    paths = names.scope_names(call.sql, {row.scope for row in shown.values()})
    return {
        position: [
            {"scope": paths[row.scope], "id": row.id, "revision": revision}
            for source, revision, _ in sources
            if (row := shown.get(source))
        ]
        for position, sources in named.items()
    }
