"""Time to live. An item's `ttl` sets its memory's `expires_at`, and a read moves that on with a new revision."""

from collections.abc import Sequence
from functools import partial

from ledger.domain.decision import Decision
from ledger.domain.fields import Count
from ledger.domain.scopes import subtree
from ledger.domain.times import parse_micros
from ledger.doors.langgraph.items.stored import Stored, load, load_visible
from ledger.engine.call import Call
from ledger.engine.operation import Read, Result
from ledger.log import reading
from ledger.maintenance.importing.langgraph_items import EXPIRING_LAYER, expiry_after
from ledger.operations.erasing import DeleteRecord
from ledger.operations.revisions import add_revision, current_revision
from ledger.operations.sources import sources_kept
from projections import memories, names

_MINUTE = 60_000_000
_ITEMS_AT_ONCE = 256


def _expires(call: Call, stored: Stored) -> int | None:
    """Return when an item with a `ttl` expires, in microseconds, or None for any other memory."""
    if "ttl" not in stored.item or stored.memory.layer != EXPIRING_LAYER:
        return None
    if "expires_at" in stored.content:
        return parse_micros(stored.content["expires_at"])
    # Format 1 had no `expires_at`, and logged a refresh as a receipt.
    receipt = call.sql.value("SELECT max(position) FROM exposures WHERE stream = ?", [stored.memory.stream])
    last_used = max(stored.memory.written, receipt or 0)
    return parse_micros(expiry_after(reading.times_at(call.sql, [last_used])[last_used], stored.item["ttl"]))


def has_expired(call: Call, stored: Stored) -> bool:
    return (expires := _expires(call, stored)) is not None and expires <= call.now


def needs_refresh(call: Call, stored: Stored) -> bool:
    """Return whether the item would not outlive its whole `ttl`, counted from now."""
    return (expires := _expires(call, stored)) is not None and expires <= call.now + stored.item["ttl"] * _MINUTE


def refresh(call: Call, decision: Decision, streams: Sequence[int]) -> None:
    """Add a revision that differs only in its expiry, for each of these items that still needs one.

    The ledger makes it, and not the reader, so that the item keeps its author and belongs to no reader's run.
    """
    decision.continue_as_ledger()
    rows = memories.by_streams(call.sql, streams)
    for stored in filter(partial(needs_refresh, call), load_visible(call, streams)):
        row = rows[stored.memory.stream]
        current = current_revision(call, row)
        facts = {"layer": row.layer, "bucket": row.bucket, "author": row.author, "kept": row.written}
        if sources := sources_kept(call, [current.event]).get(row.written):
            facts["sources"] = sources
        changes = {
            "expires_at": expiry_after(call.now, stored.item["ttl"]),
            "item": stored.item | {"refreshed": [row.revision + 1, stored.put]},
        }
        add_revision(call, decision, row.scope, current, facts, stored.content | changes)


class ExpiredItems(Result):
    items: list[tuple[str, str]]
    """Each is a scope and an id."""
    next_after: int | None


class FindExpired(Read):
    """List the items here and below whose `ttl` has run out, written after the position `after`, a batch at a time."""

    op = "find_expired_items"

    after: Count = 0

    def read(self, call: Call) -> ExpiredItems:
        # Spelt so that only the index on layers serves, and no ordinary memory is read.
        expiring = f"layer <> 'semantic' AND layer = '{EXPIRING_LAYER}'"
        due = f"{expiring} AND (expires IS NULL OR expires <= ?) AND written > ?"
        where = f"scope || '' >= ? AND scope || '' < ? AND {due} ORDER BY written LIMIT {_ITEMS_AT_ONCE}"
        batch = load(call, where, [*subtree(call.scope), call.now, self.after])
        expired = [each for each in batch if has_expired(call, each)]
        paths = names.scope_names(call.sql, {each.memory.scope for each in expired})
        return ExpiredItems(
            position=call.position,
            items=[(paths[each.memory.scope], each.content["id"]) for each in expired],
            next_after=batch[-1].memory.written if len(batch) == _ITEMS_AT_ONCE else None,
        )


class EraseExpired(DeleteRecord):
    """Erase an item, unless it has been written or read since it was found to have expired."""

    op = "erase_expired_item"

    def decide(self, call: Call) -> Decision:
        row = call.memory(self.id)
        if row and has_expired(call, *load(call, "stream = ?", [row.stream])):
            return super().decide(call)
        return call.decision(stores=False)
