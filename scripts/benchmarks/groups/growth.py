"""The same call on a ledger ten times the size, with ten times the scopes (writes: mean; reads: median)."""

from collections.abc import Iterator

from ledger import Ledger
from scripts.benchmarks import data, probes
from scripts.benchmarks.report import FLAT, Bytes, Row, Seconds, alone, cost
from scripts.benchmarks.run import Run
from scripts.benchmarks.timing import median, medians_in_turns


def reads(ledger: Ledger, scopes: list[str], rounds: int) -> dict[str, probes.Call]:
    chosen = [scope for scope, _ in data.queries(rounds, scopes)]
    return {
        "`get_record`": lambda n: ledger.get_record(chosen[n], id=data.memory_id(n * 37 % data.SCOPE_SIZE)),
        "`recall`": probes.recaller(ledger, scopes, rounds),
        "`record_page` of 200": lambda n: ledger.record_page(chosen[n]),
    }


def rows(run: Run) -> Iterator[Row]:
    large, base = run.ledger(run.large), run.ledger(run.base)
    at, beside = f"at {large.size:,}", f"at {base.size:,}"
    yield cost(f"bulk load {at}", probes.bulk_rate(large), beside, probes.bulk_rate(base))
    yield alone("peak memory of that load", Bytes(large.loading.peak_bytes))
    yield cost(f"disk for each memory {at}", Bytes(large.disk_bytes / large.size), beside, base.disk_bytes / base.size)
    with Ledger.open(large.db) as grown, Ledger.open(base.db) as small:
        rounds = run.scaled(500)
        small_reads = reads(small, base.scopes, rounds)
        # The same scopes on both sides, since a scope's first recall fills a cache and its later ones do not.
        for work, read in reads(grown, base.scopes, rounds).items():
            ours, theirs = medians_in_turns([read, small_reads[work]], rounds)
            yield cost(f"{work} {at}", Seconds(ours), beside, theirs, FLAT)
        anywhere = median(probes.recaller(grown, large.scopes, 4 * rounds), range(4 * rounds))
        usual = median(probes.recaller(small, base.scopes, 4 * rounds), range(4 * rounds))
        yield cost(f"`recall` {at}, spread over all its scopes", Seconds(anywhere), beside, usual, FLAT)
        rounds = run.scaled(5_000)
        writers = [
            probes.writer(grown, large.scopes, rounds, "growth"),
            probes.writer(small, base.scopes, rounds, "growth"),
        ]
        ours, theirs = probes.means_in_turns(writers, rounds)
        yield cost(f"`remember` {at}", ours, beside, theirs, FLAT)
