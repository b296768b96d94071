"""A whole process, from start to exit (median)."""

from collections.abc import Iterator
from statistics import median

from scripts.benchmarks import data, loading
from scripts.benchmarks.report import Row, Seconds, speed
from scripts.benchmarks.run import PEERS_PYTHON, Run
from scripts.benchmarks.timing import measure_command

ROUNDS = 7


def rows(run: Run) -> Iterator[Row]:
    loaded = run.ledger(run.base, "sqlite")
    scope, query = data.queries(1, loaded.scopes)[0]
    reads = {"get-record": data.memory_id(0), "recall": query}
    for name, argument in reads.items():
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours.append(loading.command(loaded.db, name, scope, argument).seconds)
            theirs.append(measure_command(PEERS_PYTHON, "-c", "from langgraph.store.sqlite import SqliteStore").seconds)
        yield speed(f"`memory-ledger {name}`", Seconds(median(ours)), "importing SqliteStore", median(theirs), 1.5)
