"""Many PostgreSQL ledgers under one `serve`, on a server whose flush is slowed to 20 ms."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from time import perf_counter

from scripts.benchmarks import serving
from scripts.benchmarks.loading import PROGRAM
from scripts.benchmarks.report import Rate, Row, speed
from scripts.benchmarks.run import Run
from scripts.scratch_postgres import scratch_cluster

LEDGERS = 8
SECONDS = 5


class LedgerClient(serving.Client):
    """Calls the ledger under `/NAME/`."""

    def __init__(self, port: int, name: str, token: str) -> None:
        super().__init__(port, token)
        self._name = name

    def putrequest(self, method: str, url: str, *arguments: bool, **options: bool) -> None:
        super().putrequest(method, f"/{self._name}{url}", *arguments, **options)


def write_rate(port: int, clients: list[tuple[str, str]], seconds: float) -> Rate:
    """Each client, given as its ledger's name and a token, waits for one write before it sends the next."""

    def keep_writing(client: tuple[str, str]) -> float:
        with closing(LedgerClient(port, *client)) as connection:
            connection.call("remember", scope="org", text="Warm up")
            start, written = perf_counter(), 0
            while perf_counter() < start + seconds:
                connection.call("remember", scope="org", text=f"Note {written}")
                written += 1
            return written / (perf_counter() - start)

    with ThreadPoolExecutor(len(clients)) as pool:
        return Rate(sum(pool.map(keep_writing, clients)))


def rows(run: Run) -> Iterator[Row]:
    with scratch_cluster(durable=True, commit_delay="20000", commit_siblings="0") as cluster:
        dbs = {f"ledger-{number}": cluster.new_ledger_url() for number in range(LEDGERS)}
        clients = [(name, serving.token_for(db, "writer")) for name, db in dbs.items()]
        with serving.server(PROGRAM, "serve", *(f"--ledger={name}={db}" for name, db in dbs.items())) as port:
            one, shared, spread = (
                write_rate(port, each, max(1, SECONDS * run.scale))
                for each in (clients[:1], clients[:1] * LEDGERS, clients)
            )
    yield speed(f"{LEDGERS} ledgers, with a client each", spread, "one ledger, one client", one, 5)
    yield speed("the same", spread, f"one ledger, whose {LEDGERS} clients share flushes", shared)
