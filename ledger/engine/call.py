"""What an operation is given: who calls, in which scope, and the ledger as that caller may see it."""

from collections.abc import Callable, Collection, Hashable
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from ledger.domain.claim import Claim
from ledger.domain.decision import Decision
from ledger.domain.errors import Forbidden, Invalid, NotFound
from ledger.domain.events.rights import RunNamed, ScopeNamed
from ledger.domain.fields import MAX_POSITION
from ledger.domain.memory import MemoryRow
from ledger.domain.policy import Policy, in_force
from ledger.domain.roles import OWNER, RANK, Caller, Role
from ledger.domain.scopes import ROOT
from ledger.domain.times import micros, parse_micros, stamp_of
from ledger.engine.erasure import purges
from ledger.engine.erasure.purging import raise_if_purging
from ledger.engine.look_ahead import LookAhead
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.pseudonyms import Pseudonyms
from ledger.log.sql import Sql
from projections import memories, names, policies, rights

T = TypeVar("T")

MEMO_SECONDS = 1
"""Bounds the memos' size, and how long they outlive a rebuild that mended the tables they came from."""


class Services(NamedTuple):
    """What one open ledger lends to all its calls."""

    database: Database
    pseudonyms: Pseudonyms
    clock: Callable[[], datetime]
    new_id: Callable[[], str]
    shared: dict[str, Any]
    """For what a family of operations keeps between calls, such as a loaded model."""


