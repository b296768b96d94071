"""The log's tables, and opening or creating a ledger."""

import os
import re
import secrets
from collections.abc import Callable

from ledger.domain.errors import Invalid, NotFound
from ledger.log.database import Database
from ledger.log.sql import Sql

FORMAT_VERSION = 1
DEFAULT_LOCATION = "memory-ledger.db"

_TABLES = (
    "CREATE TABLE ledger_meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # The envelope is the record; the other columns only repeat its fields for look-up. `hashes` is its Merkle nodes.
    """CREATE TABLE events (
        position INTEGER PRIMARY KEY, stream INTEGER NOT NULL, version INTEGER NOT NULL, type TEXT NOT NULL,
        actor TEXT NOT NULL, scope TEXT NOT NULL, hashes BLOB NOT NULL, envelope BLOB NOT NULL)""",
    # A stream's number is the position of its first event, so only later events need an index.
    "CREATE UNIQUE INDEX events_by_stream ON events (stream, version) WHERE version > 1",
    "CREATE INDEX events_by_scope ON events (scope, position)",
    "CREATE INDEX events_by_type ON events (type, position) WHERE type <> 'memory.written'",
    "CREATE TABLE content (position INTEGER PRIMARY KEY, salt BLOB NOT NULL, body BLOB NOT NULL)",
    # Embeddings of the content at a position. They are erased with it, and no replay computes them.
    "CREATE TABLE vectors (position INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL)",
)


def locate(db: str | os.PathLike[str] | None) -> Database:
    """The storage at a SQLite path or PostgreSQL URL. Nothing is opened yet."""
    location = os.fspath(db) if db is not None else os.environ.get("MEMORY_LEDGER_DB") or DEFAULT_LOCATION
    scheme = re.match(r"\s*([\w+]+)://", location)
    if scheme and scheme[1].lower() in ("postgresql", "postgres"):
        from ledger.log.postgres import PostgresDatabase

        return PostgresDatabase("postgresql://" + location[scheme.end() :].strip())
    if scheme or location.strip() in ("", ":memory:") or re.search(r"\x00|\bpassword=", location):
        raise Invalid("a ledger is the path of a SQLite file, or a postgresql:// URL", "db")
    from ledger.log.sqlite import SqliteDatabase

    return SqliteDatabase(location)


def create_log(database: Database, sql: Sql, secret: bytes) -> None:
    for statement in (*_TABLES, *database.guards):
        sql.define(statement)
    sql.insert("ledger_meta", [("format", str(FORMAT_VERSION)), ("secret", secret.hex())])


def open_log(database: Database, *, create: bool, create_read_models: Callable[[Sql], None]) -> bytes:
    """Checks the format and returns the ledger's secret. `create_read_models` adds the read models to a new ledger."""
    if not database.holds_ledger():
        if not create:
            raise NotFound(f"there is no ledger at {database.location}")
        with database.creating() as sql:
            if "ledger_meta" not in sql.tables():
                create_log(database, sql, secrets.token_bytes(32))
                create_read_models(sql)
    with database.reading() as sql:
        version, secret = setting(sql, "format"), setting(sql, "secret")
    if version != str(FORMAT_VERSION) or secret is None:
        raise Invalid(
            f"{database.location} is in format {version}, and this release reads format {FORMAT_VERSION}; "
            "upgrade memory-ledger"
        )
    return bytes.fromhex(secret)


def setting(sql: Sql, name: str) -> str | None:
    value: str | None = sql.value("SELECT value FROM ledger_meta WHERE name = ?", [name])
    return value


def put_setting(sql: Sql, name: str, value: str) -> None:
    sql.execute(
        "INSERT INTO ledger_meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = ?", [name, value, value]
    )


def drop_setting(sql: Sql, name: str) -> bool:
    return sql.execute("DELETE FROM ledger_meta WHERE name = ?", [name]) > 0


def settings_under(sql: Sql, prefix: str) -> dict[str, str]:
    """The entries of `ledger_meta` whose names begin with a prefix, by the rest of their names."""
    query = "SELECT name, value FROM ledger_meta WHERE name >= ? AND name < ? ORDER BY name"
    return {name.removeprefix(prefix): value for name, value in sql.rows(query, [prefix, prefix + "\x7f"])}
