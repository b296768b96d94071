"""Single writes to PostgreSQL from many clients, on real servers that all share this machine."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import chain, count, cycle, islice, takewhile
from statistics import fmean, median
from time import perf_counter
from typing import NamedTuple

from ledger import Ledger
from scripts.benchmarks import data, probes, serving
from scripts.benchmarks.report import Rate, Row, Seconds, alone, cost, not_run, speed
from scripts.benchmarks.run import Run
from scripts.benchmarks.timing import latencies, medians_in_turns, p99
from scripts.scratch_pgbouncer import find_pgbouncer, scratch_pgbouncer
from scripts.scratch_postgres import scratch_cluster

CLIENTS = 16
SECONDS = 5
WARM_UP_CALLS = 5


class Load(NamedTuple):
    times: list[list[float]]
    seconds: float

    @property
    def rate(self) -> Rate:
        return Rate(sum(map(len, self.times)) / self.seconds)


def hammer(servers: list[tuple[int, str]], clients: int, duration: float) -> Load:
    """Each client writes, waits for its answer and writes again. They are dealt out to the (port, token) pairs."""
    texts = list(islice(data.sentences("clients"), 1_000))

    def keep_writing(number: int, client: serving.Client) -> list[float]:
        in_time = takewhile(lambda _: perf_counter() < start + duration, cycle(texts))
        return latencies(lambda text: client.call("remember", scope=data.scope_name(number), text=text), in_time)

    with ExitStack() as stack, ThreadPoolExecutor(clients) as pool:
        connected = [stack.enter_context(closing(serving.Client(*at))) for at in islice(cycle(servers), clients)]
        for client in connected * WARM_UP_CALLS:
            client.call("remember", scope="warm-up", text=texts[0])
        start = perf_counter()
        return Load(list(pool.map(keep_writing, count(), connected)), perf_counter() - start)


def start_servers(stack: ExitStack, dbs: list[str]) -> list[tuple[int, str]]:
    tokens = [serving.token_for(db, "writer") for db in dbs]
    return [(stack.enter_context(serving.serve(db)), token) for db, token in zip(dbs, tokens, strict=True)]


def many_clients(run: Run) -> Iterator[Row]:
    duration, crowd = max(1, SECONDS * run.scale), f"{CLIENTS} clients on two `serve` processes"
    with ExitStack() as stack:
        servers = start_servers(stack, [run.cluster.new_ledger_url()] * 2)
        single, shared = hammer(servers, 1, duration), hammer(servers, CLIENTS, duration)
    yield speed(crowd, shared.rate, "one client", single.rate, 1)
    every_call = list(chain.from_iterable(shared.times))
    yield cost(f"{crowd}: median", Seconds(median(every_call)), "one client", median(single.times[0]))
    yield cost(f"{crowd}: p99", Seconds(p99(every_call)), "one client", p99(single.times[0]))
    yield alone(f"{crowd}: longest wait", Seconds(max(every_call)), 1)
    rates = [len(times) / shared.seconds for times in shared.times]
    yield speed(f"{crowd}: the slowest client", Rate(min(rates)), "the mean client", fmean(rates), 0.5)

    with ExitStack() as stack:
        sharded = hammer(start_servers(stack, [run.cluster.new_ledger_url() for _ in range(2)]), CLIENTS, duration)
    yield speed("the same, on two ledgers with a schema each", sharded.rate, "one ledger", shared.rate)

    if not find_pgbouncer():
        yield not_run("the same, behind PgBouncer", "PgBouncer is not installed")
        return
    with scratch_pgbouncer(run.cluster, ["pooled"]) as urls, ExitStack() as stack:
        pooled = hammer(start_servers(stack, urls * 2), CLIENTS, duration)
    yield speed("the same, behind PgBouncer in transaction mode", pooled.rate, "no pooler", shared.rate)


def own_writes_on_a_replica() -> Iterator[Row]:
    """On a cluster of its own, since a replica copies all that its primary holds."""
    rounds = 300
    with (
        scratch_cluster(durable=True) as cluster,
        Ledger.open(cluster.url) as primary,
        cluster.replica() as standby,
        Ledger.open(standby.url) as replica,
    ):

        def write_then_read(reader: Ledger) -> probes.Call:
            def call(number: int) -> None:
                written = primary.remember("org", text=f"Note {number}")
                reader.get_record("org", id=written.id, min_position=written.position)

            return call

        ours, theirs = medians_in_turns([write_then_read(replica), write_then_read(primary)], rounds)
    yield cost("a write, read back from a streaming replica (median)", Seconds(ours), "from the primary", theirs)


def rows(run: Run) -> Iterator[Row]:
    yield from many_clients(run)
    yield from own_writes_on_a_replica()
