import json
import sqlite3
from contextlib import closing
from datetime import datetime

import psycopg
import pytest

from ledger import Invalid
from ledger.doors.langgraph import LedgerStore

ITEMS = [
    ("users.ann", "diet", {"text": "Vegetarian", "tags": ["é"]}, "2026-03-01 08:00:00", None, None),
    ("users.a/b", "sys:odd", {"edited_by": 1}, "2026-03-01 08:00:00", None, None),
    ("cache", "live", {"n": 1}, "2026-03-01 08:00:00", "2999-01-01 02:00:00.5+02:00", 60),
    ("cache", "gone", {"n": 2}, "2026-03-01 08:00:00", "2026-03-01 09:00:00", 60),
]
COLUMNS = "prefix text, key text, value {0}, created_at {1}, updated_at {1}, expires_at {1}, ttl_minutes int"


def fill(connection, mark, encode):
    for prefix, key, value, created, expires, ttl in ITEMS:
        row = (prefix, key, encode(value), created, created, expires, ttl)
        connection.execute(f"INSERT INTO store VALUES ({', '.join([mark] * 7)})", row)
    connection.commit()


@pytest.fixture
def store(db):
    """A store's table, on each database."""
    if "://" in db:
        with psycopg.connect(db) as connection:
            (schema,) = connection.execute("SHOW search_path").fetchone()
            connection.execute(f"CREATE SCHEMA {schema}")
            connection.execute("SET TIME ZONE 'UTC'")
            connection.execute(f"CREATE TABLE store ({COLUMNS.format('jsonb', 'timestamptz')})")
            fill(connection, "%s", json.dumps)
    else:
        with closing(sqlite3.connect(db)) as connection:
            connection.execute(f"CREATE TABLE store ({COLUMNS.format('text', 'timestamp')})")
            fill(connection, "?", lambda value: json.dumps(value).encode())
    return db


def test_the_ledgers_store_finds_each_item_as_it_was(local, store, held):
    first, second = (local.import_memories("langgraph", store, scope="acme") for _ in range(2))
    assert (first.imported, first.failures, second.skipped) == (4, [], 4)
    memories = held(local)
    assert datetime.fromisoformat(memories["acme/users/ann", "diet"].occurred_at).timestamp() == 1772352000
    assert datetime.fromisoformat(memories["acme/cache", "live"].expires_at).timestamp() == 32472144000.5
    assert memories["acme/cache", "gone"].status == "expired"
    ours = LedgerStore(local, scope="acme")
    found = [ours.get(tuple(prefix.split(".")), key) for prefix, key, *_ in ITEMS]
    assert [item and item.value for item in found] == [*(item[2] for item in ITEMS[:3]), None]


def test_a_database_with_no_store_is_refused(local, db):
    with pytest.raises(Invalid, match=r"cannot be read as a LangGraph store|No such file"):
        local.import_memories("langgraph", db, scope="acme")
