"""Deleting and forgetting, the scrub that follows, and how long another writer waits meanwhile."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from ledger import Ledger
from scripts.benchmarks import data, probes
from scripts.benchmarks.report import FLAT, Rate, Row, Seconds, alone, cost
from scripts.benchmarks.run import Loaded, Run
from scripts.benchmarks.timing import medians_in_turns, seconds

DELETE_TO_REMEMBER = 10
LONGEST_WAIT = 0.25
ROUNDS = 100
THREADS = 8


def stored_ids(ledger: Ledger, loaded: Loaded, count: int) -> list[tuple[str, str]]:
    """Memories from all over the last scopes, which no forget below reaches first."""
    scopes = loaded.scopes[-THREADS:]
    each = -(-count // len(scopes))
    return [(scope, memory.id) for scope in scopes for memory in ledger.records(scope, limit=each)][:count]


def deletes(ledger: Ledger, loaded: Loaded) -> Iterator[Row]:
    doomed, complete = stored_ids(ledger, loaded, 3 * ROUNDS), []

    def delete(number: int) -> None:
        scope, id = doomed[number]
        complete.append(ledger.delete_record(scope, id=id).complete)

    def remember(number: int) -> None:
        ledger.remember(data.scope_name(number % THREADS), text=f"A note on the number {number}")

    def in_threads(call: Callable[[int], None]) -> float:
        with ThreadPoolExecutor(THREADS) as pool:
            return 2 * ROUNDS / seconds(lambda: list(pool.map(call, range(ROUNDS, 3 * ROUNDS))))

    # Not in turns: a write that follows a scrub pays for starting SQLite's log again, which would flatter the ratio.
    (theirs,), (ours,) = medians_in_turns([remember], ROUNDS), medians_in_turns([delete], ROUNDS)
    work = f"`delete_record` at {loaded.size:,}, {'with' if all(complete) else 'before'} its scrub"
    yield cost(f"{work} (median)", Seconds(ours), "`remember`", theirs, DELETE_TO_REMEMBER)
    ours, theirs = in_threads(delete), in_threads(remember)
    yield cost(f"{work}, from {THREADS} threads", Rate(ours), "`remember`", theirs, DELETE_TO_REMEMBER)


def beside_a_writer(work: str, db: str, call: Callable[[], object]) -> Iterator[Row]:
    with probes.other_writer(db) as waits:
        elapsed = seconds(call)
    yield alone(work, Seconds(elapsed))
    yield alone(f"{work}: another writer's longest wait", Seconds(max(waits)), LONGEST_WAIT)


def rows(run: Run) -> Iterator[Row]:
    large, base = run.ledger(run.large), run.ledger(run.base)
    at, beside = f"at {large.size:,}", f"at {base.size:,}"
    with Ledger.open(large.db) as grown, Ledger.open(base.db) as small:
        for ledger, loaded in [(small, base), (grown, large)]:
            yield from deletes(ledger, loaded)
            ledger.scrub()

        def forgetter(ledger: Ledger) -> probes.Call:
            return lambda number: (ledger.forget(data.scope_name(number)), ledger.scrub())

        ours, theirs = medians_in_turns([forgetter(grown), forgetter(small)], min(7, len(base.scopes)))
        yield cost(f"`forget` of a scope {at}, with its scrub (median)", Seconds(ours), beside, theirs, FLAT)

        organisation = data.organisation_name(data.ORGANISATIONS - 1)
        work = f"`forget` of {grown.forget(organisation, dry_run=True).memories:,} memories {at}"
        yield from beside_a_writer(work, large.db, lambda: grown.forget(organisation))
        if grown.status().pending_scrubs:
            yield from beside_a_writer(f"the `scrub` after it {at}", large.db, grown.scrub)
