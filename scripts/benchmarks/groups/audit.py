"""Questions about one scope of 1,000 memories, in a large ledger and in a small one (median)."""

from collections.abc import Iterator

from ledger import Ledger
from scripts.benchmarks import data, probes
from scripts.benchmarks.report import FLAT, Row, Seconds, cost
from scripts.benchmarks.run import Loaded, Run
from scripts.benchmarks.timing import medians_in_turns

ROUNDS = 20


def questions(ledger: Ledger, loaded: Loaded) -> dict[str, probes.Call]:
    scope = loaded.scopes[0]
    halfway = loaded.size // 2  # The scopes took turns, so each then held half of its memories.
    asked = [query for _, query in data.queries(ROUNDS, [scope])]
    shown = [ledger.recall(scope, query=query, receipt=True).items for query in asked]
    exposed = next(items[0].id for items in shown if items)
    return {
        "`history`": lambda n: ledger.history(scope, id=data.memory_id(n)),
        "`explain`": lambda n: ledger.explain(scope, id=data.memory_id(n), as_of=halfway),
        "`exposure`": lambda _: ledger.exposure(scope, id=exposed),
        "`diff`": lambda _: ledger.diff(scope, from_=halfway),
        "`log`": lambda _: ledger.log(scope, after=halfway),
        "`get_record` with `as_of`": lambda n: ledger.get_record(scope, id=data.memory_id(n), as_of=halfway),
        "`record_page` with `as_of`": lambda n: ledger.record_page(scope, as_of=halfway + n),
        "`recall` with `as_of`": lambda n: ledger.recall(scope, query=asked[n], as_of=halfway + n),
    }


def rows(run: Run) -> Iterator[Row]:
    large, small = run.ledger(run.large), run.ledger(run.whole_scopes(10_000))
    with Ledger.open(large.db) as grown, Ledger.open(small.db) as young:
        easy = questions(young, small)
        for work, question in questions(grown, large).items():
            ours, theirs = medians_in_turns([question, easy[work]], ROUNDS)
            yield cost(f"{work} at {large.size:,}", Seconds(ours), f"at {small.size:,}", theirs, FLAT)
