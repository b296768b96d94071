"""Reading items: by key, by search, and the scopes that hold any."""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import chain, islice, zip_longest
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field
from pydantic_core import from_json

from ledger.domain.decision import Decision
from ledger.domain.fields import MAX_POSITION, AnyText, Count, Flag, Name
from ledger.domain.filters import Test, matcher
from ledger.domain.memory import name_key
from ledger.domain.scopes import pseudonym_lineage, subtree
from ledger.doors.langgraph.items import stored
from ledger.doors.langgraph.items.expiry import has_expired, needs_refresh, refresh
from ledger.doors.langgraph.items.stored import IS_ITEM, ItemView, Stored, newest_first
from ledger.engine.call import Call
from ledger.engine.operation import Read, Result, Write
from ledger.maintenance.importing.langgraph_items import Vector
from ledger.operations.receipts import ReceiptedRead, receipt_for
from projections.memories import IS_CLAIM
from projections.names import SCOPES

MAX_SERVED_ITEMS = 1_000
_MOST_AT_ONCE = 512


class Items(Result):
    items: list[ItemView]
    shown: list[Stored] = Field(default_factory=list, exclude=True)


class _AfterRead(Write):
    """Logs a read's receipt, and refreshes the items that it returned."""

    op = "receipt"
    needs = "reader"

    receipt: Write | None
    streams: list[int]

    def decide(self, call: Call) -> Decision:
        decision = self.receipt.decide(call) if self.receipt else call.decision(stores=False)
        refresh(call, decision, self.streams)
        return decision


class _ItemRead(Read):
    receipted_as: ClassVar[ReceiptedRead] = "recall"

    refresh: Flag = False

    def answer_with(self, call: Call, items: list[Stored], scores: dict[int, float]) -> Items:
        return Items.model_construct(position=call.position, items=stored.views(call, items, scores), shown=items)

    def follow_up(self, call: Call, result: Items) -> Write | None:
        # A row has every field of a view that the rule for receipts reads, and costs far less to build.
        shown: list[Any] = [
            each.memory._replace(scope=view["scope"]) for each, view in zip(result.shown, result.items, strict=True)
        ]
        receipt = receipt_for(call, self.receipted_as, shown, None) if shown else None
        due = [each.memory.stream for each in result.shown if self.refresh and needs_refresh(call, each)]
        if due and not call.services.database.is_replica and call.holds("reader", write=True):
            return _AfterRead(scope=call.path, receipt=receipt, streams=due)
        return receipt


class GetItems(_ItemRead):
    """Read those of the ids that are items of this scope."""

    op = "get_items"
    receipted_as = "get_record"
    reads_subtree = False

    ids: Annotated[list[Name], Field(min_length=1, max_length=MAX_SERVED_ITEMS)]

    def read(self, call: Call) -> Items:
        wanted = set(self.ids)
        keys = [name_key(call.scope, id) for id in wanted]
        # A list of one would cost a single `get` a tenth more.
        match, parameter = ("= ?", keys[0]) if len(keys) == 1 else ("IN [?]", keys)
        found = stored.load(call, f"scope = ? AND key {match} AND {IS_ITEM}", [call.scope, parameter, call.now])
        live = [each for each in found if each.content["id"] in wanted and not has_expired(call, each)]
        return self.answer_with(call, live, {})


def filter_test(where: str) -> Test:
    """Return the test of a filter, which is JSON text so that it can hold an infinite bound. Raises ValueError."""
    if not isinstance(wanted := from_json(where), dict):
        raise ValueError("should be the JSON of an object")
    return matcher(wanted, partial=True)


def _well_formed(where: str) -> str:
    filter_test(where)
    return where


class SearchItems(_ItemRead):
    """List the items here and below whose values pass `where`, last updated first.

    With a `vector`, list those that have one, nearest first. Otherwise the matches of a `query` come before the rest.
    With `claims`, the admitted claims of this scope and its ancestors alternate with the items.
    """

    op = "search_items"

    limit: Count
    offset: Count = 0
    where: Annotated[AnyText, AfterValidator(_well_formed)] | None = None
    query: AnyText | None = None
    vector: Vector | None = None
    claims: Flag = False

    def read(self, call: Call) -> Items:
        end = min(self.offset + self.limit, MAX_POSITION - 1)
        scores: dict[int, float] = {}
        found = self._items(call, end, scores)
        if self.claims:
            claims = self._passing(call, self._claims(call), end)
            found = filter(None, chain.from_iterable(zip_longest(found, claims)))
        return self.answer_with(call, list(islice(found, self.offset, end)), scores)

    def _items(self, call: Call, end: int, scores: dict[int, float]) -> Iterator[Stored]:
        """Yield the results in order, and note their scores by stream."""
        if self.vector or self.query:
            from ledger.doors.langgraph.items import ranking

            if self.vector:
                scores.update(ranking.by_meaning(call, self.vector))
            else:
                scores.update(ranking.by_words(call, self.query or "", MAX_POSITION if self.where else end))
            yield from self._passing(call, scores, end)
        if not self.vector:
            rest = (stream for stream in self._streams(call, end) if stream not in scores)
            yield from _last_updated_first(self._passing(call, rest, end))

    def _streams(self, call: Call, end: int) -> Iterator[int]:
        """Yield the items' streams, newest first. Without a filter, the first `end` are nearly always enough."""
        first = [] if self.where else newest_first(call, end + 1)
        yield from (stream for _, stream in first)
        if self.where or len(first) > end:
            yield from (stream for _, stream in newest_first(call)[len(first) :])

    def _claims(self, call: Call) -> list[int]:
        if self.query:
            from ledger.doors.langgraph.items import ranking

            return ranking.claims_by_words(call, self.query)
        admitted = f"scope IN [?] AND {IS_CLAIM} AND status = 'admitted' ORDER BY written DESC"
        return call.sql.column(f"SELECT stream FROM memories WHERE {admitted}", [pseudonym_lineage(call.scope)])

    def _passing(self, call: Call, streams: Iterable[int], end: int) -> Iterator[Stored]:
        """Read content in growing batches, and no further than the page needs."""
        passes = filter_test(self.where) if self.where else None
        remaining, size = iter(streams), min(end, _MOST_AT_ONCE)
        while batch := list(islice(remaining, size)):
            for each in stored.load_visible(call, batch):
                if (not passes or passes(each.value)) and not has_expired(call, each):
                    yield each
            size = min(size * 4, _MOST_AT_ONCE)


class BoundedSearch(SearchItems):
    """A search as a server takes it, so that no reply is of any size."""

    limit: Annotated[Count, Field(le=MAX_SERVED_ITEMS)]


def _last_updated_first(items: Iterator[Stored]) -> Iterator[Stored]:
    """Given items by their latest revision, hold back each one that was only refreshed until its put's turn."""
    waiting: list[tuple[int, Stored]] = []
    for each in items:
        heappush(waiting, (-each.put, each))
        while waiting and -waiting[0][0] >= each.memory.written:
            yield heappop(waiting)[1]
    yield from (each for _, each in sorted(waiting))


class Scopes(Result):
    paths: list[str]


class ListScopes(Read):
    """List the scopes, here and below, that hold an item."""

    op = "list_item_scopes"

    def read(self, call: Call) -> Scopes:
        holds_one = f"EXISTS (SELECT 1 FROM memories m WHERE m.scope = s.scope AND {IS_ITEM})"
        query = f"SELECT s.path FROM {SCOPES} s WHERE s.scope >= ? AND s.scope < ? AND {holds_one}"
        return Scopes(position=call.position, paths=call.sql.column(query, [*subtree(call.scope), call.now]))
