"""Time to live, on a log that only grows: a read that restarts an item's clock leaves a receipt."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from ledger.domain.decision import Decision
from ledger.domain.events.memories import ReceiptIssued
from ledger.doors.langgraph.items.stored import EXPIRING_LAYER, StoredItem, load, newest_first
from ledger.engine.call import Call
from ledger.engine.operation import Read, Result, Write
from ledger.log import reading
from ledger.operations.deletion import delete_memory
from ledger.operations.erasing import Deleted
from projections import memories

_ITEMS_AT_ONCE = 256


def _slack(ttl: float) -> float:
    """Reads this many minutes after the last receipt leave none. Items live that much longer, so none goes early."""
    return min(ttl / 20, 60)


def _idle_for(call: Call, item: StoredItem, minutes: float) -> bool:
    now = call.services.clock()
    if (now - item.updated).total_seconds() < minutes * 60:
        return False
    receipt = call.sql.value("SELECT max(position) FROM exposures WHERE stream = ?", [item.stream])
    if receipt is None:
        return True
    last_read = datetime.fromisoformat(reading.envelopes_at(call.sql, [receipt])[receipt]["time"])
    return (now - last_read).total_seconds() >= minutes * 60


def is_expired(call: Call, item: StoredItem) -> bool:
    return item.ttl is not None and _idle_for(call, item, item.ttl + _slack(item.ttl))


def expired_items(call: Call) -> Iterator[StoredItem]:
    """Here and below."""
    written = newest_first(call, f"layer = '{EXPIRING_LAYER}'")
    for start in range(0, len(written), _ITEMS_AT_ONCE):
        yield from (item for item in load(call, written[start : start + _ITEMS_AT_ONCE]) if is_expired(call, item))


class _Refresh(Write):
    needs = "reader"
    reads_subtree = True

    seen_at: int
    streams: list[int]

    def decide(self, call: Call) -> Decision:
        decision = call.decision(stores=False)
        by_scope = defaultdict(list)
        for row in memories.by_streams(call.sql, self.streams).values():
            by_scope[row.scope].append([row.stream, row.revision])
        for scope, items in by_scope.items():
            decision.add(ReceiptIssued, {"operation": "recall", "seen_at": self.seen_at, "items": items}, None, scope)
        return decision


def refresh_of(call: Call, items: Sequence[StoredItem]) -> Write | None:
    """The write that restarts these items' clocks, if any is due and the caller may write."""
    due = [item.stream for item in items if item.ttl is not None and _idle_for(call, item, _slack(item.ttl))]
    if due and not call.services.database.is_replica and call.holds("reader", write=True):
        return _Refresh(scope=call.path, seen_at=call.head, streams=due)
    return None


class Expire(Write):
    """Erases an item, unless it has been written or read since it was found to have expired."""

    stream: int

    def decide(self, call: Call) -> Decision:
        row = memories.by_streams(call.sql, [self.stream]).get(self.stream)
        decision = call.decision(stores=False)
        if row and row.scope == call.scope and is_expired(call, *load(call, [row.written])):
            delete_memory(call, decision, row.scope, row.id)
        return decision

    def answer(self, call: Call, decision: Decision) -> Deleted:
        return Deleted(position=decision.position, deleted=bool(decision.events))


class Expired(Result):
    erasures: list[Expire]


class FindExpired(Read):
    def read(self, call: Call) -> Expired:
        erasures = [Expire(scope=item.path, stream=item.stream) for item in expired_items(call)]
        return Expired(position=call.position, erasures=erasures)
