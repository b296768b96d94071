"""Checks on the tables of users' projections, so that a mistake is refused, and alike on both databases."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ledger.domain.errors import Invalid
from ledger.log.scratch import column_types, scratch_database
from ledger.log.sql import Row, Sql
from projections.base import Projection, Rows, Table

_TAKES: dict[str, tuple[type, ...]] = {"INTEGER": (int,), "REAL": (float, int), "TEXT": (str,), "BLOB": (bytes,)}


def check_table(table: Table) -> None:
    if isinstance(table.indexes, str):
        raise Invalid(f'the indexes of {table.name} should be a list, such as ["(scope)"]', "projection")
    with scratch_database() as scratch:
        try:
            table.create(scratch, table.name)
        except Exception as error:
            if scratch.is_mistake(error, may_write=True):
                raise unmakeable(table.name, error) from None
            raise
    for column, kind in column_types(table.columns):
        if kind not in _TAKES:
            raise Invalid(f"{table.name}.{column} should be of the type INTEGER, REAL, TEXT or BLOB", "projection")


def unmakeable(what: str, error: Exception) -> Invalid:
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
