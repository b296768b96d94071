"""Every operation, in the large ledger and the small: the middle one, and those that grow or cost the most (median)."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from time import perf_counter
from typing import Any

from ledger import Ledger
from ledger.operations.catalogue import OPERATIONS
from scripts.benchmarks import serving
from scripts.benchmarks.report import Row, Seconds, cost
from scripts.benchmarks.run import Run
from scripts.benchmarks.tour import Door, tour

FLAT = 1.5
SHOWN = 4


def direct(ledger: Ledger) -> Door:
    def call(op: str, **fields: Any) -> Any:
        (result,) = ledger.apply([{"op": op, **fields}])
        if isinstance(result, Exception):
            raise result
        return result.model_dump()

    return call


def medians(doors: list[Door], rounds: int) -> list[dict[str, float]]:
    """For each door, each operation's time. The doors take turns."""
    times: list[dict[str, list[float]]] = [defaultdict(list) for _ in doors]
    for number in range(rounds * len(doors)):

        def timed(op: str, *, _turn: int = number % len(doors), **fields: Any) -> Any:
            start = perf_counter()
            result = doors[_turn](op, **fields)
            times[_turn][op].append(perf_counter() - start)
            return result

        tour(timed, f"tour-{number}")
    if missed := OPERATIONS.keys() - times[0].keys():
        raise RuntimeError(f"the tour leaves out {sorted(missed)}")
    return [{op: statistics.median(each) for op, each in own.items()} for own in times]


def rows(run: Run) -> Iterator[Row]:
    large, base = run.ledger(run.large), run.ledger(run.base)
    token = serving.token_for(large.db, "admin")
    with (
        Ledger.open(large.db) as grown,
        Ledger.open(base.db) as small,
        serving.serve(large.db) as port,
        closing(serving.Client(port, token)) as client,
    ):
        ours, smaller, served = medians([direct(grown), direct(small), client.call], run.scaled(15, at_least=3))
    by_time = sorted(ours, key=ours.__getitem__, reverse=True)
    by_growth = sorted(ours, key=lambda op: smaller[op] / ours[op])
    shown = dict.fromkeys(by_time[:SHOWN], "the slowest") | dict.fromkeys(by_growth[:SHOWN], "most growth")
    for op, why in {by_time[len(ours) // 2]: f"the middle of {len(ours)}", **shown}.items():
        yield cost(f"`{op}` at {large.size:,} ({why})", Seconds(ours[op]), f"at {base.size:,}", smaller[op], FLAT)
    by_overhead = sorted(ours, key=lambda op: ours[op] - served[op])
    for op, why in [(by_overhead[len(ours) // 2], "the middle"), (by_overhead[0], "the most")]:
        yield cost(f"`{op}` over HTTP with a token ({why} added)", Seconds(served[op]), "direct, as `owner`", ours[op])
