"""What an interface is, and the loaded ledger that it is opened on."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from inspect import iscoroutine
from pathlib import Path
from typing import Any, NamedTuple

from ledger import Ledger
from scripts.benchmarks import data, loading, serving
from scripts.benchmarks.run import Run

ORGANISATION = data.organisation_name(0)
LOADED = data.scope_name(0)
QUERY = data.queries(1, [LOADED])[0][1]
OWNER, ACCOUNT = "owner", "bench-admin"
MEMORIES_FOR_EACH_CLAIM = 100

Door = Callable[..., Any]
"""Takes a call's name, then its fields by keyword. Returns the result, or raises if the call was refused."""


class Site(NamedTuple):
    """A loaded ledger, the `serve` process in front of it, and a token of `ACCOUNT`, who is an admin of the root."""

    run: Run
    engine: str
    size: int
    db: str
    owner: Ledger
    port: int
    token: str
    key: Path
    past: int
    """A position halfway through the loading of the claims."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def handle(self, caller: str) -> Ledger:
        """Open the database itself for `owner`, and connect with the token for the account."""
        return Ledger.open(self.db) if caller == OWNER else Ledger.connect(self.url, token=self.token)

    def command(self, caller: str, *words: str) -> list[str]:
        return [loading.PROGRAM, "--db", self.db, *([] if caller == OWNER else ["--as", caller]), *words]


class Interface(NamedTuple):
    name: str
    open: Callable[[Site, str], AbstractContextManager[Door]]
    """Opens a door as a caller."""
    tour: Callable[[Door, Site, str], None]
    """Makes the calls, given a name that no other tour has. Words after a call's name label a variant of the call."""
    offered: Collection[str] = ()
    """The calls that the tour has to make, where the product lists them."""
    callers: tuple[str, ...] = (OWNER, ACCOUNT)
    rounds: int = 5
    reads_whole_ledger: bool = False


@contextmanager
def open_site(run: Run, engine: str, size: int) -> Iterator[Site]:
    """Add claims to the run's ledger of that size, and serve it."""
    db, key = run.ledger(size, engine).db, Path(run.new_folder(), "ledger.key")
    token = serving.token_for(db, "admin")
    loading.command(db, "make-key", key)
    with Ledger.open(db) as owner:
        before = owner.position("/").position
        loading.apply(db, loading.reviewing(size // MEMORIES_FOR_EACH_CLAIM))
        past = (before + owner.position("/").position) // 2
        with serving.serve(db, "--key", str(key), "--allow-erase") as port:
            yield Site(run, engine, size, db, owner, port, token, key, past)


@contextmanager
def awaiting(call: Door) -> Iterator[Door]:
    """Wrap a door so that a call which returns a coroutine runs to its end."""
    with asyncio.Runner() as runner:

        def finish(name: str, /, **fields: Any) -> Any:
            result = call(name, **fields)
            return runner.run(result) if iscoroutine(result) else result

        yield finish


def methods_of(target: object) -> AbstractContextManager[Door]:
    """Open a door on an object's methods. The field `args` holds any positional arguments."""
    return awaiting(lambda name, /, args=(), **fields: getattr(target, name)(*args, **fields))
