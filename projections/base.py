"""What a projection is: tables, and a fold of events into them."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from typing import Any, ClassVar, TypeVar

from ledger.domain.errors import Invalid
from ledger.domain.events import DomainEvent, Event
from ledger.domain.events.erasures import ScopeForgotten
from ledger.domain.fields import MAX_POSITION
from ledger.domain.scopes import subtree
from ledger.log.sql import Row, Sql

# The `until` of a row that still holds. A row holds from position `since` up to, but not including, `until`.
OPEN = MAX_POSITION + 1

Handler = TypeVar("Handler", bound=Callable[..., None])


@dataclass(frozen=True)
class Table:
    """`columns` is the body of CREATE TABLE. Each index is what follows the table's name in CREATE INDEX."""

    name: str
    columns: str
    indexes: tuple[str, ...] = ()
    clustered: bool = False
    """Stores rows in the order of a primary key that is not one integer."""
    unique: tuple[str, ...] = ()
    """Unique indexes. Unlike a UNIQUE constraint, one can be dropped before its table's rows, which is far faster."""

    def create(self, sql: Sql, name: str) -> None:
        sql.define(f"CREATE TABLE {name} ({self.columns}){' WITHOUT ROWID' if self.clustered else ''}")
        for index in (*self.unique, *self.indexes):
            # An index keeps its name when its table is renamed, so each copy of a table needs fresh ones.
            kind = "UNIQUE INDEX" if index in self.unique else "INDEX"
            sql.define(f"CREATE {kind} {self.name}_{secrets.token_hex(4)} ON {name} {index}")


class Rows:
    """A fold's view of its own tables.

    SQL names a table as `{table}`, since a rebuild folds into copies. Added rows are inserted together, before the next
    statement or at the end of the batch.
    """

    def __init__(self, sql: Sql, names: dict[str, str]) -> None:
        self._sql = sql
        self._names = names
        self._added: dict[str, list[Row]] = {name: [] for name in names}

    def add(self, table: str, row: Row) -> None:
        self._added[table].append(row)

    def add_all(self, table: str, columns: str, rows: Sequence[Row]) -> None:
        """Inserts rows that have only these columns. The others take their defaults."""
        if rows:
            self._sql.insert(f"{self._names[table]} ({columns})", rows)

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> int:
        self.flush()
        return self._sql.execute(statement.format_map(self._names), parameters)

    def select(self, statement: str, parameters: Sequence[Any] = ()) -> list[Row]:
        self.flush()
        return self._sql.rows(statement.format_map(self._names), parameters)

    def erase(self, table: str, erasure: Event) -> None:
        """Deletes what an erasure names from a table that has its events' `position`, `stream` and `scope`."""
        delete, facts = f"DELETE FROM {{{table}}} WHERE", erasure["facts"]
        if erasure["type"] == ScopeForgotten.type:
            self.execute(f"{delete} scope >= ? AND scope < ?", subtree(erasure["scope"]))
        for column, named in (("stream", facts.get("streams")), ("position", facts.get("positions"))):
            if named:
                self.execute(f"{delete} {column} IN [?]", [named])

    def flush(self) -> None:
        for table, rows in self._added.items():
            if rows:
                self._sql.insert(self._names[table], rows)
                rows.clear()


def on(*types: type[DomainEvent] | str) -> Callable[[Handler], Handler]:
    """Marks a method `(self, event, rows)` as the fold of these types of event."""

    if not types or not all(isinstance(kind, str | type) for kind in types):
        raise Invalid('takes types of event, as in @on("memory.written") or @on(*ERASURES)', "on")

    def mark(handler: Handler) -> Handler:
        vars(handler).setdefault("folds", []).extend(kind if isinstance(kind, str) else kind.type for kind in types)
        return handler

    return mark


class Projection:
    """A read model.

    A fold touches only its own tables. On replay, an erased event has `content` None; once the fold has also seen the
    event that erased it, the tables must be as they would have been live.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it whenever the tables or the fold change, and the projection is rebuilt."""
    tables: ClassVar[Sequence[Table]] = ()
    holds_content: ClassVar[bool] = True
    """False promises that the tables hold nothing from any event's content, so that no erasure waits for them."""
    _marked: ClassVar[dict[str, str]] = {}
    _handlers: ClassVar[dict[str, Callable[..., None]]] = {}

    def __init_subclass__(cls) -> None:
        marks = {(kind, name) for name, method in vars(cls).items() for kind in getattr(method, "folds", ())}
        if len(marked := dict(marks)) < len(marks):
            raise Invalid(f"{cls.__name__} marks two methods for one type of event, and only one would be called")
        cls._marked = cls._marked | marked
        cls._handlers = {kind: getattr(cls, name) for kind, name in cls._marked.items()}
        for method in (cls.fold, *cls._handlers.values()):
            if iscoroutinefunction(method) or isgeneratorfunction(method) or isasyncgenfunction(method):
                raise Invalid(f"{method.__qualname__} would never run: a fold can neither be async nor yield")

    def folded_types(self) -> set[str]:
        """The types of event that have a method marked with `on`."""
        return set(self._handlers)

    def fold(self, events: Sequence[Event], rows: Rows) -> None:
        """Folds consecutive events. Override it to work on a batch at a time."""
        handlers = self._handlers
        for event in events:
            if handler := handlers.get(event["type"]):
                handler(self, event, rows)
