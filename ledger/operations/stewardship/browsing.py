"""The scopes below, the caller's rights, and the memories and accounts that the ledger knows."""

from typing import Annotated

from pydantic import Field

from ledger.domain.errors import Invalid
from ledger.domain.fields import Account, Count
from ledger.domain.roles import RANK, Role
from ledger.domain.scopes import ROOT, lineage
from ledger.domain.times import stamp_of
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Model, Read, Result
from ledger.engine.paging import Listing, Page
from ledger.log import reading
from ledger.operations.stewardship.inbox import Dossier, Inbox
from ledger.operations.stewardship.outcomes import Outcome
from ledger.operations.stewardship.trends import StatusCounts
from ledger.operations.unsupported import unsupported_claims
from projections import memories, names, scope_queries
from projections.status_queries import Waiting

MOST_COUNTED = 1_000
MOST_ENTRANCES = 100


class ChildScope(Model):
    scope: str
    memories: int = Field(description=f"In its subtree, in any status. Counting stops at {MOST_COUNTED:,}.")
    waiting: int = Field(description="The cases in its subtree that wait for a steward.")


class ScopePage(Page):
    items: list[ChildScope]


class Scopes(Listing, HistoricalRead):
    """List the scopes one level below, by path."""

    example = {"scope": "acme"}

    def read(self, call: Call) -> ScopePage:
        (after,) = self.resume("")
        found = scope_queries.children(call.sql, call.scope, call.path, after, self.limit + 1, call.as_of)
        paths, cursor = self.cut(found, lambda path: [path])
        if not paths:
            return ScopePage(position=call.position, items=[], next_cursor=None)
        scopes = [call.services.pseudonyms.scope(path) for path in paths]
        length = len(scopes[0])
        waiting = Waiting(call.scope, call.as_of, call.now).count_by_child(call.sql, length)
        waiting.update(claim.scope[:length] for _, claim in unsupported_claims(call))
        items = [
            ChildScope(
                scope=path,
                memories=scope_queries.count_memories(call.sql, scope, MOST_COUNTED, call.as_of),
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
    exists: bool | None = Field(
        description="For a caller with a role here: whether anything was written or granted here or below."
    )
    time: str | None = Field(description="For a steward: the time of `as_of`, or else of the last event.")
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
    paths = scope_queries.granted_paths(call.sql, call.actor, top, MOST_ENTRANCES)
    return [path for path in paths if not set(lineage(path)[1:]).intersection(paths)]


class Standing(HistoricalRead):
    """Say who is calling and what it may do here. Rights are today's, whatever `as_of` is."""

    upward = True
    example = {"scope": "acme"}

    def read(self, call: Call) -> CallerStanding:
        role = _highest_role(call, write=False)
        time = reading.times_at(call.sql, [call.head]).get(call.head) if call.as_of is None else call.now
        return CallerStanding(
            position=call.position,
            account=call.caller.account,
            role=role,
            write_role=_highest_role(call, write=True),
            entrances=[] if role else _entrances(call),
            exists=scope_queries.scope_exists(call.sql, call.scope) if role else None,
            time=stamp_of(time) if time and call.holds("steward") else None,
            latest=call.head,
        )


class NamedStream(Model):
    stream: int
    scope: str
    id: str


class Identified(Result):
    items: list[NamedStream] = Field(description="By stream. Any other stream is left out.")


class Identify(Read):
    """Give the ids behind streams of the log: of memories here and below, and those that the caller sees above."""

    needs = "steward"
    example = {"scope": "acme", "streams": [7, 12]}

    streams: Annotated[list[Count], Field(max_length=1_000)] = Field(description="Up to 1,000 streams.")

    def read(self, call: Call) -> Identified:
        rows = sorted(memories.by_streams(call.sql, self.streams).values())
        rows = [
            row
            for row in rows
            if row.scope.startswith(call.scope) or (call.scope.startswith(row.scope) and call.may_see(row))
        ]
        paths = names.scope_names(call.sql, {row.scope for row in rows})
        items = [NamedStream(stream=row.stream, scope=paths[row.scope], id=row.id) for row in rows]
        return Identified(position=call.position, items=items)


class AccountKnown(Result):
    exists: bool


class HasAccount(Read):
    """Say whether the ledger holds an account's name, as it does from the first grant until a forget."""

    needs = "admin"
    example = {"scope": "/", "account": "support-bot"}

    account: Account = Field(description="The account's name.")

    def check(self) -> None:
        if self.scope != ROOT:
            raise Invalid("should be /, since an account belongs to the whole ledger", "scope")

    def read(self, call: Call) -> AccountKnown:
        named = names.naming_stream(call.sql, call.account(self.account))
        return AccountKnown(position=call.position, exists=named is not None)


class StewardshipMethods:
    inbox = method(Inbox)
    dossier = method(Dossier)
    scopes = method(Scopes)
    status_counts = method(StatusCounts)
    standing = method(Standing)
    identify = method(Identify)
    has_account = method(HasAccount)
    outcome = method(Outcome)
