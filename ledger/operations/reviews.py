"""Reading claims, and the records that decide them."""

from typing import Annotated

from pydantic import Field

from ledger.domain.errors import Conflict
from ledger.domain.events import Event, claims
from ledger.domain.fields import ANY_CASE, ClaimStatus, Flag, Name
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Model
from ledger.engine.paging import Listing, Page
from ledger.log import reading
from ledger.operations.listings import MemoryListing
from ledger.operations.views import MemoryPage
from projections import names
from projections.memories import IS_CLAIM, MemoryRow
from projections.status import VERDICTS
from projections.visibility import Filter

REVIEW_ROLES = {
    claims.ClaimAdmitted.type: "admission",
    claims.ClaimRejected.type: "admission",
    claims.ClaimChallenged.type: "challenge",
    claims.ChallengeRefuted.type: "refutation",
    claims.ChallengeWithdrawn.type: "withdrawal",
    claims.ClaimRetracted.type: "retraction",
    claims.ClaimPromoted.type: "promotion",
    claims.ClaimSuperseded.type: "supersession",
}
_SLUGS = {"admission": "adm:{id}", "challenge": "chl:{id}", "refutation": "ref:{id}#{challenge}"}


def slug(id: str, event: Event) -> str | None:
    pattern = _SLUGS.get(REVIEW_ROLES[event["type"]])
    return pattern and pattern.format(id=id, **event["facts"])


def find_claim(call: Call, id: str, field: str = "id", *, suspended_too: bool = False) -> MemoryRow:
    row = call.memory(id)
    if row is None or row.sort != "claim" or not (call.may_see(row) or (suspended_too and row.status == "suspended")):
        raise call.missing("claim", id, field)
    return row


def require_unchanged(call: Call, stream: int, version: int, since: int | None) -> None:
    """Refuses a review of something whose stream, now at `version`, has an event after the position `since`."""
    if since is not None and (last := reading.stream_positions(call.sql, stream, version - 1)[-1]) > since:
        raise Conflict(f"it changed at position {last}, after {since}", "unchanged_since")


class Claims(MemoryListing):
    """List the scope's own claims, in every status."""

    example = {"scope": "acme", "status": "candidate"}

    status: Annotated[ClaimStatus, ANY_CASE] | None = Field(default=None, description="Only this status.")
    subtree: Flag = Field(default=False, description="Include the scopes below.")

    def read(self, call: Call) -> MemoryPage:
        return self.downward_page(call, Filter(IS_CLAIM).equal("status", self.status), subtree=self.subtree)


class Review(Model):
    role: str
    slug: str | None
    author: str
    verdict: str | None
    challenge: int | None
    ground: str | None
    evidence_refs: list[dict[str, str]]
    position: int
    time: str


class ReviewPage(Page):
    items: list[Review]


class Reviews(Listing, HistoricalRead):
    """List every verdict on a claim, challenge to it and answer, oldest first."""

    example = {"scope": "acme", "id": "sys:refunds"}

    id: Name = Field(description="The claim's id.")

    def read(self, call: Call) -> ReviewPage:
        (after_version,) = self.resume(1)
        # One more than a page needs, since a promotion takes two events.
        positions = reading.stream_positions(call.sql, find_claim(call, self.id).stream, after_version, self.limit + 2)
        events = reading.events_at(call.sql, [position for position in positions if position <= call.position])
        found = [event for event in events.values() if event["type"] in REVIEW_ROLES]
        page, cursor = self.cut(found, lambda event: [event["version"]])
        authors = names.account_names(call.sql, {event["actor"] for event in page})
        items = [self._review(call, event, authors[event["actor"]]) for event in page]
        return ReviewPage(position=call.position, items=items, next_cursor=cursor)

    def _review(self, call: Call, event: Event, author: str) -> Review:
        content = event["content"] or {}
        if admission := event["facts"].get("admission"):
            # A supersession's ground belongs to the claim that took over, and is erased with that one.
            content = reading.content_at(call.sql, [admission]).get(admission, {})
        return Review(
            role=REVIEW_ROLES[event["type"]],
            slug=slug(self.id, event),
            author=author,
            verdict=VERDICTS.get(event["type"]),
            challenge=event["facts"].get("challenge"),
            ground=content.get("ground"),
            evidence_refs=content.get("evidence_refs", []),
            position=event["position"],
            time=event["time"],
        )


class ReviewMethods:
    claims = method(Claims)
    reviews = method(Reviews)
