"""The log's tables, and opening or creating a ledger."""

import os
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ledger.domain.errors import Invalid, NotFound
from ledger.domain.events import EVENT_TYPES
from ledger.log.database import Database
from ledger.log.finding import types_in_use
from ledger.log.sql import Sql

FORMAT_VERSION = 2
FORMAT_1_THROUGH = "format_1_through"
"""The entry of `ledger_meta` with the last position that was decided by the looser rights of format 1."""
DEFAULT_LOCATION = "memory-ledger.db"

META_TABLE = "CREATE TABLE ledger_meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)"
LOG_TABLES = (
    # What many envelopes share. Through the index on `header`, it also finds events by scope, type or actor.
    """CREATE TABLE headers (
        header INTEGER PRIMARY KEY, scope TEXT NOT NULL, type TEXT NOT NULL, actor TEXT NOT NULL,
        UNIQUE (scope, type, actor))""",
    "CREATE INDEX headers_by_type ON headers (type)",
    "CREATE INDEX headers_by_actor ON headers (actor)",
    """CREATE TABLE envelopes (
        position INTEGER PRIMARY KEY, header INTEGER NOT NULL, time INTEGER NOT NULL, stream INTEGER NOT NULL,
        version INTEGER NOT NULL, facts TEXT NOT NULL, commitment BLOB NOT NULL, run TEXT NOT NULL,
        keyed TEXT NOT NULL, seal BLOB NOT NULL)""",
    # A stream's number is the position of its first event, so only later events need an index.
    "CREATE UNIQUE INDEX envelopes_by_stream ON envelopes (stream, version) WHERE version > 1",
    "CREATE INDEX envelopes_by_header ON envelopes (header, position)",
    "CREATE INDEX envelopes_by_run ON envelopes (run, position) WHERE run <> ''",
    "CREATE TABLE tree_nodes (position INTEGER PRIMARY KEY, hashes BLOB NOT NULL)",
    # Rows are only ever appended or overwritten at the same size, so SQLite never moves one and leaves a copy.
    """CREATE TABLE content_rows (
        position INTEGER PRIMARY KEY, kept INTEGER NOT NULL, salt BLOB NOT NULL, label TEXT NOT NULL,
        body BLOB NOT NULL)""",
)
VIEW_NAMES = {"content", "events"}
LOG_VIEWS = (
    "CREATE VIEW content AS SELECT position, salt, label, body FROM content_rows WHERE kept = 1",
    """CREATE VIEW events AS SELECT e.position, e.time, e.stream, e.version, h.type, h.actor, h.scope, e.run
        FROM envelopes e JOIN headers h ON h.header = e.header""",
)


class OlderFormat(Invalid):
    """The ledger needs a migration before this release can read it."""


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


def is_ledger_location(name: str | os.PathLike[str]) -> bool:
    """Whether a name is a database's URL or a SQLite file, and not some other file."""
    if "://" in os.fspath(name):
        return True
    path = Path(name).expanduser()
    # Reading a file that SQLite has open in this process would drop its locks.
    if Path(f"{path.resolve()}-shm").exists():
        return True
    with suppress(OSError), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\x00"
    return False


def create_tables(database: Database, sql: Sql) -> None:
    guards = database.guards_for(["headers", "envelopes", "tree_nodes"], ["content_rows"])
    for statement in (*LOG_TABLES, *LOG_VIEWS, *guards):
        sql.define(statement)


def create_log(database: Database, sql: Sql, secret: bytes) -> None:
    sql.define(META_TABLE)
    create_tables(database, sql)
    sql.insert("ledger_meta", [("format", str(FORMAT_VERSION)), ("secret", secret.hex())])


def open_log(database: Database, *, create: bool, create_read_models: Callable[[Sql], None]) -> bytes:
    """Creates the ledger if it may, checks that this release can read it, and returns its secret."""
    if not database.holds_ledger():
        if not create:
            raise NotFound(f"there is no ledger at {database.location}")
        with database.creating() as sql:
            if "ledger_meta" not in sql.tables():
                create_log(database, sql, secrets.token_bytes(32))
                create_read_models(sql)
    with database.reading() as sql:
        require_known_format(database, sql)
        return bytes.fromhex(setting(sql, "secret") or "")


def require_known_format(database: Database, sql: Sql) -> None:
    if (version := setting(sql, "format")) in [str(older) for older in range(1, FORMAT_VERSION)]:
        raise OlderFormat(f"{database.location} is in format {version}; open it once for writing, which migrates it")
    if version != str(FORMAT_VERSION) or setting(sql, "secret") is None:
        raise needs_upgrade(database, f"is in format {version}, and this release reads format {FORMAT_VERSION}")
    if unknown := [kind for kind in types_in_use(sql) if kind not in EVENT_TYPES]:
        raise needs_upgrade(database, f"holds events of the type {unknown[0][:100]!r}, which this release lacks")


def needs_upgrade(database: Database, reason: str) -> Invalid:
    return Invalid(f"{database.location} {reason}; upgrade memory-ledger")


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
