"""What an operation is given: who calls, in which scope, and the ledger as that caller may see it."""

from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from ledger.domain.aggregate import Aggregate, Decision
from ledger.domain.claim import Claim
from ledger.domain.errors import Conflict, Forbidden, Invalid, NotFound
from ledger.domain.events import DomainEvent, Event
from ledger.domain.events.rights import ScopeNamed
from ledger.domain.memory import Memory
from ledger.domain.roles import OWNER, RANK, Caller, Role
from ledger.domain.times import has_expired
from ledger.engine.batch import WriteBatch
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.mapper import domain_event
from ledger.log.pseudonyms import Pseudonyms
from ledger.log.recorder import Keyed
from ledger.log.sql import Sql
from projections import memories, names, rights
from projections.memories import MemoryRow

T = TypeVar("T")
A = TypeVar("A", bound=Aggregate)

_TICK = timedelta(microseconds=1)


class Services(NamedTuple):
    """What one open ledger lends to all its calls."""

    database: Database
    pseudonyms: Pseudonyms
    clock: Callable[[], datetime]
    new_id: Callable[[], str]
    shared: dict[str, Any]
    """For what a family of operations keeps between calls, such as a loaded model."""


class Call:
    """One operation's view of one snapshot."""

    as_of: int | None = None

    def __init__(self, services: Services, caller: Caller, path: str, sql: Sql, head: int) -> None:
        self.services = services
        self.caller = caller
        self.path = path
        self.scope = services.pseudonyms.scope(path)
        self.actor = services.pseudonyms.account(caller.account)
        self.head = head
        self._sql = sql
        self._memos: dict[Hashable, Any] = {}

    @property
    def sql(self) -> Sql:
        return self._sql

    @property
    def position(self) -> int:
        """The position that the answer reflects."""
        return self.head if self.as_of is None else self.as_of

    def memo(self, question: Hashable, answer: Callable[[Sql], T]) -> T:
        if question not in self._memos:
            self._memos[question] = answer(self._sql)
        known: T = self._memos[question]
        return known

    def locate(self, moment: int | str | datetime, field: str) -> int:
        """The position that a position or a time stands for."""
        if not isinstance(moment, int):
            return reading.positions_at(self.sql, [str(moment)], 0, self.head)[0]
        if moment > self.head:
            raise Invalid(f"{moment} is beyond the log, which ends at {self.head}", field)
        return moment

    def holds(self, role: Role, scope: str | None = None, *, write: bool = False) -> bool:
        """Whether the caller has the role in the call's scope, or in `scope`, which is a pseudonym."""
        scope = scope or self.scope
        if RANK[role] > RANK[self.caller.at_most] or not scope.startswith(self._confinement()):
            return False
        if self.actor == OWNER:
            return True
        grants = self.memo(("grants", self.actor, scope), lambda sql: rights.grants_over(sql, self.actor, scope))
        return any(RANK[grant.role] >= RANK[role] and not (write and grant.read_only) for grant in grants)

    def inherits(self, role: Role, *, write: bool) -> bool:
        """Whether the caller has the role in some scope below the call's."""
        confinement = self._confinement()
        if confinement.startswith(self.scope):
            if self.holds(role, confinement, write=write):
                return True
            top = confinement
        elif self.scope.startswith(confinement):
            top = self.scope
        else:
            return False
        return RANK[role] <= RANK[self.caller.at_most] and rights.holds_within(
            self.sql, self.actor, top, role, write=write
        )

    def require(self, role: Role, *, write: bool, upward: bool = False) -> None:
        if self.caller.token is not None and not self._token_works(self.caller.token):
            raise Forbidden("this token has expired or been revoked")
        if not (self.holds(role, write=write) or (upward and self.inherits(role, write=write))):
            if not self.scope.startswith(self._confinement()):
                raise Forbidden(f"this token or session is confined to a subtree that does not hold {self.path!r}")
            lack = "has only a read-only grant" if write and self.holds(role) else f"needs the role {role}"
            raise Forbidden(f"{self.caller.account!r} {lack} on {self.path!r}")

    def may_see(self, row: MemoryRow) -> bool:
        """Above its own subtree, an account sees only what is visible, and the claims that it has a part in."""
        if row.visible or self.holds("reader", row.scope):
            return True
        return row.sort == "claim" and (
            row.author == self.actor or memories.has_challenged(self.sql, self.actor, row.stream)
        )

    def memory(self, id: str, scope: str | None = None) -> MemoryRow | None:
        """The memory with this id, whether or not the caller may see it."""
        return memories.by_id(self.sql, scope or self.scope, id, self.as_of)

    def find(self, id: str) -> MemoryRow:
        row = self.memory(id)
        if row is None or not self.may_see(row):
            raise self.missing("memory", id)
        return row

    def missing(self, what: str, id: str, field: str = "id") -> NotFound:
        return NotFound(f"{self.path!r} has no {what} {id!r}", field)

    def _confinement(self) -> str:
        # A token outlives its scope's name, so it gives a pseudonym. No path begins with a slash but the root.
        within = self.caller.within
        return within if within[0] == "/" else self.services.pseudonyms.scope(within)

    def _token_works(self, token: int) -> bool:
        row = self.memo(("token", token), lambda sql: rights.token_expiry(sql, token))
        return row is not None and not has_expired(row[0], self.services.clock())


