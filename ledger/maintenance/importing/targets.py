"""Where an import's operations go: into the ledger, or in a dry run, through its checks alone.

A second import recognises a message or a record by its idempotency key. It recognises a memory by its id and first
text, which is cheaper than a key for each.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ledger.domain.errors import Conflict, Forbidden, LedgerError, Unavailable
from ledger.domain.memory import MemoryRow
from ledger.domain.roles import Caller
from ledger.engine.call import Call
from ledger.engine.engine import Engine
from ledger.engine.keyed import KeyedResult
from ledger.engine.operation import Read, Result
from ledger.engine.pacing import collector_paused
from ledger.log import reading
from ledger.maintenance.importing.source import Json
from ledger.operations.catalogue import OPERATIONS
from ledger.operations.publishing import Publish
from projections import memories

Outcome = Result | LedgerError | None
"""None for a row that was imported before."""


class Target:
    def __init__(self, engine: Any, caller: Caller) -> None:
        if engine and not isinstance(engine, Engine):
            raise Forbidden("an import needs direct access to the database")
        self._engine = engine
        self._caller = caller

    def apply(self, requests: list[Json], shared: Json) -> list[Outcome]:
        """Run each request with the `shared` fields, and return the outcomes in order."""
        with collector_paused():
            outcomes = [_parsed(request | shared) for request in requests]
        writes = {at: write for at, write in enumerate(outcomes) if not isinstance(write, LedgerError)}
        # Records and corrections take no `expected_revision`, so their ids are checked here.
        replacing = {at: write for at, write in writes.items() if write.op == "record" or "publish" in requests[at]}
        for at, row, _ in self._held(replacing):
            if self._is_new(replacing[at]) and writes.pop(at, None):
                outcomes[at] = _taken(replacing[at].scope, row.id)
        conflicts = {}
        for at, outcome in zip(writes, self._perform(writes, requests), strict=True):
            if not isinstance(outcome, LedgerError):
                outcomes[at] = None if outcome.replayed else outcome
            elif outcome.path == "expected_revision" and outcome.code == "conflict":
                outcomes[at], conflicts[at] = _taken(writes[at].scope, writes[at].id), writes[at]
            else:
                outcomes[at] = None if (outcome.path, outcome.code) == ("idempotency_key", "conflict") else outcome
        for at, _, first_text in self._held(conflicts):
            if first_text in (None, conflicts[at].text):
                outcomes[at] = None
        return outcomes

    def position(self) -> int:
        if not self._engine:
            return 0
        with self._engine.database.reading() as sql:
            return reading.head(sql)

    def _perform(self, writes: dict[int, Any], requests: list[Json]) -> Iterator[Any]:
        """Yield each write's outcome. A correction that asks for `publish` is published before the next write runs."""
        pending = []
        for at, write in writes.items():
            pending.append((self._caller, write))
            if "publish" in requests[at]:
                pending.append((self._caller, Publish(scope=write.scope, batch=write.batch, run=write.run)))
        for (_, write), outcome in zip(pending, self._engine.perform_many(pending, keep_going=True), strict=True):
            if type(write) is not Publish:
                yield outcome
            elif isinstance(outcome, Unavailable):
                raise outcome

    def _is_new(self, write: Any) -> bool:
        """Return whether a keyed write would be stored, and not replayed or refused."""
        try:
            return not self._engine.perform(self._caller, _Check(scope=write.scope, write=write)).replayed
        except LedgerError:
            return False

    def _held(self, writes: dict[int, Any]) -> Iterator[tuple[int, MemoryRow, str | None]]:
        """Yield each memory that a write names, with its first text unless that has been erased."""
        by_scope: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for at, write in writes.items():
            by_scope[write.scope] += [(at, id) for id in write.written_ids()]
        for path, named in by_scope.items() if self._engine else ():
            with self._engine.database.reading() as sql:
                rows = memories.by_ids(sql, self._engine.pseudonyms.scope(path), {id for _, id in named})
                first = reading.content_at(sql, [row.stream for row in rows.values()])
            yield from ((at, row, first.get(row.stream, {}).get("text")) for at, id in named if (row := rows.get(id)))


def _parsed(fields: Json) -> Any:
    """Return the operation, or its refusal."""
    op, _ = fields.pop("op"), fields.pop("publish", None)
    try:
        return (OPERATIONS.get(op) or op).parse(fields)
    except LedgerError as error:
        return error


def _taken(scope: str, id: str) -> Conflict:
    return Conflict(f"{scope} already holds another memory with the id {id!r}", "id")


class _Check(Read):
    """Answers as a keyed write would, as far as its role, fence, key and expected revision decide."""

    write: Any

    def authorise(self, call: Call) -> None:
        self.write.authorise(call)

    def read(self, call: Call) -> KeyedResult:
        write = self.write
        write.check_fence(call)
        key = write.key(call)
        if not key and call.memory(write.id):
            raise Conflict("is in use", "expected_revision")
        return KeyedResult(position=call.head, replayed=bool(key and write.replay(call, key)))


class DryRun(Target):
    """A target that writes nothing. Its engine is None if there is no ledger yet."""

    def __init__(self, engine: Any, caller: Caller) -> None:
        super().__init__(engine, caller)
        # The keys and ids that earlier rows would have used, each with its text, as hashes.
        self._used: dict[int, int] = {}

    def _perform(self, writes: dict[int, Any], requests: list[Json]) -> Iterator[Any]:
        for write in writes.values():
            try:
                yield self._check(write)
            except LedgerError as error:
                yield error

    def _check(self, write: Any) -> Result:
        key = write.idempotency_key
        name, text = hash((write.scope, key, key or write.id)), 0 if key else hash(write.text)
        if name in self._used and self._used[name] != text:
            raise _taken(write.scope, write.id)
        outcome: Result = KeyedResult(position=0, replayed=name in self._used)
        if self._engine and name not in self._used:
            outcome = self._engine.perform(self._caller, _Check(scope=write.scope, write=write))
        self._used[name] = text
        return outcome
