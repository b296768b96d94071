"""A call through each door, beside the direct call plus an empty call through the same framework (median)."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from ledger import Ledger
from scripts.benchmarks import data, loading, rivals, serving
from scripts.benchmarks.interfaces.site import ORGANISATION, Door
from scripts.benchmarks.interfaces.tools import mcp_program
from scripts.benchmarks.report import Rate, Row, Seconds, cost, speed
from scripts.benchmarks.run import Loaded, Run
from scripts.benchmarks.timing import medians_in_turns


@contextmanager
def http_doors(db: str) -> Iterator[tuple[Door, Door]]:
    token = serving.token_for(db, "writer")
    with (
        serving.serve(db) as port,
        serving.server(*serving.EMPTY_DOORS, "http") as empty_port,
        closing(serving.Client(port, token)) as ours,
        closing(serving.Client(empty_port, token)) as empty,
    ):
        yield ours.call, empty.call


@contextmanager
def mcp_doors(db: str) -> Iterator[tuple[Door, Door]]:
    with (
        mcp_program(loading.PROGRAM, "--db", db, "mcp", "--scope", ORGANISATION) as ours,
        mcp_program(*serving.EMPTY_DOORS, "mcp") as empty,
    ):
        yield ours, empty


def through(name: str, door: Door, empty: Door, loaded: Loaded, rounds: int) -> Iterator[Row]:
    scopes = [scope for scope in loaded.scopes if scope.startswith(f"{ORGANISATION}/")]
    work = {
        "remember": [memory._asdict() for memory in data.memories(2 * rounds, scopes, name)],
        "recall": [{"scope": scope, "query": query} for scope, query in data.queries(2 * rounds, scopes)],
    }
    with Ledger.open(loaded.db) as ledger:

        def compare(op: str, fields: list[dict[str, str]]) -> Row:
            calls = [
                lambda n: door(op, **fields[n]),
                lambda n: getattr(ledger, op)(**fields[rounds + n]),
                lambda n: empty("empty", **fields[n]),
            ]
            ours, direct, nothing = map(Seconds, medians_in_turns(calls, rounds))
            return cost(f"`{op}` over {name}", ours, f"direct {direct} + empty {nothing}", direct + nothing)

        yield from (compare(op, fields) for op, fields in work.items())


def langgraph_store(run: Run) -> Iterator[Row]:
    """The store has no framework between it and its caller, so its yardstick is the store that it replaces."""
    from ledger.doors.langgraph import LedgerStore
    from scripts.benchmarks.peers.langgraph_store import exercise, index_settings

    scopes, counts = data.scopes_for(run.base), rivals.store_counts(run)
    for index in (True, False):
        with LedgerStore.from_conn_string(run.new_db("sqlite"), index=index_settings(index)) as store:
            ours = exercise(store, run.base, scopes, **counts)
        rival = rivals.sqlite_store(run, index=index)
        kind = f"LangGraph store, {'indexed' if index else 'no index'}"
        yield speed(f"{kind}: `put`", Rate(ours["single"]), *rival("single"))
        yield speed(f"{kind}: batched `put`", Rate(ours["bulk"]), *rival("bulk"), 1.5 if index else None)
        if index:
            yield speed(f"{kind}: `search`", Seconds(ours["search"]), *rival("search"))


def rows(run: Run) -> Iterator[Row]:
    loaded = run.ledger(run.base)
    for name, doors in [("HTTP", http_doors), ("MCP", mcp_doors)]:
        with doors(loaded.db) as (door, empty):
            yield from through(name, door, empty, loaded, run.scaled(500))
    yield from langgraph_store(run)
