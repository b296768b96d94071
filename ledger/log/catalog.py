"""Replacing and dropping tables while the ledger is in use, which each database does in its own way."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

from ledger.domain.errors import Conflict


def view_in_the_way(view: str) -> Conflict:
    return Conflict(f"the view {view} reads a table that changes; drop the view, and make it again afterwards")


class Catalog(ABC):
    """The changes to tables that one connection can make, inside its write transaction. See `Sql.catalog`."""

    @abstractmethod
    def names(self) -> set[str]:
        """The names of all tables, views and indexes."""

    @abstractmethod
    def migrating(self, old: Collection[str], sources: Mapping[str, str]) -> AbstractContextManager[None]:
        """Surrounds the replacement of the `old` tables by others, and refuses if that would break a user's view.

        `sources` gives, for each new table or view, the old table whose grants it takes over.
        """

    @abstractmethod
    def rename(self, table: str, name: str) -> None: ...

    @abstractmethod
    def drop_piece(self, table: str) -> None:
        """Takes one short step towards dropping a table that exists."""

    def adopt(self, table: str, *, holds_content: bool) -> None:  # noqa: B027
        """Prepares a projection's new table: gives it the ledger's owner, and keeps any content out of statistics."""

    def note_dropped_content(self) -> None:  # noqa: B027
        """Has the next scrub clear what the database derived from dropped tables that were never `adopt`ed."""

    def exclude_readers(self, tables: Sequence[str]) -> bool:
        """Keeps out, until the commit, any reader that a swap would disturb. False if a reader stays in the way."""
        return True

    def keeping_dependants(self, replaced: Sequence[str], suffix: str) -> AbstractContextManager[None]:
        """Moves views and grants over to the copies, named with `suffix`, that the block swaps in for these tables."""
        return nullcontext()
