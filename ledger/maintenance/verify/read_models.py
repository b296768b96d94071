"""Comparing the read models with a fresh replay."""

import os
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from itertools import chain

from ledger.log.comparing import same_in_order
from ledger.log.scratch import column_types, is_mishap
from ledger.log.sql import Sql
from ledger.maintenance.verify.fault import Fault
from projections.base import Projection

_BUCKETS = 1024
_SHOWN_CHARACTERS = 200


def compare(projection: Projection, live: Sql, replayed: Sql) -> None:
    present = live.tables()
    for table in projection.tables:
        if table.name not in present:
            raise Fault(f"table {table.name} is missing", read_model=projection.name)
        # By name, as reads ask for them, so that renamed or swapped columns show too.
        columns = column_types(table.columns)
        query = f"SELECT {', '.join(name for name, _ in columns)} FROM {table.name}"
        try:
            same = same_in_order(table.name, columns, live, replayed)
            difference = None if same else _difference(query, live, replayed)
        except Exception as error:
            if is_mishap(error):
                raise
            difference = f"cannot be read ({type(error).__name__})"
        if difference:
            raise Fault(f"table {table.name} {difference}", read_model=projection.name)


def _difference(query: str, live: Sql, replayed: Sql) -> str | None:
    """Sums of hashes compare two tables in any order and in constant memory. A fresh salt rules out crafted rows."""
    salt = os.urandom(16)

    def rows(sql: Sql) -> Iterator[str]:
        return map(repr, chain.from_iterable(sql.scan(query)))

    def digest(row: str) -> int:
        return int.from_bytes(blake2b(row.encode(), digest_size=16, salt=salt).digest())

    sums = [0] * _BUCKETS
    for sql, sign in ((live, 1), (replayed, -1)):
        for number in map(digest, rows(sql)):
            sums[number % _BUCKETS] += sign * number
    odd = [bucket for bucket, total in enumerate(sums) if total][:4]
    if not odd:
        return None
    held, due = (Counter(row for row in rows(sql) if digest(row) % _BUCKETS in odd) for sql in (live, replayed))
    if extra := held - due:
        return f"holds a row that the log does not give: {min(extra)[:_SHOWN_CHARACTERS]}"
    return f"lacks a row that the log gives: {min(due - held)[:_SHOWN_CHARACTERS]}"
