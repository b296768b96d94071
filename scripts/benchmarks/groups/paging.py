"""Deep in one scope whose memories are all entries of one about (writes: mean; reads: median)."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ledger import Ledger
from scripts.benchmarks import data, loading, probes
from scripts.benchmarks.report import FLAT, Row, Seconds, cost
from scripts.benchmarks.run import HUGE_SCOPE, Run
from scripts.benchmarks.timing import medians_in_turns

PAGE = 200
ROUNDS = 30


def cursor_of_last_page(listing: Callable[..., Any], size: int) -> str | None:
    cursor, left = None, size - PAGE
    while left:
        step = min(left, 1_000)
        cursor, left = listing(limit=step, cursor=cursor).next_cursor, left - step
    return cursor


def last_and_first(listing: Callable[..., Any], size: int) -> list[float]:
    last = cursor_of_last_page(listing, size)
    return medians_in_turns([lambda _: listing(limit=PAGE, cursor=last), lambda _: listing(limit=PAGE)], ROUNDS)


def recorder(ledger: Ledger, scope: str, count: int, first: int) -> probes.Call:
    new = data.memories(count, [scope], "later")
    requests = [loading.request([memory], sequence) for sequence, memory in enumerate(new, first)]
    return lambda n: ledger.record(scope, **requests[n])


def rows(run: Run) -> Iterator[Row]:
    huge = run.huge_scope
    with Ledger.open(huge.db) as ledger:
        timeline = {"about": loading.ABOUT, "dimension": loading.DIMENSION["id"], "order": "sequence"}
        for name, fields in [("record_page", {}), ("inventory_page", {}), ("timeline", timeline), ("log", {})]:
            last, first = last_and_first(partial(getattr(ledger, name), HUGE_SCOPE, **fields), huge.size)
            yield cost(f"`{name}`, the last {PAGE} of {huge.size:,}", Seconds(last), "the first page", first, FLAT)
        rounds = run.scaled(1_000)
        recorders = [recorder(ledger, HUGE_SCOPE, rounds, huge.size), recorder(ledger, "org-1/new", rounds, 0)]
        ours, theirs = probes.means_in_turns(recorders, rounds)
        yield cost(f"`record` under an about of {huge.size:,} entries", ours, "under a new about", theirs, FLAT)
