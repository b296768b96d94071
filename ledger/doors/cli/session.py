"""The options that every command takes, and the ledger that they name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ledger.domain.errors import Unavailable
from ledger.doors.extras import importing_extra

if TYPE_CHECKING:
    from ledger.api.handle import Handle
    from ledger.api.ledger import Ledger

PROGRAM = "memory-ledger"


@dataclass(slots=True)
class Options:
    db: str | None = None
    json: bool = False
    account: str | None = None

    def reset(self) -> None:
        self.db, self.json, self.account = None, False, None


options = Options()


@contextmanager
def open_ledger(*, create: bool = False) -> Iterator["Ledger"]:
    """Open the ledger of `--db`, acting as `--as`. Only a command that stores something should `create` it."""
    from ledger.api.ledger import Ledger

    with open_handle(create=create) as handle:
        yield Ledger(handle.backend, handle.caller)


@contextmanager
def open_handle(*, create: bool) -> Iterator["Handle"]:
    """Open the ledger without `Ledger`'s methods, which would import every operation."""
    from ledger.api.handle import Handle, open_engine
    from ledger.domain.roles import Caller
    from ledger.engine.callers import acting_as

    with closing(open_engine(options.db, create=create)) as engine:
        yield Handle(engine, Caller() if options.account is None else acting_as(Caller(), options.account))


needs_extra = partial(importing_extra, error=Unavailable)
