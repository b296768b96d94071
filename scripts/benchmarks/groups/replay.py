"""Rebuilding read models from the log on SQLite, in events a second."""

from collections.abc import Iterator

from ledger import Ledger
from projections.registry import BUILT_IN
from scripts.benchmarks import probes, rivals
from scripts.benchmarks.report import Rate, Row, speed
from scripts.benchmarks.run import Run
from scripts.benchmarks.timing import seconds


def rows(run: Run) -> Iterator[Row]:
    stock = rivals.eventsourcing(run)
    all_but_search = [projection.name for projection in BUILT_IN]
    with Ledger.open(run.ledger(run.base, "sqlite").db) as ledger:
        events = probes.head(ledger)
        partial = Rate(events / seconds(lambda: ledger.rebuild(*all_but_search)))
        whole = Rate(events / seconds(ledger.rebuild))
    decoding, projecting = stock.figures["decode"], stock.figures["project"]
    yield speed("`rebuild` of all but search", partial, f"{stock.label}, only decoding", decoding, 1)
    yield speed("`rebuild` of all", whole, f"{stock.label}, projecting a sample", projecting, 15)
