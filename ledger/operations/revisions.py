"""Deciding a memory's next revision: who may write over what, and what carries over."""

from collections.abc import Collection
from typing import Any, NamedTuple

from ledger.domain.decision import Decision
from ledger.domain.errors import Conflict, Forbidden
from ledger.domain.events import Event
from ledger.domain.events.memories import MemoryWritten
from ledger.domain.memory import MemoryRow
from ledger.engine.call import Call
from ledger.operations.authorship import may_delete

# The fields that only `record` changes, which any other write carries over.
_PLACE_FACTS = ("about", "dimensions")
_PLACE_CONTENT = ("about", "kind", "coordinates")


class Current(NamedTuple):
    """A memory's state, and the event of its current revision."""

    row: MemoryRow
    event: Event


def current_revisions(call: Call, rows: Collection[MemoryRow]) -> dict[tuple[str, str], Current]:
    """By (scope, id)."""
    events = call.ahead.events_at(call.sql, [row.written for row in rows])
    return {(row.scope, row.id): Current(row, events[row.written]) for row in rows}


def current_revision(call: Call, row: MemoryRow) -> Current:
    return current_revisions(call, [row])[row.scope, row.id]


def reserved_for_stewards(row: MemoryRow | None, layer: str) -> str | None:
    """Why only a steward may put a revision of this layer over the memory, if that is so."""
    if row and row.sort == "correction":
        return f"{row.id!r} is a correction, which only a steward may replace, retire or delete"
    if row and row.layer == "procedural" != layer:
        return f"{row.id!r} is a procedure, so only a steward may give it another layer; pass the layer procedural"
    return None


def require_right_to_replace(call: Call, row: MemoryRow | None, layer: str) -> None:
    if row and (reason := reserved_for_stewards(row, layer)) and not call.holds("steward", row.scope, write=True):
        raise Forbidden(reason)


def expect_revision(row: MemoryRow | None, expected: int | None) -> None:
    if expected is not None and expected != (row.revision if row else 0):
        found = f"it is at revision {row.revision}" if row else "it does not exist"
        raise Conflict(f"expected revision {expected}, but {found}", "expected_revision")


def add_revision(
    call: Call, decision: Decision, scope: str, current: Current | None, facts: dict[str, Any], content: Any
) -> Event:
    """Adds the next revision. `facts` holds `layer`, `bucket` and whatever else this write knows."""
    if current is None:
        # A sweep would also take the copies that others have staged under this id.
        if "expires_at" in content and not may_delete(call, scope, content["id"], None, facts.get("author")):
            facts = facts | {"grace": True}
        return decision.add(MemoryWritten, {"revision": 1, **facts}, content, scope)
    row, before = current
    facts = {"revision": row.revision + 1, **facts}
    if row.about and "about" not in facts:
        facts |= {name: before["facts"][name] for name in _PLACE_FACTS}
        content = content | {name: before["content"][name] for name in _PLACE_CONTENT}
    if content["text"] == before["content"]["text"]:
        facts["text_of"] = row.text
    expires = content.get("expires_at")
    nearer_a_sweep = facts["layer"] != row.layer or expires not in (None, before["content"].get("expires_at"))
    if nearer_a_sweep and not may_delete(call, scope, row.id, row, facts.get("author")):
        facts["grace"] = True
    return decision.add(MemoryWritten, facts, content, scope, (row.stream, row.version))
