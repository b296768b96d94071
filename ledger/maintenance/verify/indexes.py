"""Checking the search index and the database's own indexes."""

from ledger.engine.erasure.purging import after_purges
from ledger.log.database import Database
from ledger.log.sql import Sql
from ledger.maintenance.search_index import search_fault
from ledger.maintenance.verify.fault import Fault


def check_indexes(sql: Sql) -> None:
    if reason := search_fault(sql):
        raise Fault(reason, read_model="search")
    # Reads go through indexes, and an edit to the file can change one without touching its table.
    if report := sql.damage():
        raise Fault(f"the database file is damaged: {report}")


def check_indexes_of(database: Database) -> None:
    with after_purges(database) as sql:
        check_indexes(sql)
