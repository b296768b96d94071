"""How long the heaviest requests within the limits hold the write lock, and what a sweep costs other writers."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from ledger import Ledger
from ledger.doors.handles import apply_all
from scripts.benchmarks import data, loading, probes
from scripts.benchmarks.report import Row, Seconds, alone
from scripts.benchmarks.run import Run
from scripts.benchmarks.timing import seconds, timed

SCOPE = "org-0/limits"


def heavy_requests(run: Run, db: str, ledger: Ledger) -> Iterator[Row]:
    count = run.scaled(3_000)
    request = loading.related_pair(SCOPE, (f"r{n}" for n in range(count)))
    ledger.record(SCOPE, **request)
    again = seconds(lambda: ledger.record(SCOPE, **request | {"idempotency_key": "again"}))
    yield alone(f"{count:,} relations between two entries, recorded again", Seconds(again), 1)

    count = run.scaled(10_000)
    ledger.grant(SCOPE, account="critic", role="reader")
    ledger.propose(SCOPE, id="sys:a", text="The depot opens at six", evidence_refs=loading.EVIDENCE)
    challenge = {"op": "challenge", "as": "critic", "scope": SCOPE, "id": "sys:a", "ground": "no"}
    apply_all(ledger, [challenge | {"evidence_refs": loading.EVIDENCE}] * count)
    last = seconds(lambda: apply_all(ledger, [challenge | {"evidence_refs": loading.EVIDENCE}]))
    yield alone(f"a challenge to a claim that has {count:,}", Seconds(last), 1)

    yield alone(
        "one text of 100,000 U+FDFA", Seconds(seconds(lambda: ledger.remember(SCOPE, text="\ufdfa" * 100_000))), 1
    )

    count = run.scaled(50_000)
    for batch in data.batches(data.memories(count, [SCOPE], "staged")):
        ledger.stage(SCOPE, records=[{"id": memory.id, "text": memory.text} for memory in batch])
    with probes.other_writer(db) as waits:
        took = seconds(lambda: ledger.publish(SCOPE))
    yield alone(f"`publish` of {count:,}, and indexing them", Seconds(took))
    yield alone("another writer's longest wait meanwhile", Seconds(max(waits)), 1)


def sweeps(run: Run) -> Iterator[Row]:
    loaded = run.ledger(run.large)
    later = datetime.now(UTC) + timedelta(days=2)
    with Ledger.open(loaded.db, auto_sweep=False, clock=lambda: later) as ledger:
        yield alone(f"`sweep` with nothing due among {loaded.size:,}", Seconds(seconds(lambda: ledger.sweep("/"))))
        organisation = data.organisation_name(3)
        ledger.set_policy(organisation, keep_days={"semantic": 1})
        with probes.other_writer(loaded.db) as waits:
            swept, took = timed(lambda: ledger.sweep(organisation))
    yield alone(f"`sweep` of {swept.memories:,} among {loaded.size:,}", Seconds(took))
    yield alone("another writer's longest wait meanwhile", Seconds(max(waits)), 1)


def rows(run: Run) -> Iterator[Row]:
    db = run.new_db()
    with Ledger.open(db) as ledger:
        yield from heavy_requests(run, db, ledger)
    yield from sweeps(run)
