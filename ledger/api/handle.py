"""A handle on a ledger: a backend that runs operations, and the caller that they run as."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Protocol

from ledger.domain.errors import Forbidden, LedgerError
from ledger.domain.roles import OWNER, Caller
from ledger.engine.commit_queue import Request
from ledger.engine.engine import Engine
from ledger.engine.operation import Operation, Result
from ledger.engine.pacing import collector_paused
from ledger.log.schema import OlderFormat
from ledger.maintenance.sweeping import start_sweeping
from ledger.operations.recall import indexing
from projections.registry import outdated, require_known_read_models


class Backend(Protocol):
    """The database itself, or a server in front of it."""

    def perform(self, caller: Caller, operation: Operation) -> Result: ...

    def perform_many(self, requests: Sequence[Request], *, keep_going: bool) -> Iterator[Result | LedgerError]: ...

    def close(self) -> None: ...


@collector_paused()
def parse_and_perform(
    backend: Backend, parse: Callable[[Any], Request], requests: Iterable[Any], *, keep_going: bool
) -> list[Result | LedgerError]:
    """Returns the outcome of each request, in order, up to the first error unless `keep_going`."""
    outcomes: list[Result | LedgerError] = []
    parsed: list[Request] = []
    for request in requests:
        try:
            parsed.append(parse(request))
        except LedgerError as malformed:
            outcomes += backend.perform_many(parsed, keep_going=keep_going)
            if not keep_going:
                return outcomes if outcomes and isinstance(outcomes[-1], LedgerError) else [*outcomes, malformed]
            outcomes.append(malformed)
            parsed = []
    return [*outcomes, *backend.perform_many(parsed, keep_going=keep_going)]


def open_engine(db: str | os.PathLike[str] | None, *, auto_sweep: bool = True, **how: Any) -> Engine:
    """Opens a ledger with every read model up to date, and starts what it does by itself."""
    how |= {"after_commit": indexing.after_commit}
    try:
        engine = Engine(db, **how)
    except OlderFormat:
        from ledger.maintenance.migration import migrate

        migrate(db)
        engine = Engine(db, **how)
    engine.before_close.append(partial(indexing.index_recent, engine.services))
    try:
        with engine.database.reading() as sql:
            require_known_read_models(engine.database, sql)
            stale = outdated(sql)
        if stale:
            from ledger.maintenance.rebuild import bring_up_to_date

            bring_up_to_date(engine.database, stale)
        if auto_sweep:
            start_sweeping(engine, catch_up=how.get("create", True))
    except BaseException:
        engine.database.close()
        raise
    return engine


class Handle:
    def __init__(self, backend: Backend, caller: Caller) -> None:
        self.backend = backend
        self.caller = caller

    def perform(self, operation: Operation) -> Result:
        return self.backend.perform(self.caller, operation)

    @property
    def engine(self) -> Engine:
        """For work on the whole ledger, which no role confers."""
        if not isinstance(self.backend, Engine) or self.caller._replace(run=None) != Caller():
            raise Forbidden(f"this needs direct access to the database, as {OWNER}")
        return self.backend
