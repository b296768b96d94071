"""Awkward shapes, each beside the same call on the base load (writes: mean; reads: median)."""

from collections.abc import Iterator

from ledger import Ledger
from scripts.benchmarks import data, loading, probes
from scripts.benchmarks.report import Bytes, Row, Seconds, alone, cost
from scripts.benchmarks.run import Loaded, Run
from scripts.benchmarks.timing import median, medians_in_turns, seconds

ORDINARY = "base load"


def beside_the_base_load(run: Run, shape: str, loaded: Loaded, scopes: list[str]) -> Iterator[Row]:
    """Loading, then reads and writes in `scopes`."""
    base, rounds = run.ledger(run.base), run.scaled(200)
    yield cost(f"{shape}: bulk load", probes.bulk_rate(loaded), ORDINARY, probes.bulk_rate(base))
    yield cost(
        f"{shape}: disk for each memory", Bytes(loaded.disk_bytes / loaded.size), ORDINARY, base.disk_bytes / base.size
    )
    with Ledger.open(loaded.db) as odd, Ledger.open(base.db) as usual:
        pages = [lambda _: odd.record_page(scopes[0]), lambda _: usual.record_page(base.scopes[0])]
        recalls = [probes.recaller(odd, scopes, rounds), probes.recaller(usual, base.scopes, rounds)]
        for work, calls in [("`record_page`", pages), ("`recall`", recalls)]:
            ours, theirs = medians_in_turns(calls, rounds)
            yield cost(f"{shape}: {work}", Seconds(ours), ORDINARY, theirs)
        rounds *= 5
        writers = [probes.writer(odd, scopes, rounds, shape), probes.writer(usual, base.scopes, rounds, shape)]
        ours, theirs = probes.means_in_turns(writers, rounds)
        yield cost(f"{shape}: `remember`", ours, ORDINARY, theirs)


def spread_over(run: Run, scopes: list[str], size: int) -> Loaded:
    return run.load(size, scopes, loading.remembering(data.memories(size, scopes)))


def much_reviewed_claim(run: Run) -> Iterator[Row]:
    reviews, rounds = run.scaled(5_000), 30
    with Ledger.open(run.new_db()) as ledger:
        for id in ("sys:argued", "sys:fresh"):
            ledger.propose("org", id=id, text="Refunds take five days", evidence_refs=loading.EVIDENCE)
            ledger.admit("org", id=id, ground="checked")

        def dispute(id: str) -> None:
            raised = ledger.challenge("org", id=id, ground="took six", evidence_refs=loading.EVIDENCE)
            ledger.refute("org", id=id, challenge=raised.challenge, ground="a holiday")

        for _ in range(reviews // 2):
            dispute("sys:argued")
        for work, call in [
            ("challenge and refute", dispute),
            ("`get_record`", lambda id: ledger.get_record("org", id=id)),
        ]:
            ours, theirs = medians_in_turns(
                [lambda _, c=call: c("sys:argued"), lambda _, c=call: c("sys:fresh")], rounds
            )
            yield cost(f"a claim with {reviews:,} reviews: {work}", Seconds(ours), "a new claim", theirs)


def long_texts(run: Run) -> Iterator[Row]:
    count, shape = run.scaled(100), f"texts of {data.LONGEST_TEXT:,} characters"
    texts = list(data.longest_texts(count))
    with Ledger.open(run.new_db()) as ledger:
        writing = seconds(lambda: [ledger.remember("org", id=str(n), text=text) for n, text in enumerate(texts)])
        yield alone(f"{shape}: `remember`", Seconds(writing / count))
        yield alone(
            f"{shape}: `get_record`", Seconds(median(lambda n: ledger.get_record("org", id=str(n)), range(count)))
        )
        yield alone(
            f"{shape}: `recall` among {count}", Seconds(median(probes.recaller(ledger, ["org"], 20), range(20)))
        )


def rows(run: Run) -> Iterator[Row]:
    yield from beside_the_base_load(run, f"one scope of {run.base:,}", run.huge_scope, run.huge_scope.scopes)
    tiny = [data.scope_name(number) for number in range(run.base)]
    yield from beside_the_base_load(run, f"{run.base:,} scopes of one", spread_over(run, tiny, run.base), tiny[::97])
    deep = ["/".join(["level"] * depth) for depth in range(1, 17)]
    loaded = spread_over(run, deep, len(deep) * run.scaled(data.SCOPE_SIZE))
    yield from beside_the_base_load(run, f"depth 16, inheriting {loaded.size:,}", loaded, deep[-1:])
    yield from much_reviewed_claim(run)
    yield from long_texts(run)
