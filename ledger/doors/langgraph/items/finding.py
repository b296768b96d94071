"""Reading items: by key, by search, and the scopes that hold any."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from pydantic import SkipValidation

from ledger.domain.fields import MAX_POSITION, AnyText, Count
from ledger.domain.memory import name_key
from ledger.domain.scopes import subtree
from ledger.doors.langgraph.items import ranking
from ledger.doors.langgraph.items.expiry import expired_items, is_expired, refresh_of
from ledger.doors.langgraph.items.stored import IS_ITEM, StoredItem, load, newest_first, value_of
from ledger.engine.call import Call
from ledger.engine.operation import Read, Result, Write
from ledger.log import reading
from projections.names import SCOPES

_MOST_AT_ONCE = 512


class Items(Result):
    items: SkipValidation[list[StoredItem]]


class _ItemRead(Read):
    refresh: bool
    omit_expired: bool

    def follow_up(self, call: Call, result: Items) -> Write | None:
        return refresh_of(call, result.items) if self.refresh else None

    def shows(self, call: Call, item: StoredItem) -> bool:
        return not (self.omit_expired and is_expired(call, item))


class GetItem(_ItemRead):
    id: str

    def read(self, call: Call) -> Items:
        query = f"SELECT written FROM memories WHERE scope = ? AND key = ? AND {IS_ITEM}"
        found = load(call, call.sql.column(query, [call.scope, name_key(call.scope, self.id)]))
        return Items(position=call.position, items=[item for item in found if self.shows(call, item)])


class SearchItems(_ItemRead):
    """The items here and below whose values pass `where`, newest first.

    With a `vector`, those that have one, nearest first. With a `query`, its matches come before the rest.
    """

    limit: Count
    offset: Count
    where: Callable[[dict[str, Any]], bool] | None = None
    query: AnyText | None = None
    vector: bytes | None = None

    def read(self, call: Call) -> Items:
        scores: ranking.Scores = {}
        end = min(self.offset + self.limit, MAX_POSITION)
        # Only a search that passes over nothing knows how many candidates it needs.
        most = None if self.where or self.omit_expired else end
        if self.vector:
            scores = ranking.by_meaning(call, newest_first(call), self.vector)
        elif self.query:
            scores = ranking.by_words(call, self.query, most or MAX_POSITION)
        page = list(islice(self._passing(call, self._ordered(call, scores, most), end), self.offset, end))
        items = load(call, page)
        if scores:
            items = [item._replace(score=scores.get(written)) for written, item in zip(page, items, strict=True)]
        return Items(position=call.position, items=items)

    def _ordered(self, call: Call, scores: ranking.Scores, most: int | None) -> Iterator[int]:
        yield from scores
        if not self.vector:
            yield from (written for written in newest_first(call, limit=most) if written not in scores)

    def _passing(self, call: Call, ordered: Iterator[int], end: int) -> Iterator[int]:
        """Reads in growing batches, and no further than the page needs."""
        size = min(end, _MOST_AT_ONCE)
        while batch := list(islice(ordered, size)):
            if self.where:
                contents = reading.content_at(call.sql, batch)
                batch = [written for written in batch if self.where(value_of(contents[written]))]
            if self.omit_expired:
                batch = [at for at, item in zip(batch, load(call, batch), strict=True) if self.shows(call, item)]
            yield from batch
            size = min(size * 4, _MOST_AT_ONCE)


class Paths(Result):
    paths: list[str]


class ListHolders(Read):
    """The scopes, here and below, that hold an item."""

    omit_expired: bool

    def read(self, call: Call) -> Paths:
        expired = Counter(item.scope for item in expired_items(call)) if self.omit_expired else Counter()
        held = f"FROM memories m WHERE m.scope = s.scope AND {IS_ITEM}"
        rows = call.sql.rows(
            f"SELECT s.scope, s.path, (SELECT {'count(*)' if expired else '1'} {held} LIMIT 1) "
            f"FROM {SCOPES} s WHERE s.scope >= ? AND s.scope < ?",
            subtree(call.scope),
        )
        return Paths(
            position=call.position, paths=[path for scope, path, count in rows if (count or 0) > expired[scope]]
        )
