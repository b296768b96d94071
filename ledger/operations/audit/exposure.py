"""Who was shown a memory."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, cast

from pydantic import Field

from ledger.domain.events import Event
from ledger.domain.fields import MAX_POSITION, Flag
from ledger.engine.call import Call
from ledger.engine.operation import Model
from ledger.engine.paging import Page
from ledger.log import reading
from ledger.log.sql import Row
from ledger.operations.audit.events import event_fields
from ledger.operations.audit.history import OfOneMemory
from ledger.operations.read_ahead import ReadAheadListing
from projections import exposures, lineage, memories, names, policies
from projections.event_names import EventNames
from projections.memories import MemoryRow


class Showing(Model):
    position: int
    time: str
    actor: str
    scope: str = Field(description="Where the read was made.")
    run: str | None
    operation: str = Field(description="The read, such as `recall` or `context`.")
    id: str | None = Field(description="The memory that was shown; null once it is erased.")
    memory_scope: str | None
    stream: int
    revision: int


class ExposurePage(Page):
    items: list[Showing]
    accounts: list[str] = Field(description="Over all pages, as are the next three.")
    runs: list[str]
    total: int
    elsewhere: int = Field(description="Showings in, or of memories of, scopes where the caller has no role.")
    complete: bool = Field(description="Whether the policy has had every recall of these memories receipted.")


class Exposure(OfOneMemory, ReadAheadListing):
    """List who was shown a memory, and in which runs: the receipts that name it, oldest first."""

    example = {"scope": "acme", "id": "sys:refunds"}

    descendants: Flag = Field(default=False, description="Include the memories that were derived from it.")

    def read(self, call: Call) -> ExposurePage:
        return self.next_page(call, Exposure._read_page, attrgetter("position", "stream"))

    def _read_page(self, call: Call) -> ExposurePage:
        sql, first = call.sql, self.first_event(call)
        streams = {first["stream"]}.union(*(lineage.descendants(sql, [first["stream"]]) if self.descendants else ()))
        rows = memories.by_streams(sql, streams)
        scope_of = {stream: row.scope for stream, row in rows.items()} | {first["stream"]: first["scope"]}
        readable = [stream for stream, scope in scope_of.items() if call.holds("reader", scope)]
        groups = [group for group in exposures.audiences(sql, readable) if call.holds("reader", group.scope)]
        start = (MAX_POSITION, 0) if self.reverse else (0, 0)
        scopes = list({group.scope for group in groups})
        found = exposures.receipts(
            sql, readable, scopes, self.resume(*start), self.limit + 1, newest_first=self.reverse
        )
        page, cursor = self.cut(found, lambda row: row[:2])
        total = sum(group.showings for group in groups)
        return ExposurePage(
            position=call.position,
            items=_showings(call, page, rows),
            next_cursor=cursor,
            **_accounts_and_runs(call, groups),
            total=total,
            elsewhere=exposures.count(sql, list(scope_of)) - total,
            complete=_always_receipted(call, scope_of),
        )


def _showings(call: Call, page: Sequence[Row], rows: dict[int, MemoryRow]) -> list[Showing]:
    """Describe each (position, stream, revision). `rows` holds the memories that are not erased, by stream."""
    events = reading.envelopes_at(call.sql, {position for position, _, _ in page})
    receipts = dict(zip(events, event_fields(call.sql, events.values()), strict=True))
    paths = names.scope_names(call.sql, {rows[stream].scope for _, stream, _ in page if stream in rows})
    showings = []
    for position, stream, revision in page:
        row, receipt = rows.get(stream), receipts[position]
        memory = {
            "id": row and row.id,
            "memory_scope": row and paths[row.scope],
            "stream": stream,
            "revision": revision,
        }
        showings.append(Showing(**receipt | memory, operation=receipt["facts"]["operation"]))
    return showings


def _accounts_and_runs(call: Call, groups: list[exposures.Audience]) -> dict[str, Any]:
    # An erased name shows on no earlier receipt, so a group's first and last may differ.
    ends = [
        cast(
            Event,
            {"position": at, "scope": group.scope, "actor": group.actor, "facts": {}}
            | ({"run": group.run} if group.run else {}),
        )
        for group in groups
        for at in (group.first, group.last)
    ]
    named = EventNames(call.sql, ends)
    return {
        "accounts": sorted({named.account(event, event["actor"]) for event in ends}),
        "runs": sorted({run for event in ends if (run := named.run(event))}),
    }


def _always_receipted(call: Call, scope_of: dict[int, str]) -> bool:
    """Say whether each scope has receipted every recall since the oldest of these memories was written there."""
    oldest = {scope: stream for stream, scope in sorted(scope_of.items(), reverse=True)}
    since = (policy for scope, stream in oldest.items() for policy in policies.policies_since(call.sql, scope, stream))
    return all(policy.receipts == "all" for policy in since)
