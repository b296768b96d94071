"""The earlier names of `Sql.catalog`'s methods, until maintenance calls those."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from ledger.log.database import Database
from ledger.log.sql import Row, Sql


def rename_table(sql: Sql, table: str, name: str) -> None:
    sql.catalog.rename(table, name)


def select_only(sql: Sql, statement: str, parameters: Sequence[Any]) -> list[Row]:
    return sql.select_only(statement, parameters)


def hand_to_owner(sql: Sql, table: str) -> None:
    sql.catalog.adopt(table, holds_content=False)


def gather_statistics(database: Database, tables: Sequence[str]) -> None:
    database.gather_statistics(tables)


def exclude_readers(sql: Sql, tables: Sequence[str]) -> bool:
    return sql.catalog.exclude_readers(tables)


def keeping_dependants(sql: Sql, replaced: Sequence[str], suffix: str) -> AbstractContextManager[None]:
    return sql.catalog.keeping_dependants(replaced, suffix)


def drop_a_piece(sql: Sql, table: str) -> None:
    sql.catalog.drop_piece(table)
