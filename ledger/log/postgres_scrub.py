"""Removing dead rows from PostgreSQL's files, by rewriting the tables that hold them. It needs no superuser."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from psycopg import errors

from ledger.log.postgres_connection import PostgresSql
from ledger.log.postgres_partitions import LAST_PARTITIONS, UNSCRUBBED
from ledger.log.schema import settings_under

if TYPE_CHECKING:
    from ledger.log.postgres import PostgresDatabase

STATISTICS = "pg_statistic"
# Every other use of a table waits behind a rewrite that is waiting for it.
_LOCK_PATIENCE = "100ms"
_FIRST_RETRY_SECONDS = 0.02
_LAST_RETRY_SECONDS = 1.0
_OWNS_DATABASE = "SELECT pg_has_role(datdba, 'USAGE') FROM pg_database WHERE datname = current_database()"
_LEAVES = """SELECT coalesce(inhrelid::regclass::text, name)
    FROM unnest(?::text[]) name LEFT JOIN pg_inherits ON inhparent = to_regclass(name)"""
# After a rewrite, `relfrozenxid` is the oldest transaction whose deleted rows the rewrite had to keep for a snapshot.
_OLDEST_KEPT = "SELECT txid_current() - age(relfrozenxid) FROM pg_class WHERE oid = to_regclass(?)"


class Rewrite(NamedTuple):
    table: str
    deleted_by: int
    """The rows that transactions up to this one deleted have to go."""


def can_rewrite_statistics(sql: PostgresSql) -> bool:
    return bool(sql.value(_OWNS_DATABASE))


def rewrites(sql: PostgresSql, tables: Sequence[str]) -> list[Rewrite]:
    """What a scrub has to rewrite: each partition that lost a row, and all of `tables`."""
    latest = sql.value("SELECT txid_snapshot_xmax(txid_current_snapshot()) - 1")
    # The last partitions may hold the rows of transactions that were rolled back, which any rewrite drops.
    owed = {name: 0 for _, name, _ in sql.rows(LAST_PARTITIONS, [sql.schema])}
    # A note that pg_dump brought from another server may name a transaction that is still to come here.
    owed |= {table: min(int(noted), latest) for table, noted in settings_under(sql, UNSCRUBBED).items()}
    owed |= dict.fromkeys(sql.column(_LEAVES, [list(tables)]) if tables else (), latest)
    if STATISTICS in owed and not can_rewrite_statistics(sql):
        del owed[STATISTICS]
    return [Rewrite(*each) for each in owed.items()]


def scrub(database: "PostgresDatabase", tables: Sequence[str], patience: float) -> bool:
    """Rewrites one table at a time, without the ledger's write lock. Each may take `patience` seconds to come free."""
    if tables and not _forget_statistics(database, tables):
        return False
    with database.transaction() as sql:
        notes, owed = settings_under(sql, UNSCRUBBED), rewrites(sql, tables)
    done = []
    try:
        for rewrite in owed:
            if not _rewrite_patiently(database, rewrite, patience):
                return False
            done.append(rewrite.table)
    finally:
        # A note that has changed meanwhile stays.
        if served := [f"{UNSCRUBBED}{table} {notes[table]}" for table in done if table in notes]:
            with database.writing() as writer:
                writer.execute("DELETE FROM ledger_meta WHERE name || ' ' || value IN [?]", [served])
    return True


def _forget_statistics(database: "PostgresDatabase", tables: Sequence[str]) -> bool:
    """Ends the sampling of tables that an earlier release made. False if a reader or a missing right is in the way."""
    with database.transaction() as sql:
        sampled = [table for table in tables if sql.catalog.has_samples(table)]
    for table in sampled:
        with database.writing() as writer:
            assert isinstance(writer, PostgresSql)
            if not (writer.catalog.owns(table) and writer.catalog.exclude_readers([table])):
                return False
            writer.catalog.drop_samples(table)
    return True


def _rewrite_patiently(database: "PostgresDatabase", rewrite: Rewrite, patience: float) -> bool:
    with database.transaction() as sql:
        if not sql.value("SELECT pg_total_relation_size(to_regclass(?))", [rewrite.table]):
            return True
        if rewrite.table != STATISTICS and not sql.catalog.owns(rewrite.table):
            return False
        index = None if rewrite.table == STATISTICS else sql.catalog.primary_key(rewrite.table)
    deadline, pause = time.monotonic() + patience, _FIRST_RETRY_SECONDS
    while not _rewrite(database, rewrite, index):
        if time.monotonic() + pause > deadline:
            return False
        time.sleep(pause)
        pause = min(2 * pause, _LAST_RETRY_SECONDS)
    return True


def _rewrite(database: "PostgresDatabase", rewrite: Rewrite, index: str | None) -> bool:
    """Writes a table, its TOAST table and its indexes to new files. False if it was in use, or kept dead rows."""
    table, file = rewrite.table, "SELECT pg_relation_filenode(to_regclass(?))"
    with database.transaction() as sql:
        before = sql.value(file, [table])
        try:
            if index:
                sql.verbatim(f"SET LOCAL lock_timeout = '{_LOCK_PATIENCE}'; CLUSTER {table} USING {index}")
            else:
                # CLUSTER needs an index. VACUUM runs outside a transaction, where a pooler keeps no lock_timeout.
                sql.commit()
                schema = "pg_catalog" if table == STATISTICS else sql.schema
                sql.verbatim(f"VACUUM (FULL, SKIP_LOCKED) {schema}.{table}")
        except (errors.LockNotAvailable, errors.DeadlockDetected, errors.UndefinedTable, errors.UndefinedObject):
            sql.connection.rollback()
    with database.transaction("SELECT txid_current()") as sql:
        after = sql.value(file, [table])
        return after is None or (after != before and sql.value(_OLDEST_KEPT, [table]) > rewrite.deleted_by)
