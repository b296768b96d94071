"""Checks on users' projections and their tables, so that a mistake is refused, and alike on both databases."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ledger.domain.errors import Conflict, Invalid
from ledger.domain.events import EVENT_TYPES
from ledger.domain.events.erasures import ERASURES
from ledger.log.schema import VIEW_NAMES
from ledger.log.scratch import column_types, scratch_database
from ledger.log.sql import Row, Sql
from projections import cursors
from projections.base import Projection, Rows, Table
from projections.cursors import NEW_SUFFIX
from projections.registry import BUILT_IN

# Short enough for PostgreSQL once a suffix is added, and read alike by both databases without quotes.
_NAME = re.compile(r"(?!.*__|ledger_|sqlite_|pg_)[a-z][a-z0-9_]{0,39}")
_TAKES: dict[str, tuple[type, ...]] = {"INTEGER": (int,), "REAL": (float, int), "TEXT": (str,), "BLOB": (bytes,)}


def checked(projection: object) -> Projection:
    """Return a user's projection, given as an instance or a class, or raise `Invalid`."""
    if isinstance(projection, type) and issubclass(projection, Projection):
        try:
            projection = projection()
        except TypeError as error:
            raise Invalid(f"cannot be made without arguments, so pass an instance: {error}", "projection") from None
    if not isinstance(projection, Projection):
        raise Invalid("should be a subclass of ledger.Projection, or an instance of one", "projection")
    if not (isinstance(projection.tables, Sequence) and all(isinstance(each, Table) for each in projection.tables)):
        raise Invalid("its `tables` should be a list of ledger.Table", "projection")
    for name in (getattr(projection, "name", None), *(table.name for table in projection.tables)):
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise Invalid(
                f"{name!r} cannot name a projection or a table: use up to 40 lower-case letters, digits and single "
                "underscores, and do not begin with ledger_, sqlite_ or pg_",
                "projection",
            )
    for table in projection.tables:
        _check_table(table)
    if projection.name in ("search", *(built_in.name for built_in in BUILT_IN)):
        raise Invalid(f"{projection.name} is the name of a built-in projection", "projection")
    if unknown := sorted(projection.folded_types() - EVENT_TYPES.keys()):
        raise Invalid(f"{projection.name} folds {unknown[0]!r}, which is no type of event", "projection")
    missed = [kind for kind in ERASURES if kind not in projection.folded_types()]
    if missed and projection.holds_content and type(projection).fold is Projection.fold:
        raise Invalid(
            f"{projection.name} would keep what {missed[0]} erases: add a method marked @on(*ERASURES), "
            "or set holds_content = False if its tables hold nothing from an event's content",
            "projection",
        )
    return projection


def require_free_names(sql: Sql, projection: Projection, names: list[str]) -> None:
    every = cursors.every(sql)
    own = {
        table for cursor in every if (cursor.kind, cursor.name) == ("live", projection.name) for table in cursor.tables
    }
    others = {table for cursor in every if cursor.name != projection.name for table in cursor.tables}
    taken = {table.lower() for table in {*sql.tables(), *VIEW_NAMES} - own} | {
        table.removesuffix(NEW_SUFFIX) for table in others
    }
    if clash := sorted(taken.intersection(names)):
        raise Conflict(f"the table {clash[0]} exists, and is not one of {projection.name}'s; choose another name")


def _check_table(table: Table) -> None:
    if isinstance(table.indexes, str):
        raise Invalid(f'the indexes of {table.name} should be a list, such as ["(scope)"]', "projection")
    with scratch_database() as scratch:
        try:
            table.create(scratch, table.name)
        except Exception as error:
            if scratch.is_mistake(error, may_write=True):
                raise definition_error(table.name, error) from None
            raise
    for column, kind in column_types(table.columns):
        if kind not in _TAKES:
            raise Invalid(f"{table.name}.{column} should be of the type INTEGER, REAL, TEXT or BLOB", "projection")


def definition_error(what: str, error: Exception) -> Invalid:
    cause = str(error).partition("\n")[0]
    return Invalid(f"the name, columns or indexes of {what} are wrong: {cause}", "projection")


class CheckedRows(Rows):
    def __init__(self, sql: Sql, names: dict[str, str], projection: Projection) -> None:
        super().__init__(sql, names)
        self._columns = {table.name: column_types(table.columns) for table in projection.tables}
        self._unbraced = re.compile(rf"\b(?:INTO|UPDATE|FROM|JOIN)\s+\"?({'|'.join(names) or '(?!)'})\b", re.IGNORECASE)
        self._failure: Exception | None = None

    def add(self, table: str, row: Row) -> None:
        if (columns := self._columns.get(table)) is None:
            raise ValueError(f"{table!r} is not one of this projection's tables")
        if len(row) != len(columns):
            raise ValueError(f"a row of {table} has {len(columns)} values, not {len(row)}")
        for value, (column, kind) in zip(row, columns, strict=True):
            if value is not None and not isinstance(value, _TAKES[kind]):
                raise TypeError(f"{table}.{column} is {kind}, and cannot hold a {type(value).__name__}")
        super().add(table, tuple(_plain(row)))

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> int:
        with self._running(statement):
            return super().execute(statement, _plain(parameters))

    def select(self, statement: str, parameters: Sequence[Any] = ()) -> list[Row]:
        with self._running(statement):
            return super().select(statement, _plain(parameters))

    def flush(self) -> None:
        # PostgreSQL runs nothing more in a transaction once a statement has failed, even if the fold caught the error.
        if self._failure:
            raise self._failure
        super().flush()

    @contextmanager
    def _running(self, statement: str) -> Iterator[None]:
        if found := self._unbraced.search(statement):
            raise ValueError(f"write {{{found[1]}}} with its braces, or a rebuild would not fill its copy")
        try:
            yield
        except Exception as error:
            self._failure = error
            raise


def _plain(values: Sequence[Any]) -> list[Any]:
    return [int(value) if isinstance(value, bool) else value for value in values]
