"""What a revert changes, as a steward reads it before and after."""

from typing import Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from ledger.domain.decision import Decision
from ledger.domain.events import Event
from ledger.domain.events.memories import MemoryWritten
from ledger.domain.memory import MemoryRow
from ledger.engine.call import Call
from ledger.engine.operation import Model, Result
from ledger.log import reading
from ledger.operations.cascade import Cascade
from ledger.operations.repair.reversal import Reversal
from ledger.operations.sources import sources_kept
from projections import memories, names

MOST_CHANGES_LISTED = 1_000

# A memory before and after.
Change = tuple[MemoryRow, MemoryRow]


class Side(Model):
    status: str
    text: str


class RevertedMemory(Model):
    scope: str
    id: str
    before: Side
    after: Side


class LeftAlone(Model):
    scope: str
    id: str
    why: Literal["rewritten", "admitted", "verdict"] = Field(
        description="A revision outside the selection lies on top; a steward admitted it; or the selection judged it."
    )


class RevertCounts(TypedDict):
    changed: int
    discarded: int
    messages: int


class Reverted(Result):
    changes: list[RevertedMemory] = Field(
        description=f"The first {MOST_CHANGES_LISTED:,}, descendants included, in scopes where the caller has a role."
    )
    left: list[LeftAlone] = Field(description="What a steward should look at by hand.")
    counts: RevertCounts
    accounts: list[str] = Field(description="Whose writes are selected.")


def settle_and_describe(call: Call, decision: Decision, reversal: Reversal) -> dict[str, Any]:
    """Adds the cascade to the decision, and returns the fields of `Reverted`."""
    cascade = Cascade(call, decision)
    cascade.settle()
    pairs = [(cascade.before[stream], after) for stream, after in cascade.after.items() if after]
    copies = {event["position"]: event for event in decision.events if event["type"] == MemoryWritten.type}
    changed = _those_that_differ(call, pairs, copies)
    rows = memories.by_streams(call.sql, {stream for stream, _ in reversal.left})
    scopes = {row.scope for row, _ in changed} | {row.scope for row in rows.values()}
    paths = names.scope_names(call.sql, {scope for scope in scopes if call.holds("reader", scope)})
    listed = sorted(
        (paths[before.scope], before.id, before, after) for before, after in changed if before.scope in paths
    )
    listed = listed[:MOST_CHANGES_LISTED]
    content = reading.content_at(call.sql, [before.written for _, _, before, _ in listed])
    content |= {position: copy["content"] for position, copy in copies.items()}

    def side(row: MemoryRow) -> dict[str, str]:
        return {"status": row.status_at(call.now), "text": content[row.written]["text"]}

    left = sorted((paths[rows[stream].scope], rows[stream].id, why) for stream, why in reversal.left)
    return {
        "changes": [
            {"scope": scope, "id": id, "before": side(old), "after": side(new)} for scope, id, old, new in listed
        ],
        "left": [{"scope": scope, "id": id, "why": why} for scope, id, why in left],
        "counts": {"changed": len(changed), "discarded": reversal.discarded, "messages": reversal.messages},
        "accounts": sorted(names.account_names(call.sql, reversal.authors).values()),
    }


def _those_that_differ(call: Call, pairs: list[Change], copies: dict[int, Event]) -> list[Change]:
    """The pairs whose text, fields or status differ. `copies` holds the revisions that the revert adds, by position."""
    replaced = reading.events_at(call.sql, [before.written for before, after in pairs if after.written in copies])
    for position, sources in sources_kept(call, replaced.values()).items():
        replaced[position]["facts"]["sources"] = sources or None
    bindings = reading.content_at(call.sql, {row.detail for pair in pairs for row in pair if row.detail})

    def state(row: MemoryRow, revision: Event | None) -> tuple[Any, ...]:
        fields = revision and (revision["content"], revision["facts"].get("sources"))
        bound = {name: value for name, value in bindings.get(row.detail or 0, {}).items() if value is not None}
        return row.status_at(call.now), row.sort, row.layer, row.bucket, bound, fields

    return [
        (before, after)
        for before, after in pairs
        if state(before, replaced.get(before.written)) != state(after, copies.get(after.written))
    ]
