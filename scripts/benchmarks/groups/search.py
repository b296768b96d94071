"""What the search index costs: to build, to store, after a write, among hidden memories and over the longest texts."""

import statistics
from collections.abc import Iterator

from ledger import Ledger
from scripts.benchmarks import data, loading, probes
from scripts.benchmarks.report import Bytes, Rate, Row, Seconds, alone, cost
from scripts.benchmarks.run import Run
from scripts.benchmarks.timing import latencies, medians_in_turns, seconds


def building(run: Run) -> Iterator[Row]:
    loaded = run.fresh_ledger(run.base)
    with Ledger.open(loaded.db) as ledger:
        yield alone("`rebuild search`", Rate(loaded.size / seconds(lambda: ledger.rebuild("search"))))
        with ledger.engine.database.reading() as sql:
            stored = sql.value(
                "SELECT sum(length(body) + length(members)) FROM search_segments JOIN search_blocks USING (block)"
            )
        yield alone("stored index for each memory", Bytes(int(stored) / loaded.size), 100)
        rounds, scopes = run.scaled(200), loaded.scopes[:1]
        write, recall = probes.writer(ledger, scopes, rounds, "between"), probes.recaller(ledger, scopes, rounds)
        after_writes = [(write(number), *latencies(recall, [number]))[1] for number in range(rounds)]
        usual = statistics.median(latencies(recall, range(rounds)))
        yield cost(
            "`recall` right after a write to its scope", Seconds(statistics.median(after_writes)), "at rest", usual
        )


def among_hidden(run: Run) -> Iterator[Row]:
    """The hidden ones are indexed while they are still visible, and lie between the others."""
    rounds = run.scaled(300)
    memories = list(data.memories(10 * data.SCOPE_SIZE, ["crowded"]))
    with Ledger.open(run.new_db()) as ledger:
        ledger.apply(loading.remembering([*memories, *(each._replace(scope="clear") for each in memories[::10])]))
        ledger.recall("crowded", query="anything")
        hidden = [each.id for number, each in enumerate(memories) if number % 10]
        ledger.apply({"op": "retire", "scope": "crowded", "id": id} for id in hidden)
        ours, theirs = medians_in_turns(
            [probes.recaller(ledger, [scope], rounds) for scope in ("crowded", "clear")], rounds
        )
    yield cost("`recall` where nine memories in ten are hidden", Seconds(ours), "none hidden", theirs, 1.5)


def longest_texts(run: Run) -> Iterator[Row]:
    count, db = run.scaled(1_000), run.new_db()
    loading.apply(db, ({"op": "remember", "scope": "org", "text": text} for text in data.longest_texts(count)))
    usage = loading.command(db, "recall", "org", "--query", data.queries(1, ["org"])[0][1], "--json")
    work = f"`memory-ledger recall` over {count:,} texts of {data.LONGEST_TEXT:,} characters"
    yield alone(work, Seconds(usage.seconds))
    yield alone(f"{work}: peak memory", Bytes(usage.peak_bytes))


def rows(run: Run) -> Iterator[Row]:
    yield from building(run)
    yield from among_hidden(run)
    yield from longest_texts(run)
