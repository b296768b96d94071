"""Finding one's way: the scopes below, the caller's rights, and the ids behind streams."""

from typing import Annotated

from pydantic import Field

from ledger.domain.fields import Count
from ledger.domain.roles import RANK, Role
from ledger.domain.scopes import ROOT, lineage
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Model, Read, Result
from ledger.engine.paging import Listing, Page
from ledger.log import reading
from ledger.operations.stewardship.inbox import Dossier, Inbox
from ledger.operations.stewardship.trends import StatusCounts
from projections import memories, names, stewardship_queries

MOST_COUNTED = 1_000
MOST_ENTRANCES = 100


class ChildScope(Model):
    scope: str
    memories: int = Field(description=f"In its subtree, in any status. Counting stops at {MOST_COUNTED:,}.")
    waiting: int = Field(description="The candidates, suspended claims and draft procedures in its subtree.")


class ScopePage(Page):
    items: list[ChildScope]


class Scopes(Listing, HistoricalRead):
    """List the scopes one level below, by path."""

    example = {"scope": "acme"}

    def read(self, call: Call) -> ScopePage:
        (after,) = self.resume("")
        found = stewardship_queries.children(call.sql, call.scope, call.path, after, self.limit + 1, call.as_of)
        paths, cursor = self.cut(found, lambda path: [path])
        if not paths:
            return ScopePage(position=call.position, items=[], next_cursor=None)
        scopes = [call.services.pseudonyms.scope(path) for path in paths]
        waiting = stewardship_queries.waiting_by_child(call.sql, call.scope, len(scopes[0]), call.as_of)
        items = [
            ChildScope(
                scope=path,
                memories=stewardship_queries.count_memories(call.sql, scope, MOST_COUNTED, call.position),
                waiting=waiting[scope],
            )
            for path, scope in zip(paths, scopes, strict=True)
        ]
        return ScopePage(position=call.position, items=items, next_cursor=cursor)


class CallerStanding(Result):
    account: str
    role: Role | None = Field(description="The highest role whose reads the caller has here.")
    write_role: Role | None = Field(description="The highest role whose writes it has here.")
    entrances: list[str] = Field(
        description=f"With no role here: up to {MOST_ENTRANCES} scopes below in which it has one, the topmost only."
    )
    time: str | None = Field(description="The time of `position`, for a steward.")
    latest: int = Field(description="Where the log ends, whatever `as_of` is.")


def _highest_role(call: Call, *, write: bool) -> Role | None:
    return next((role for role in reversed(RANK) if call.holds(role, write=write)), None)


def _entrances(call: Call) -> list[str]:
    within = call.caller.within
    if within != ROOT and within.startswith(ROOT):
        return []  # A token's scope that was forgotten: a pseudonym, and nothing below it has a name either.
    top = max(call.scope, call.services.pseudonyms.scope(within), key=len)
    if call.holds("reader", top):
        # A server may remember a token's scope from before it was forgotten.
        return [within] if call.caller.token is None or names.scope_is_named(call.sql, top) else []
    paths = stewardship_queries.granted_paths(call.sql, call.actor, top, MOST_ENTRANCES)
    return [path for path in paths if not set(lineage(path)[1:]).intersection(paths)]


class Standing(HistoricalRead):
    """Say who is calling and what it may do here. Rights are today's, whatever `as_of` is."""

    upward = True
    example = {"scope": "acme"}

    def read(self, call: Call) -> CallerStanding:
        role = _highest_role(call, write=False)
        event = reading.envelopes_at(call.sql, [call.position]).get(call.position) if call.holds("steward") else None
        return CallerStanding(
            position=call.position,
            account=call.caller.account,
            role=role,
            write_role=_highest_role(call, write=True),
            entrances=[] if role else _entrances(call),
            time=event["time"] if event else None,
            latest=call.head,
        )


class NamedStream(Model):
    stream: int
    id: str


class Identified(Result):
    items: list[NamedStream] = Field(description="By stream. One that is no memory here or below is left out.")


class Identify(Read):
    """Give the ids of the memories, here and below, that the log names by stream."""

    needs = "steward"
    example = {"scope": "acme", "streams": [7, 12]}

    streams: Annotated[list[Count], Field(max_length=1_000)] = Field(description="Up to 1,000 streams.")

    def read(self, call: Call) -> Identified:
        rows = sorted(memories.by_streams(call.sql, self.streams).values())
        items = [NamedStream(stream=row.stream, id=row.id) for row in rows if row.scope.startswith(call.scope)]
        return Identified(position=call.position, items=items)


class StewardshipMethods:
    inbox = method(Inbox)
    dossier = method(Dossier)
    scopes = method(Scopes)
    status_counts = method(StatusCounts)
    standing = method(Standing)
    identify = method(Identify)
