"""Reads the `store` table of LangGraph's SqliteStore or PostgresStore, without writing to it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from ledger.domain.errors import Invalid, Unavailable
from ledger.maintenance.decoding import decode
from ledger.maintenance.importing.langgraph_items import PutItem, item_fields
from ledger.maintenance.importing.source import Json, Row, Source, converted, memory

_COUNT = "SELECT count(*) AS rows FROM store"
# A store that predates TTLs lacks their columns. Oldest first, so that the ledger lists items as the store did.
_ROWS = "SELECT * FROM store ORDER BY updated_at, prefix, key"
_NOT_A_STORE = "cannot be read as a LangGraph store"


def read(source: Source) -> Iterator[Row]:
    rows = _postgres_rows(source.location) if source.is_url else _sqlite_rows(source)
    return converted(_placed(source, rows), partial(_memory, source))


def _placed(source: Source, rows: Iterator[Json]) -> Iterator[tuple[str, Json]]:
    total = next(rows)["rows"]
    for done, row in enumerate(rows):
        if done % 1_000 == 0:
            source.progress(done, total)
        yield f"the row with prefix {row.get('prefix')!r:.200} and key {row.get('key')!r:.200}", row


def _sqlite_rows(source: Source) -> Iterator[Json]:
    """Yield the count, and then each row."""
    try:
        with closing(sqlite3.connect(f"{source.path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            for query in (_COUNT, _ROWS):
                yield from map(dict, connection.execute(query))
    except sqlite3.Error as error:
        raise Invalid(f"{source.location} {_NOT_A_STORE}: {error}", "source") from None


def _postgres_rows(url: str) -> Iterator[Json]:
    """Yield the count, and then each row."""
    import psycopg
    from psycopg.rows import dict_row

    try:
        with psycopg.connect(url, row_factory=dict_row, connect_timeout=10) as connection:
            connection.read_only = True
            yield from connection.execute(_COUNT)
            with connection.cursor("store") as cursor:
                cursor.itersize = 1_000
                yield from cursor.execute(_ROWS)
    except psycopg.OperationalError as error:
        raise Unavailable(f"the store cannot be reached: {str(error).splitlines()[0]}", "source") from None
    except psycopg.Error as error:
        # Only the server's own message is shown, since the client's may quote the URL and its password.
        cause = error.diag.message_primary or "the URL is malformed"
        raise Invalid(f"the database {_NOT_A_STORE}: {cause}", "source") from None


def _memory(source: Source, row: Json) -> Json:
    value: Any = row.get("value")
    if isinstance(value, bytes | str):
        value = decode(value)
    if not (isinstance(value, dict) and isinstance(row.get("prefix"), str) and isinstance(row.get("key"), str)):
        raise Invalid("should have a prefix, a key, and a value that is a JSON object")
    fields = item_fields(source.scope, tuple(row["prefix"].split(".")), row["key"], value, row.get("ttl_minutes"))
    fields["occurred_at"] = source.time(row.get("created_at"), "created_at")
    fields["expires_at"] = source.time(row.get("expires_at"), "expires_at")
    return memory(**{"metadata": {}, **fields, "op": PutItem if "item" in fields else "remember"})
