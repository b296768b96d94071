"""Forgetting, and the scrub that follows it."""

from collections.abc import Iterator
from time import perf_counter

from ledger import Ledger
from scripts.benchmarks import data, probes
from scripts.benchmarks.report import Row, Seconds, alone, cost
from scripts.benchmarks.run import Run
from scripts.benchmarks.timing import medians_in_turns, seconds

FLAT = 1.5


def rows(run: Run) -> Iterator[Row]:
    large, base = run.ledger(run.large), run.ledger(run.base)
    at, beside = f"at {large.size:,}", f"at {base.size:,}"
    with Ledger.open(large.db) as grown, Ledger.open(base.db) as small:
        scrubbed = []

        def forgetter(ledger: Ledger) -> probes.Call:
            return lambda n: scrubbed.append(ledger.forget(data.scope_name(n)).complete)

        ours, theirs = medians_in_turns([forgetter(grown), forgetter(small)], min(7, len(base.scopes)))
        # A small SQLite ledger scrubs before it answers, and that time cannot be told apart.
        if run.engine == "sqlite" and any(scrubbed):
            yield cost(f"`forget` of a scope {at}", Seconds(ours), f"{beside}, scrub included", theirs)
        else:
            yield cost(f"`forget` of a scope {at}, before its scrub (median)", Seconds(ours), beside, theirs, FLAT)

        organisation = data.organisation_name(data.ORGANISATIONS - 1)
        with probes.other_writer(large.db) as waits:
            start = perf_counter()
            forgotten = grown.forget(organisation).memories
            elapsed = perf_counter() - start
        work = f"`forget` of {forgotten:,} memories {at}"
        yield alone(work, Seconds(elapsed))
        yield alone(f"{work}: another writer's longest wait", Seconds(max(waits)), 1)
        for loaded, ledger in [(large, grown), (base, small)]:
            if ledger.engine.scrubber.pending():
                yield alone(f"`scrub` at {loaded.size:,}", Seconds(seconds(ledger.scrub)))
