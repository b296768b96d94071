"""A durable insert into a table with no index: the limit for any store on that database."""

import sqlite3
from contextlib import closing

import psycopg

from scripts.benchmarks import data
from scripts.benchmarks.timing import latencies, rate


def measure(db: str, size: int, scopes: list[str], singles: int) -> dict:
    if db.startswith("postgresql://"):
        connection, insert = psycopg.connect(db, autocommit=True), "INSERT INTO notes VALUES (%s, %s, %s)"
    else:
        connection, insert = sqlite3.connect(db, isolation_level=None), "INSERT INTO notes VALUES (?, ?, ?)"
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
    with closing(connection):
        cursor = connection.cursor()
        cursor.execute("CREATE TABLE notes (scope TEXT, id TEXT, text TEXT)")

        def insert_batch(batch: list[data.Memory]) -> None:
            cursor.execute("BEGIN")
            cursor.executemany(insert, batch)
            cursor.execute("COMMIT")

        return {
            "bulk": size / sum(latencies(insert_batch, data.batches(data.memories(size, scopes)))),
            "single": rate(lambda memory: cursor.execute(insert, memory), data.memories(singles, scopes, "single")),
        }
