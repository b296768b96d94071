"""Console pages from `serve`, on the large ledger with claims added (median)."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from ledger import Ledger
from scripts.benchmarks import data, loading, probes, serving
from scripts.benchmarks.report import Row, Seconds, alone
from scripts.benchmarks.run import Run
from scripts.benchmarks.timing import latencies

INSTANT_SECONDS = 0.2
ROUNDS = 3
CLAIMS = 20_000


def claims(count: int) -> Iterator[dict[str, Any]]:
    """Four in five are admitted, and one in fifty is then suspended."""
    organisations = [data.organisation_name(number) for number in range(data.ORGANISATIONS)]
    for number, memory in enumerate(data.memories(count, organisations, "sys:claim")):
        claim, turn = {"scope": memory.scope, "id": memory.id}, number // len(organisations)
        yield {"op": "propose", **claim, "text": memory.text, "evidence_refs": loading.EVIDENCE}
        if turn % 5:
            yield {"op": "admit", **claim, "ground": "checked"}
        if turn % 50 == 1:
            yield {"op": "challenge", **claim, "ground": "no longer so", "evidence_refs": loading.EVIDENCE}


def visits(past: int) -> dict[str, list[dict[str, Any]]]:
    """For each page, the query strings to try."""
    tenant, user = data.organisation_name(0), data.scope_name(0)
    moments = [{}, {"at": past}]
    wide = [{"scope": scope, **moment} for scope in ("/", tenant) for moment in moments]
    filters = [{}, {"type": "claim.admitted"}, {"actor": "owner"}]
    return {
        "inbox": wide,
        "overview": wide,
        "browse": wide,
        "changes": wide,
        "log": [{**view, **chosen} for view in wide for chosen in filters],
        "memory": [{"scope": tenant, "in": user, "id": data.memory_id(0), **moment} for moment in moments],
        "recall": [{"scope": user, "query": data.queries(1, [user])[0][1], **moment} for moment in moments],
        "search": [{"scope": tenant}, {"scope": tenant, "query": data.queries(1, [user])[0][1]}],
        "account": [{"scope": tenant, "actor": "owner", "show": show} for show in ("wrote", "saw")],
        "forget": [{"scope": tenant}],
    }


def rows(run: Run) -> Iterator[Row]:
    import httpx

    large = run.ledger(run.large)
    token = serving.token_for(large.db, "admin")
    with Ledger.open(large.db) as ledger:
        before = probes.head(ledger)
        loading.apply(large.db, claims(run.scaled(CLAIMS)))
        events = probes.head(ledger)
    with serving.serve(large.db) as port, httpx.Client(trust_env=False, timeout=None) as browser:
        console = f"http://127.0.0.1:{port}/console"
        browser.post(f"{console}/sign-in", data={"token": token})

        def draw(page: str, query: dict[str, Any]) -> float:
            def get(_: int) -> None:
                browser.get(f"{console}/{page}", params=query).raise_for_status()

            return median(latencies(get, range(ROUNDS)))

        for page, queries in visits(past=(before + events) // 2).items():
            slowest = max((draw(page, query), "at" in query, query["scope"]) for query in queries)
            view = f"`{slowest[2]}`, {'in the past' if slowest[1] else 'now'}"
            yield alone(f"{page} at {events:,} events, its slowest view: {view}", Seconds(slowest[0]), INSTANT_SECONDS)
