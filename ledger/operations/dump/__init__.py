"""A person's own copy: all that is held about a scope or an account, and nothing of any other tenant."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice

from pydantic import Field

from ledger.domain.fields import Account
from ledger.domain.scopes import subtree
from ledger.engine.call import Call
from ledger.engine.erasure import purges
from ledger.engine.methods import method
from ledger.engine.paging import Listing, Page
from ledger.log import finding, reading
from ledger.operations.audit.events import accounts_called
from ledger.operations.dump.items import KINDS, SENT_UPWARD, Describer, Held
from ledger.operations.sent_upward import sent_upward
from projections import lineage, memories, staging

__all__ = ["Dump", "DumpMethods", "DumpPage", "Held"]


class DumpPage(Page):
    items: list[Held] = Field(description="A page of long texts may be shorter than `limit`.")


class Dump(Listing):
    """List all that is held here and below, what came from it elsewhere, and when it was recalled."""

    needs = "steward"
    example = {"scope": "acme/alice"}

    account: Account | None = Field(default=None, description="Instead, all that this account did here and below.")

    def read(self, call: Call) -> DumpPage:
        sql = call.sql
        call.wait_for_purges()
        actors = accounts_called(call, self.account) if self.account else None
        wanted = finding.Selection(call.scope, list(KINDS), actors)
        found = list(islice(self._remaining(call, wanted), self.limit + 1))
        page, cursor = self.cut(found, lambda key: key)
        positions = purges.light_enough(sql, [position for _, position in page])
        if len(positions) < len(page):
            cursor = self.cursor_after(page[len(positions) - 1])
        events = reading.events_at(sql, positions)
        items = Describer(call, [events[position] for position in positions]).items()
        return DumpPage(position=call.position, items=items, next_cursor=cursor)

    def _remaining(self, call: Call, wanted: finding.Selection) -> Iterator[tuple[int, int]]:
        """(0, position) for each thing here, and then (head, position) for each that was elsewhere at that head."""
        sql, size = call.sql, self.limit + 1
        part, after = self.resume(0, 0)
        while not part:
            found = finding.find(sql, wanted, after, call.head, size)
            if wanted.actors:
                found += staging.published_for(sql, wanted, after, call.head, size, newest_first=False)
            found = sorted(set(found))[:size]
            yield from ((0, position) for position in _still_held(call, found, wanted.actors))
            part, after = (0, found[-1]) if found else (call.head or 1, 0)
        outside = [] if self.account else _elsewhere_for_all_pages(call, part)
        for start in range(bisect_right(outside, after), len(outside), size):
            yield from ((part, position) for position in _still_held(call, outside[start : start + size], None))


def _still_held(call: Call, positions: list[int], authors: Sequence[str] | None) -> list[int]:
    """Leaves out what is erased and, in an account's dump, the revisions that it only published or copied."""
    unerased = set(reading.with_content(call.sql, positions))
    return [
        position
        for position, event in reading.envelopes_at(call.sql, positions).items()
        if (position in unerased or event["commitment"] is None)
        and (not authors or event["facts"].get("author", event["actor"]) in authors)
    ]


def _elsewhere_for_all_pages(call: Call, head: int) -> list[int]:
    """Keeps the last dump's list, since finding it again for each page would take quadratic time."""
    key = (call.sql.server, call.scope, head)
    kept: tuple[object, list[int]] | None = call.services.shared.get("last dump")
    if kept is None or kept[0] != key:
        kept = call.services.shared["last dump"] = key, _elsewhere(call)
    return kept[1]


def _elsewhere(call: Call) -> list[int]:
    """What came from the subtree and lies outside it: proposals, descendants, and receipts that name its memories."""
    sql = call.sql
    found = set(sent_upward(call, SENT_UPWARD))
    sources = {edge.source for edge in lineage.naming_from_outside(sql, call.scope)}
    descendants = memories.by_streams(sql, set[int]().union(*lineage.descendants(sql, sources))).values()
    found.update(row.written for row in descendants if not row.scope.startswith(call.scope))
    shown = (
        "SELECT position FROM exposures WHERE stream IN (SELECT stream FROM memories WHERE scope >= ? AND scope < ?)"
    )
    outside = f"SELECT position FROM events WHERE position IN ({shown}) AND NOT (scope >= ? AND scope < ?)"
    return sorted(found.union(sql.column(outside, subtree(call.scope) * 2)))


class DumpMethods:
    dump = method(Dump)
