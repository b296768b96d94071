"""The SQL that is written once for both databases, as PostgreSQL needs it."""

import re
from functools import lru_cache
from typing import Any

import orjson
from psycopg.abc import Buffer
from psycopg.types.numeric import NumericBinaryLoader

from ledger.log.sql import values_clause

_TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE PRECISION", "TEXT": 'TEXT COLLATE "C"', "BLOB": "BYTEA"}
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_GAP = rf"(?:\s|{_COMMENT})"
# A type is the second word of a column's definition, so a column may be named `text`.
_COLUMN = re.compile(rf"""([(,]{_GAP}*(?:\w+|"[^"]*"){_GAP}+)({"|".join(_TYPES)})\b""", re.IGNORECASE | re.DOTALL)
_MARKS = {"NOT IN [?]": "<> ALL(%s)", "IN [?]": "= ANY(%s)", "?": "%s"}
# What is quoted or a comment is matched too, so that a mark inside it is passed over.
_MARK = re.compile(rf"""'[^']*'|"[^"]*"|{_COMMENT}|(?:NOT\s+)?IN\s*\[\?\]|\?""", re.IGNORECASE | re.DOTALL)


def definition(statement: str) -> str:
    typed = _COLUMN.sub(lambda column: column[1] + _TYPES[column[2].upper()], statement)
    return typed.removesuffix(" WITHOUT ROWID")


@lru_cache(maxsize=1024)
def with_placeholders(statement: str) -> bytes:
    def placeholder(found: re.Match[str]) -> str:
        return _MARKS.get(" ".join(found[0].replace("[", " [").upper().split()), found[0])

    return _MARK.sub(placeholder, statement.replace("%", "%%")).encode()


def array(values: list[Any]) -> Any:
    """With no escape in it, a JSON array differs from PostgreSQL's only by its brackets, and is far quicker to make."""
    if not set(map(type, values)) <= {int, str}:
        return values
    text = orjson.dumps(values).decode()
    return values if "\\" in text else f"{{{text[1:-1]}}}"


@lru_cache(maxsize=256)
def insert_statement(*shapes: tuple[str, int, int]) -> str:
    """One statement for several inserts, each given as its table and its numbers of rows and columns."""
    *others, last = (f"INSERT INTO {table} {values_clause(rows, columns)}" for table, rows, columns in shapes)
    earlier = ", ".join(f"insert_{number} AS ({insert})" for number, insert in enumerate(others))
    return f"WITH {earlier} {last}" if others else last


class PlainNumbers(NumericBinaryLoader):
    """A sum or an average of integers comes back as an int or a float, as from SQLite, and not as a Decimal."""

    def load(self, data: Buffer) -> Any:
        number = super().load(data)
        return int(number) if number.as_tuple().exponent == 0 else float(number)
