"""The ten best memories of a scope, for distinct queries of eight words (median)."""

import statistics
from collections.abc import Iterator

from ledger import Ledger
from scripts.benchmarks import data, probes, rivals
from scripts.benchmarks.report import Rate, Row, Seconds, alone, cost, speed
from scripts.benchmarks.run import Run
from scripts.benchmarks.timing import latencies, median, p99, seconds

LONG_QUERY_WORDS = 200


def by_words(run: Run, fastest: tuple[str, float]) -> Iterator[Row]:
    loaded, rounds = run.ledger(run.base, "sqlite"), run.scaled(1_000)
    with Ledger.open(loaded.db) as ledger:
        times = latencies(probes.recaller(ledger, loaded.scopes, rounds), range(rounds))
        usual = Seconds(statistics.median(times))
        yield speed("`recall` by words", usual, *fastest, 5)
        yield speed("`recall` by words", usual, *rivals.mem0(run)("search"))
        yield alone("`recall` by words, p99", Seconds(p99(times)))
        rounds = run.scaled(100)
        long = median(probes.recaller(ledger, loaded.scopes, rounds, LONG_QUERY_WORDS), range(rounds))
        yield cost(f"`recall` with a query of {LONG_QUERY_WORDS} words", Seconds(long), "of eight", usual)
        contexts = median(lambda pair: ledger.context(pair[0], query=pair[1]), data.queries(rounds, loaded.scopes))
        yield cost("`context`", Seconds(contexts), "`recall`", usual)
    with Ledger.open(loaded.db) as ledger:
        query = data.queries(1, loaded.scopes)[0][1]
        first = median(lambda scope: ledger.recall(scope, query=query), loaded.scopes)
        yield speed("`recall` by words, a handle's first in each scope", Seconds(first), *fastest)
    with Ledger.open(run.ledger(run.base, "postgres").db) as ledger:
        remote = median(probes.recaller(ledger, loaded.scopes, 5 * rounds), range(5 * rounds))
        yield speed("`recall` by words, PostgreSQL", Seconds(remote), *fastest)


def with_vectors(run: Run, fastest: tuple[str, float]) -> Iterator[Row]:
    loaded, rounds = run.fresh_ledger(run.base, "sqlite"), run.scaled(1_000)
    data.vector_pool()
    with Ledger.open(loaded.db) as ledger:
        # Random vectors are all far apart, and the default floor would leave nothing to rank.
        storing = seconds(lambda: ledger.embed("precomputed", function=data.embed, floor=0.0))
        found = median(probes.recaller(ledger, loaded.scopes, rounds), range(rounds))
    yield speed("`recall` by words and the same vectors", Seconds(found), *fastest, 2)
    both = Rate(loaded.size / (loaded.loading.seconds + storing))
    yield speed("bulk load through `apply`, then `embed`", both, *rivals.sqlite_store(run)("bulk"))


def rows(run: Run) -> Iterator[Row]:
    stores = [rivals.sqlite_store(run)("search"), rivals.sqlite_store(run, wal=True)("search")]
    fastest = min(stores, key=lambda store: store[1])
    yield from by_words(run, fastest)
    yield from with_vectors(run, fastest)
