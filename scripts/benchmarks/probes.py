"""Measurements of the ledger that several groups take."""

import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from math import ceil
from typing import Any

from ledger import Ledger
from ledger.doors.handles import apply_all
from scripts.benchmarks import data, loading
from scripts.benchmarks.report import Rate, Seconds
from scripts.benchmarks.run import Loaded, Run
from scripts.benchmarks.timing import in_turns, latencies, rate, seconds

MOST_FIRST_RECALLS = 5_000

Call = Callable[[int], Any]


def writer(ledger: Ledger, scopes: Sequence[str], count: int, seed: str) -> Call:
    """A call that writes the n-th of `count` new memories."""
    new = list(data.memories(count, scopes, seed))
    return lambda n: ledger.remember(new[n].scope, id=new[n].id, text=new[n].text)


def recaller(ledger: Ledger, scopes: Sequence[str], count: int, words: int = 8, **options: Any) -> Call:
    """A call that asks the n-th of `count` queries."""
    asked = data.queries(count, scopes, words)
    if not any(ledger.recall(scope, query=query, **options).items for scope, query in data.queries(20, scopes, 30)):
        raise RuntimeError("recall finds nothing, so timing it would mean nothing")
    return lambda n: ledger.recall(asked[n][0], query=asked[n][1], **options)


def means_in_turns(calls: Sequence[Call], rounds: int) -> list[Seconds]:
    """For writes, where a median would hide the indexing that only some of them do."""
    return [Seconds(statistics.fmean(times)) for times in in_turns(calls, rounds)]


def first_recalls(ledger: Ledger, scopes: Sequence[str]) -> float:
    """The time of one recall in every scope, which does any indexing that a load has left.

    Of very many scopes, an even sample stands for all.
    """
    sample = scopes[:: ceil(len(scopes) / MOST_FIRST_RECALLS)]
    return len(scopes) / rate(lambda scope: ledger.recall(scope, query="anything at all"), sample)


def bulk_rate(loaded: Loaded) -> Rate:
    """The load, and then a recall in every scope."""
    with Ledger.open(loaded.db) as ledger:
        return Rate(loaded.size / (loaded.loading.seconds + first_recalls(ledger, loaded.scopes)))


def record_rate(run: Run, engine: str) -> Rate:
    scopes = data.scopes_for(run.base)
    operations = chain.from_iterable(loading.recording(scope, data.SCOPE_SIZE) for scope in scopes)
    return bulk_rate(run.load(run.base, scopes, operations, engine))


def batched_rate(run: Run, engine: str) -> Rate:
    """A bulk load in this process, timed as the peers' are, and then a recall in every scope."""
    ledger, scopes = Ledger.open(run.new_db(engine)), data.scopes_for(run.base)
    batches = data.batches(loading.remembering(data.memories(run.base, scopes)))
    writing = sum(latencies(partial(apply_all, ledger), batches))
    return Rate(run.base / (writing + first_recalls(ledger, scopes) + seconds(ledger.close)))


def single_rate(loaded: Loaded, count: int) -> Rate:
    """Writes a second on a loaded ledger, closing included, so that no deferred work escapes the clock."""
    ledger = Ledger.open(loaded.db)
    writing = sum(latencies(writer(ledger, loaded.scopes, count, "single"), range(count)))
    return Rate(count / (writing + seconds(ledger.close)))


def head(ledger: Ledger) -> int:
    return ledger.position("/").position


@contextmanager
def other_writer(db: str) -> Iterator[list[float]]:
    """Another process keeps writing during the block. Afterwards the list holds the time of each of its writes."""
    waits: list[float] = []
    command = [sys.executable, "-m", "scripts.benchmarks.bystander", db]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        try:
            yield waits
        finally:
            printed, _ = process.communicate()
    waits += json.loads(printed)
