"""Erasable tables on PostgreSQL: split into ranges of their key, so that a scrub rewrites only what lost a row."""

import re
import secrets
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ledger.log.postgres_connection import PostgresSql

PARTITION_BYTES = 8 * 2**20
# Every partition adds to the cost of planning a query, so a table that has more than these gets larger ones.
_SMALL_PARTITIONS = 64
_SPLIT_PATIENCE = "20ms"

UNSCRUBBED = "unscrubbed:"
"""In `ledger_meta`, followed by a table's name. The value is the last transaction that left dead rows in the table."""
NOTE_DEAD_ROWS = (
    f"INSERT INTO ledger_meta SELECT '{UNSCRUBBED}' || tableoid::regclass, txid_current()::text FROM deleted "
    "GROUP BY tableoid ON CONFLICT (name) DO UPDATE SET value = excluded.value"
)
"""Notes each table that lost a row in the query `deleted`."""
# A partition's name begins with its first key.
LAST_PARTITIONS = """SELECT inhparent, max(relname) AS name, count(*) AS siblings
    FROM pg_class JOIN pg_inherits ON inhrelid = oid WHERE relname LIKE 'ledger\\_part\\_%' AND relkind = 'r'
    AND relnamespace = ?::text::regnamespace GROUP BY inhparent"""

_ERASABLE = re.compile(r"\s*CREATE TABLE (\w+) \(\s*(\w+) INTEGER PRIMARY KEY,\s*kept INTEGER NOT NULL\b")
_OVERGROWN = f"""SELECT inhparent::regclass::text, name, pg_get_expr(relpartbound, oid),
        (SELECT attname FROM pg_attribute WHERE attrelid = oid AND attnum = 1)
    FROM ({LAST_PARTITIONS}) last JOIN pg_class ON oid = to_regclass(name::text)
    WHERE pg_has_role(relowner, 'USAGE')
    AND pg_relation_size(oid) + coalesce(pg_relation_size(reltoastrelid), 0) > ? * greatest(1.0, siblings / ?)"""


def erasable_table(statement: str) -> tuple[str, str] | None:
    """The name and key of the table that a CREATE statement makes, if the table is erasable."""
    found = _ERASABLE.match(statement)
    return (found[1], found[2]) if found else None


def add_last_partition(sql: "PostgresSql", table: str, start: int = 0) -> None:
    """Adds a partition with no upper bound, so that no insert ever lacks one."""
    name = f"ledger_part_{start:012d}_{secrets.token_hex(4)}"
    sql.verbatim(f"CREATE TABLE {name} PARTITION OF {table} FOR VALUES FROM ({start or 'MINVALUE'}) TO (MAXVALUE)")
    sql.catalog.adopt(name, holds_content=True)


def split_overgrown(sql: "PostgresSql") -> None:
    """Ends each last partition that has reached its size, and adds the next. A reader in the way postpones that."""
    for table, name, bounds, key in sql.rows(_OVERGROWN, [sql.schema, PARTITION_BYTES, _SMALL_PARTITIONS]):
        last = sql.value(f"SELECT max({key}) FROM {name}")
        if last is None or not sql.catalog.try_lock([f"ONLY {table}", name], _SPLIT_PATIENCE):
            continue
        sql.verbatim(
            # Clears the rows of transactions that were rolled back, which no later erasure would lead a scrub to.
            f"CLUSTER {name} USING {sql.catalog.primary_key(name)}; "
            f"ALTER TABLE {table} DETACH PARTITION {name}; "
            f"ALTER TABLE {table} ATTACH PARTITION {name} {bounds.replace('MAXVALUE', str(last + 1))}"
        )
        add_last_partition(sql, table, last + 1)
