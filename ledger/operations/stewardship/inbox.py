"""What waits for a steward."""

from collections import Counter
from typing import Annotated, Literal

from pydantic import Field

from ledger.domain.errors import Invalid
from ledger.domain.fields import ANY_CASE, Account, Count, Flag, Name, Scope
from ledger.domain.scopes import lineage
from ledger.engine.call import Call
from ledger.engine.operation import HistoricalRead, Result
from ledger.engine.paging import Listing, Page
from ledger.log import reading
from ledger.operations.audit.events import accounts_called
from ledger.operations.stewardship.cases import Case, cases
from ledger.operations.unsupported import unsupported_claims
from projections import memories
from projections.memories import MemoryRow
from projections.status_queries import FIRST_PLACE, LAST_PLACE, WAITING, Place, Waiting

_UNSUPPORTED = "unsupported"
_STATUSES = (*WAITING, _UNSUPPORTED)
_Place = Annotated[list[Count], Field(min_length=2, max_length=2)]
_SIMILAR_HELP = "Give each candidate the admitted claims most like it."


class InboxPage(Page):
    items: list[Case]
    counts: dict[str, int] = Field(description="How many match `author`, `kind` and the ages, in each status.")
    ahead: int = Field(description="How many that match come before `start`, or before the cursor.")


class Inbox(Listing, HistoricalRead):
    """List the claims and draft procedures that wait for a steward here and below, longest waiting first."""

    needs = "steward"
    example = {"scope": "acme", "status": "suspended"}

    status: Annotated[Literal["candidate", "suspended", "draft", "unsupported"], ANY_CASE] | None = Field(
        default=None, description="Only this status. An admitted claim is `unsupported` once its evidence has gone."
    )
    author: Account | None = Field(default=None, description="Only what this account wrote.")
    kind: Annotated[Literal["claim", "procedure"], ANY_CASE] | None = Field(default=None, description="Only this kind.")
    min_age: Count | None = Field(default=None, description="Only what has waited at least this many seconds.")
    max_age: Count | None = Field(default=None, description="Only what has waited less than this many seconds.")
    start: _Place | None = Field(default=None, description="Only from this place on: a case's `since`, and its stream.")
    end: _Place | None = Field(default=None, description="Only before this place.")
    reverse: Flag = Field(default=False, description="Shortest waiting first.")
    similar: Flag = Field(default=False, description=_SIMILAR_HELP)

    def _matching(self, call: Call) -> Waiting:
        def first_place_younger_than(seconds: int) -> Place:
            return reading.positions_at(call.sql, [max(call.now - seconds * 10**6, 0)], 0, call.head)[0] + 1, 0

        return Waiting(
            call.scope,
            call.as_of,
            call.now,
            [each for each in _STATUSES if self.kind in (None, "procedure" if each == "draft" else "claim")],
            start=FIRST_PLACE if self.max_age is None else first_place_younger_than(self.max_age),
            end=LAST_PLACE if self.min_age is None else first_place_younger_than(self.min_age),
            authors=None if self.author is None else accounts_called(call, self.author),
        )

    def _bounds(self) -> tuple[Place, Place]:
        start = (self.start[0], self.start[1]) if self.start else FIRST_PLACE
        end = (self.end[0], self.end[1]) if self.end else LAST_PLACE
        if self.cursor is None:
            return start, end
        since, stream = self.resume(*FIRST_PLACE)
        return (start, min(end, (since, stream))) if self.reverse else (max(start, (since, stream + 1)), end)

    def read(self, call: Call) -> InboxPage:
        unsupported = {(since, row.stream): row.author for since, row in unsupported_claims(call)}

        def unsupported_among(waiting: Waiting) -> list[Place]:
            candidates = unsupported.items() if _UNSUPPORTED in waiting.statuses else ()
            return [place for place, author in candidates if waiting.holds(place, author)]

        def count(waiting: Waiting) -> Counter[str]:
            return waiting.count_by_status(call.sql) + Counter({_UNSUPPORTED: len(unsupported_among(waiting))})

        matching, (start, end) = self._matching(call), self._bounds()
        listed = matching._replace(statuses=[each for each in matching.statuses if self.status in (None, each)])
        onward = listed.between(start, end)
        found = onward.first_places(call.sql, self.limit + 1, reverse=self.reverse) + unsupported_among(onward)
        page, cursor = self.cut(sorted(found, reverse=self.reverse), lambda place: place)
        rows = memories.by_streams(call.sql, [stream for _, stream in page], call.as_of)
        unsupported_since = {stream: since for since, stream in unsupported}
        return InboxPage(
            position=call.position,
            items=cases(call, [rows[stream] for _, stream in page], unsupported_since, similar=self.similar),
            counts=dict.fromkeys(_STATUSES, 0) | count(matching),
            ahead=count(listed.between(FIRST_PLACE, start)).total(),
            next_cursor=cursor,
        )


class DossierResult(Result):
    case: Case


class Dossier(HistoricalRead):
    """Read one memory as the inbox would give it, whatever its status. An inheritor sees only its own challenges."""

    upward = True
    example = {"scope": "acme", "id": "sys:refunds"}

    id: Name = Field(description="The memory's id.")
    inherited_from: Scope | None = Field(
        default=None, description="The ancestor that holds it. It must be visible, and `as_of` needs no role there."
    )
    similar: Flag = Field(default=False, description=_SIMILAR_HELP)

    def check(self) -> None:
        if self.inherited_from is not None and self.inherited_from not in lineage(self.scope)[1:]:
            raise Invalid("should be a scope above this one", "inherited_from")

    def _row(self, call: Call) -> MemoryRow:
        if self.inherited_from is None:
            return call.find(self.id)
        row = call.memory(self.id, call.services.pseudonyms.scope(self.inherited_from))
        if row is None or not row.visible_at(call.now):
            raise call.missing("inherited memory", self.id)
        return row

    def read(self, call: Call) -> DossierResult:
        row = self._row(call)
        judged_here = row.status == "admitted" and call.holds("steward", row.scope) and row.scope == call.scope
        unsupported_since = {claim.stream: since for since, claim in unsupported_claims(call)} if judged_here else {}
        return DossierResult(
            position=call.position, case=cases(call, [row], unsupported_since, similar=self.similar)[0]
        )
