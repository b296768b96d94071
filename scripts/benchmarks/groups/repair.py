"""Lineage, revert and receipts. A call that is one transaction holds the write lock for all its time."""

from collections.abc import Iterator
from functools import partial

from ledger import Ledger
from ledger.doors.handles import apply_all
from scripts.benchmarks import data, loading, probes, rivals
from scripts.benchmarks.report import Row, Seconds, alone, cost, speed
from scripts.benchmarks.run import ENGINES, Run
from scripts.benchmarks.timing import median, seconds, timed

SCOPE = "org-0/repair"


def five_sources(run: Run, ledger: Ledger) -> Row:
    count = run.scaled(1_000)
    apply_all(ledger, list(loading.remembering(data.memories(count + 5, [SCOPE], "source"))))
    new = list(data.memories(count, [SCOPE], "derived"))

    def derived(n: int) -> None:
        sources = [{"id": data.memory_id(n + step, "source")} for step in range(5)]
        ledger.remember(SCOPE, id=new[n].id, text=new[n].text, derived_from=sources)

    ours, plain = probes.means_in_turns([derived, probes.writer(ledger, [SCOPE], count, "plain")], count)
    return cost("a write with five sources", ours, "one with none", plain, 1.5)


def cascade(ledger: Ledger, name: str, count: int, *, chained: bool) -> Seconds:
    """The time of a challenge to a claim that has this many descendants."""
    claim, scope = f"sys:{name}", f"{SCOPE}/{name}"
    ledger.propose(SCOPE, id=claim, text="The depot opens at six", evidence_refs=loading.EVIDENCE)
    ledger.admit(SCOPE, id=claim, ground="checked")
    writes = list(loading.remembering(data.memories(count, [scope], name)))
    for number, write in enumerate(writes):
        write["derived_from"] = [
            {"id": writes[number - 1]["id"]} if chained and number else {"scope": SCOPE, "id": claim}
        ]
    apply_all(ledger, writes)
    took = seconds(lambda: ledger.challenge(SCOPE, id=claim, ground="at seven", evidence_refs=loading.EVIDENCE))
    if ledger.record_page(scope, limit=1).items[0].scope == scope:
        raise RuntimeError("the challenge withheld nothing")
    return Seconds(took)


def paging(ledger: Ledger, name: str, count: int) -> Row:
    """Page through the descendants that `cascade` wrote."""
    listing = partial(ledger.lineage, SCOPE, id=f"sys:{name}")

    def count_all() -> int:
        pages = [listing()]
        while cursor := pages[-1].next_cursor:
            pages.append(listing(cursor=cursor))
        return sum(len(page.items) for page in pages)

    listed, took = timed(count_all)
    if listed != count:
        raise RuntimeError("the lineage missed some descendants")
    return cost(f"every page of a `lineage` of {count:,}", Seconds(took), "its first page", seconds(listing))


def revert(run: Run, ledger: Ledger, scopes: list[str], size: int) -> Row:
    count = run.scaled(10_000)
    writes = [write | {"run": "poisoned"} for write in loading.remembering(data.memories(count, scopes[:100], "bad"))]
    writing = seconds(lambda: apply_all(ledger, writes))
    reverted, took = timed(lambda: ledger.revert("/", runs=["poisoned"], ground="injected"))
    if reverted.counts["changed"] != count:
        raise RuntimeError("the revert missed some writes")
    return cost(f"`revert` of {count:,} writes among {size:,}", Seconds(took), "writing them in bulk", writing, 3)


def rows(run: Run) -> Iterator[Row]:
    for engine, name in ENGINES.items():
        loaded = run.ledger(run.large, engine)
        with Ledger.open(loaded.db) as ledger:
            wide, deep, asked = run.scaled(10_000), run.scaled(1_000), run.scaled(500)
            found = [
                five_sources(run, ledger),
                alone(f"a challenge that withholds {wide:,}", cascade(ledger, "wide", wide, chained=False), 1),
                paging(ledger, "wide", wide),
                alone(f"a challenge above a chain {deep:,} deep", cascade(ledger, "deep", deep, chained=True), 1),
                revert(run, ledger, loaded.scopes, loaded.size),
            ]
            recall = probes.recaller(ledger, loaded.scopes[:100], asked, run="chat")
            took = Seconds(median(recall, range(asked)))
            found.append(speed("`recall` with a receipt", took, *rivals.sqlite_store(run)("search"), 3))
            if engine == "postgres" and rivals.has_pgvector(run):
                found.append(speed("`recall` with a receipt", took, *rivals.postgres_store(run)("search")))
        yield from (row._replace(work=f"{name}: {row.work}") for row in found)
