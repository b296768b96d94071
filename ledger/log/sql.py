"""The small SQL interface that everything above the log is written against."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

from ledger.domain.errors import Invalid
from ledger.log.catalog import Catalog

Row = tuple[Any, ...]

SCAN_ROWS = 2_000


def values_clause(rows: int, columns: int) -> str:
    return "VALUES " + ",".join([f"({','.join('?' * columns)})"] * rows)


class Sql(ABC):
    """One connection, which runs the SQL that is written once for both databases.

    A parameter is `?`, and `x IN [?]` takes a list. Column types are INTEGER (64 bits), REAL, TEXT (which sorts by code
    point, and cannot hold NUL) and BLOB.

    A table is erasable if its columns begin `KEY INTEGER PRIMARY KEY, kept INTEGER NOT NULL`. Its rows are inserted in
    the order of their keys, and removed only by `erase`. A scrub then costs only as much as was erased.
    """

    server: Hashable = None
    """Changes when the server restarts or is replaced. A failover can give positions to other events, so a cache of
    what positions hold must depend on this."""

    pairs: ClassVar[str]
    """A subquery with the columns `name` and `number`. Its parameter is a JSON object of lists of integers."""

    @abstractmethod
    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Row]: ...

    def row(self, statement: str, parameters: Sequence[Any] = ()) -> Row | None:
        rows = self.rows(statement, parameters)
        return rows[0] if rows else None

    def value(self, statement: str, parameters: Sequence[Any] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(statement, parameters)
        return rows[0][0] if rows else None

    def column(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return [row[0] for row in self.rows(statement, parameters)]

    def select_only(self, statement: str, parameters: Sequence[Any] = ()) -> list[Row]:
        """Runs a user's query in a snapshot. A query that is wrong, or that writes, is `Invalid`."""
        try:
            return self._rows_without_writing(statement, parameters)
        except Exception as error:
            if not self.is_mistake(error, may_write=False):
                raise
            cause = str(error).partition("\n")[0]
        raise Invalid(f"should be one query that only reads: {cause}", "statement")

    @abstractmethod
    def _rows_without_writing(self, statement: str, parameters: Sequence[Any]) -> list[Row]: ...

    def scan(self, statement: str) -> Iterator[list[Row]]:
        """A query's rows, a batch at a time, inside a transaction. Finish one scan before the next."""
        self.execute(f"DECLARE scan NO SCROLL CURSOR FOR {statement}")
        while rows := self.rows(f"FETCH {SCAN_ROWS} FROM scan"):
            yield rows
        self.execute("CLOSE scan")

    @abstractmethod
    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> int:
        """Returns how many rows it changed."""

    @abstractmethod
    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Inserts whole rows, the fastest way that the database has."""

    @abstractmethod
    def erase(self, table: str, columns: Sequence[str], where: str, parameters: Sequence[Any] = ()) -> int:
        """Erases the matching rows of an erasable table, and returns how many. `columns` are those that hold content.

        An erased row is either gone, or has `kept = 0` and zeros in those columns.
        """

    def refill(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        """Stores rows in an erasable table under keys that may have been erased. `columns` are all, the key first.

        A row should have the size of the erased one that it replaces.
        """
        self.insert(table, rows)

    def gathering_inserts(self) -> AbstractContextManager[None]:
        """Within the block, an insert may wait to be sent with later ones, and so may fail as late as its end."""
        return nullcontext()

    @abstractmethod
    def define(self, statement: str) -> None:
        """Runs a CREATE statement."""

    @abstractmethod
    def tables(self) -> set[str]: ...

    @property
    @abstractmethod
    def catalog(self) -> Catalog:
        """Renames, swaps and drops tables."""

    def scarce_room(self) -> int | None:
        """In a write transaction: the bytes left on the disk, if they are so few that large work must go in steps."""
        return None

    def damage(self) -> str | None:
        """Describes the first fault that the database's own check of its tables and indexes finds, if it has one."""
        return None

    @abstractmethod
    def begin(self, *, write: bool) -> None:
        """Begins a snapshot, or takes the ledger's write lock."""

    @abstractmethod
    def try_to_begin_writing(self) -> bool:
        """Takes the ledger's write lock if it is free. If not, no transaction is open."""

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Closes the connection, and so rolls back whatever is open."""

    @abstractmethod
    def is_mistake(self, error: BaseException, *, may_write: bool) -> bool:
        """Whether a driver's error from a user's statement means that it is wrong, or writes where it may not."""

    def is_outdated(self) -> bool:
        """Whether an idle connection would no longer see the ledger as it is."""
        return False

    def disown(self) -> None:
        """In a forked child: keeps the connection open for good, since closing it would break it for the parent."""
        import ctypes

        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