class Call:
    """One caller's view of one scope, on a snapshot or under the write lock. Nothing here changes the ledger."""

    as_of: int | None = None
    run: str | None = None
    """The label of the run, from the operation or else from the caller."""
    ahead = LookAhead()
    """Empty, but in a batch of writes."""
    claims: dict[int, Claim] | None = None
    """The claims that this writer used last, by stream."""

    def __init__(
        self,
        services: Services,
        caller: Caller,
        path: str,
        sql: Sql,
        head: int,
        memos: dict[Hashable, Any] | None = None,
    ) -> None:
        self.services = services
        self.caller = caller
        self.path = path
        self.sql = sql
        self.head = head
        self._memos = {} if memos is None else memos
        self._held: dict[tuple[Role, str | None, bool], bool] = {}
        self.scope = services.pseudonyms.scope(path)
        self.actor = self.account(caller.account)
        # A token outlives its scope's name, so it gives a pseudonym. No path begins with a slash but the root.
        self.confinement = caller.within if caller.within[0] == "/" else services.pseudonyms.scope(caller.within)

    @property
    def position(self) -> int:
        """The position that the answer reflects."""
        return self.head if self.as_of is None else self.as_of

    @cached_property
    def now(self) -> int:
        """The time of the call, or of `as_of`, in microseconds. Expiry is judged by it."""
        return micros(self.services.clock())

    @property
    def confined_below(self) -> str | None:
        """The caller's confinement, if the call reaches up out of it."""
        return None if self.scope.startswith(self.confinement) else self.confinement

    def memo(self, question: Hashable, answer: Callable[[Sql], T]) -> T:
        """Remembers an answer about rights, policy, names or fences, which only rare events change."""
        if question not in self._memos:
            self._memos[question] = answer(self.sql)
        known: T = self._memos[question]
        return known

    def account(self, name: str) -> str:
        """The pseudonym of the account that has this name now."""
        if name == OWNER:
            return OWNER
        return self.memo(("account", name), lambda sql: names.current_account(sql, self.services.pseudonyms, name))[0]

    def label_run(self, label: str | None) -> None:
        if label is not None and self.caller.bound_run and label != self.caller.run:
            raise Forbidden("this token or session is bound to another run", "run")
        self.run = label or self.caller.run

    def locate(self, moment: int | str | datetime, field: str) -> int:
        """The position that a position or a time stands for. It is never inside one operation's events."""
        if not isinstance(moment, int):
            return reading.positions_at(self.sql, [str(moment)], 0, self.head)[0]
        self.require_in_log(moment, field)
        return reading.last_operation_end(self.sql, moment)

    def require_in_log(self, position: int, field: str) -> None:
        if position > self.head:
            raise Invalid(f"{position} is beyond the log, which ends at {self.head}", field)

    def travel(self, moment: int | str | datetime, field: str) -> tuple[int, int]:
        """Makes the call read as of a position or a time. Returns both."""
        self.as_of = position = self.locate(moment, field)
        is_position = isinstance(moment, int)
        self.now = reading.times_at(self.sql, [position]).get(position, 0) if is_position else parse_micros(str(moment))
        return position, self.now

    def holds(self, role: Role, scope: str | None = None, *, write: bool = False) -> bool:
        """Whether the caller has the role in the call's scope, or in `scope`, which is a pseudonym."""
        if (held := self._held.get((role, scope, write))) is None:
            where = scope or self.scope
            allowed = self._may_have(role, write) and where.startswith(self.confinement)
            held = self._held[role, scope, write] = allowed and self.granted(self.actor, role, where, write=write)
        return held

    def granted(self, account: str, role: Role, scope: str, *, write: bool) -> bool:
        """Whether any account has the role on a scope, by its grants alone."""
        if account == OWNER:
            return True
        grants = self.memo(("grants", account, scope), lambda sql: rights.grants_over(sql, account, scope))
        return any(RANK[grant.role] >= RANK[role] and not (write and grant.read_only) for grant in grants)

    def inherits(self, role: Role, *, write: bool) -> bool:
        """Whether the caller has the role in some scope below the call's."""
        if self.confinement.startswith(self.scope):
            if self.holds(role, self.confinement, write=write):
                return True
            top = self.confinement
        elif self.scope.startswith(self.confinement):
            top = self.scope
        else:
            return False
        return self._may_have(role, write) and rights.holds_within(self.sql, self.actor, top, role, write=write)

    def require(self, role: Role, *, write: bool, upward: bool = False) -> None:
        if self.caller.token is not None and not self._token_works(self.caller.token):
            raise Forbidden("this token has expired or been revoked")
        if not (self.holds(role, write=write) or (upward and self.inherits(role, write=write))):
            if not self.scope.startswith(self.confinement):
                raise Forbidden(f"this token or session is confined to a subtree that does not hold {self.path!r}")
            lack = "has only a read-only grant" if write and self.holds(role) else f"needs the role {role}"
            raise Forbidden(f"{self.caller.account!r} {lack} on {self.path!r}")

    def policy(self, scope: str | None = None) -> Policy:
        """The policy in force in the call's scope, or in `scope`, which is a pseudonym."""
        where, at = scope or self.scope, MAX_POSITION if self.as_of is None else self.as_of
        return self.memo(("policy", where, at), lambda sql: in_force(where, policies.settings_over(sql, where, at)))

    def require_unguarded(self, scope: str | None = None) -> None:
        if not self.holds("steward", scope, write=True) and self.policy(scope).guarded:
            path = names.scope_names(self.sql, [scope])[scope] if scope else self.path
            raise Forbidden(f"{path!r} is guarded, so only a steward changes its memories; `propose` a claim instead")

    def wait_for_purges(self, scopes: Collection[str] | None = None) -> None:
        """Has the engine run the call again later if any of these scopes, by default any at all, is being purged."""
        under_way = purges.under_way(self.sql) if scopes is None or scopes else []
        for scope in [ROOT] if scopes is None else scopes:
            raise_if_purging(under_way, scope, below=scopes is None)

    def may_read(self, row: MemoryRow) -> bool:
        """As `may_see`, for a memory of any scope, another tenant's included."""
        return self.holds("reader", row.scope) or (self.scope.startswith(row.scope) and self.may_see(row))

    def may_see(self, row: MemoryRow) -> bool:
        """Above its own subtree, an account sees only what is visible, and the claims that it has a part in."""
        if row.visible_at(self.now) or self.holds("reader", row.scope):
            return True
        return row.sort == "claim" and (
            self.proposed(row) or memories.has_challenged(self.sql, self.actor, row.stream, self.confinement)
        )

    def proposed(self, claim: MemoryRow) -> bool:
        """Whether the caller's account proposed the claim, and did so from within the caller's confinement."""
        if claim.author != self.actor or claim.scope.startswith(self.confinement):
            return claim.author == self.actor
        facts = reading.envelopes_at(self.sql, [claim.written])[claim.written]["facts"]
        return bool(facts.get("within", claim.scope).startswith(self.confinement))

    def memory(self, id: str, scope: str | None = None) -> MemoryRow | None:
        """The memory with this id, whether or not the caller may see it."""
        return self.ahead.memory(self.sql, scope or self.scope, id, self.as_of)

    def find(self, id: str) -> MemoryRow:
        row = self.memory(id)
        if row is None or not self.may_see(row):
            raise self.missing("memory", id)
        return row

    def missing(self, what: str, id: str, field: str = "id") -> NotFound:
        return NotFound(f"{self.path!r} has no {what} {id!r}", field)

    def decision(self, *, stores: bool = True) -> Decision:
        """Begins the events with the names that the ledger lacks: the run's and, if it `stores`, the scope's."""
        scope = self.scope
        decision = Decision(self.head, stamp_of(self.now), self.actor, scope)
        if stores and not (self._memos.get(("named", scope)) or names.scope_is_named(self.sql, scope)):
            decision.add(ScopeNamed, {}, {"name": self.path})
        elif stores:
            self._memos["named", scope] = True
        if self.run is not None:
            decision.run = run = self.services.pseudonyms.run(self.run)
            home = self.confined_below or scope
            if not self.memo(("named", home, run), lambda sql: names.run_is_named(sql, run, home)):
                decision.add(RunNamed, {}, {"name": self.run}, home)
        decision.names = len(decision.events)
        return decision

    def _may_have(self, role: Role, write: bool) -> bool:
        return RANK[role] <= RANK[self.caller.at_most] and not (write and self.caller.read_only)

    def _token_works(self, token: int) -> bool:
        expires = self.memo(("token", token), lambda sql: rights.token_expiry(sql, token))
        return expires is not None and (expires[0] is None or expires[0] > stamp_of(micros(self.services.clock())))