class WriteCall(Call):
    """A call under the write lock. Aggregates decide; nothing is appended until `save`, so a refusal leaves nothing."""

    def __init__(self, services: Services, caller: Caller, path: str, unit: WriteBatch) -> None:
        super().__init__(services, caller, path, unit.recorder.sql, unit.head)
        self.unit = unit
        self._memos = unit.memos
        self.decision = Decision(self.actor, max(services.clock(), unit.recorder.last_time + _TICK), [])
        self._claims: list[Claim] = []

    @property
    def sql(self) -> Sql:
        return self.unit.sql()

    @property
    def next_position(self) -> int:
        return self.head + len(self.decision.events) + 1

    def memory(self, id: str, scope: str | None = None) -> MemoryRow | None:
        subject = (scope or self.scope, id)
        return None if self.unit.is_unused(subject) else memories.by_id(self.unit.sql_for(subject), *subject)

    def name_scope(self) -> None:
        """Logs the name of the call's scope, unless the ledger has it. Call it before storing anything there."""
        if not self.memo(("named", self.scope), lambda sql: names.scope_is_named(sql, self.scope)):
            self.record(ScopeNamed, content={"name": self.path})

    def start(self, kind: type[A], scope: str | None = None) -> A:
        """A new stream. Its first event must be the next one, since that event's position is the stream's number."""
        return kind.at(self.next_position, 0, scope or self.scope, self.decision)

    def record(self, kind: type[DomainEvent], onto: tuple[int, int] | None = None, /, **fields: Any) -> int:
        """Decides an event that needs no aggregate's rule: on a new stream, or `onto` a (stream, version)."""
        stream, version = onto or (self.next_position, 0)
        Aggregate.at(stream, version, fields.pop("scope", self.scope), self.decision).emit(kind, **fields)
        return stream

    def load_memory(self, row: MemoryRow) -> Memory:
        return self.load_memories([row])[row.stream]

    def load_memories(self, rows: Collection[MemoryRow]) -> dict[int, Memory]:
        """By stream. Only a procedure can have events after its last revision, so most need one shared query."""
        loaded = {row.stream: Memory.at(row.stream, row.version - 1, row.scope, self.decision) for row in rows}
        if rows:
            for event in reading.envelopes_at(self._sql, [row.written for row in rows]).values():
                domain_event(event).mutate(loaded[event["stream"]])
        for row in rows:
            if row.layer == "procedural":
                self._catch_up(loaded[row.stream])
        return loaded

    def load_claim(self, row: MemoryRow) -> Claim:
        claim = Claim.at(row.stream, 0, row.scope, self.decision)
        # It stays out of the cache until it is saved, since a refusal may leave it ahead of the log.
        with suppress(KeyError):
            claim = self.unit.claims.get(row.stream, evict=True)
            claim.join(self.decision)
        self._claims.append(claim)
        return self._catch_up(claim)

    def require_unchanged(self, aggregate: Aggregate, since: int | None) -> None:
        if since is not None:
            last = reading.stream_positions(self.sql, aggregate.id, aggregate.version - 1)[-1]
            if last > since:
                raise Conflict(f"it changed at position {last}, after {since}", "unchanged_since")

    def save(self, keyed: Keyed | None = None) -> list[Event]:
        """Appends all that was decided. Call it once, after the last check."""
        decided = self.decision.events
        events = self.unit.append(decided, keyed) if decided else []
        decided.clear()
        for claim in self._claims:
            self.unit.claims.put(claim.id, claim)
        self.head = self.unit.head
        return events

    def _catch_up(self, aggregate: A) -> A:
        for event in self.unit.events.get(aggregate.id, gt=aggregate.version):
            assert isinstance(event, DomainEvent)
            event.mutate(aggregate)
        return aggregate
