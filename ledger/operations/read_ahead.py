"""Listings whose every page costs as much as the whole listing, since no index holds the items in their order.

From the second page on, such a listing reads several pages at once, more each time, and keeps the rest for the calls
that follow. Paging through everything then costs a few passes over the items, and not one pass for each page.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeVar, cast

from ledger.domain.events.memories import MemoryWritten, MessageAppended, ReceiptIssued
from ledger.domain.events.rights import RunNamed, ScopeNamed
from ledger.engine.call import Call
from ledger.engine.paging import Listing, Page
from projections.search.cache import Cache

P = TypeVar("P", bound=Page)

_GROWTH = 4
_MOST_ITEMS = 20_000
_BUDGET_BYTES = 64 * 2**20
_BYTES_PER_ITEM = 1_500
_KEPT_MICROSECONDS = 10 * 10**6
_MOST_EVENTS_CHECKED = 5_000
# As the first event of a stream and with no sources, these change no right, name, status or descent.
_UNRELATED = [each.type for each in (MemoryWritten, MessageAppended, ReceiptIssued, RunNamed, ScopeNamed)]
_RELATED_EVENT = """SELECT 1 WHERE EXISTS (SELECT 1 FROM ledger_derived WHERE position > ?) OR EXISTS (
    SELECT 1 FROM envelopes e WHERE position > ?
    AND (version + 0 > 1 OR (SELECT type FROM headers h WHERE h.header = e.header) NOT IN [?]))"""


class _Kept(NamedTuple):
    """Items that were read ahead, as one long page, and the cursor that leads to the first of them."""

    page: Any
    cursor: str | None
    size: int
    """How many items were asked for when the page was read."""
    head: int
    time: int

    def is_current(self, call: Call) -> bool:
        recent = 0 <= call.head - self.head <= _MOST_EVENTS_CHECKED and abs(call.now - self.time) < _KEPT_MICROSECONDS
        return recent and not call.sql.row(_RELATED_EVENT, [self.head, self.head, _UNRELATED])


class ReadAheadListing(Listing):
    def next_page(
        self, call: Call, read_page: Callable[[Self, Call], P], sort_key: Callable[[Any], Sequence[Any]]
    ) -> P:
        """Answer with one page. `read_page` reads as many items as the `limit` of the listing that it is given."""
        if self.cursor is None:
            return read_page(self, call)
        caches = call.services.database.caches
        cache: Cache = caches.setdefault("read ahead", Cache(_BUDGET_BYTES))
        key = call.caller, self.op, self.model_dump_json(exclude={"cursor"})
        kept: _Kept | None = cache.get(key)
        if kept and not (kept.cursor == self.cursor and kept.is_current(call)):
            kept = None
        # The last page is always read afresh, so that it ends with what was added meanwhile.
        if kept is None or len(kept.page.items) <= self.limit:
            size = min(_GROWTH * (kept.size if kept else self.limit), _MOST_ITEMS)
            page = read_page(self.model_copy(update={"limit": size}), call)
            kept = _Kept(page, self.cursor, size, call.head, call.now)
        items, cursor = self.cut(kept.page.items, sort_key)
        rest = kept.page.model_copy(update={"items": kept.page.items[self.limit :]})
        cache.put((key, kept._replace(page=rest, cursor=cursor), len(rest.items) * _BYTES_PER_ITEM))
        return cast(P, kept.page.model_copy(update={"items": items, "next_cursor": cursor}))
