"""PostgreSQL restarted, cut off and replaced, under handles that stay open throughout."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count
from threading import Event

import psycopg

from ledger import Invalid, Ledger, Unavailable
from scripts.fault_scenarios.children import PATIENCE_SECONDS, refused_command
from scripts.fault_scenarios.harness import EVIDENCE, Figures, Site, refusal, require, require_sound
from scripts.fault_scenarios.proxy import Proxy
from scripts.scratch_postgres import scratch_cluster


@contextmanager
def _retrying_writers(ledger: Ledger, figures: Figures) -> Iterator[Callable[[int], None]]:
    """Four threads write all through the block, each retrying under one key. Then every answer is looked for.

    The block is given a function that waits for so many more answers.
    """
    stop, answered, refused = Event(), [], []

    def write(writer: int) -> None:
        for number in count():
            while not stop.is_set():
                try:
                    key = f"{writer}-{number}"
                    answered.append(ledger.remember("busy", text=key, idempotency_key=key).id)
                    ledger.get_record("busy", id=answered[-1])
                    break
                except Unavailable as error:
                    refused.append(str(error))
                    time.sleep(0.01)
            else:
                return

    def wait_for(more: int) -> None:
        wanted, deadline = len(answered) + more, time.monotonic() + PATIENCE_SECONDS
        while len(answered) < wanted and not any(writer.done() for writer in writers):
            require(time.monotonic() < deadline, f"the handle does not recover: {refused[-1:]}")
            time.sleep(0.003)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, writer) for writer in range(4)]
        try:
            yield wait_for
        finally:
            stop.set()
    for writer in writers:
        writer.result()
    stored = {memory.id: memory.text for memory in ledger.records("busy")}
    require(answered and set(answered) <= set(stored), "an answered write was lost")
    require(len(set(stored.values())) == len(stored), "a retried write is there twice")
    require(refused and not any("\n" in message for message in refused), "no refusal, or one of several lines")
    require_sound(ledger)
    figures |= {"answered writes": len(set(answered)), "refusals": len(refused)}


def restart(site: Site) -> Figures:
    figures = {"restarts, half of them crashes": (restarts := site.size(20, 2))}
    with scratch_cluster(durable=not site.quick) as cluster, Ledger.open(db := cluster.new_ledger_url()) as ledger:
        with _retrying_writers(ledger, figures) as wait_for:
            for number in range(restarts):
                wait_for(site.chance.randrange(10, 50))
                cluster.stop("immediate" if number % 2 else "fast")
                cluster.start()
        cluster.stop()
        refused_command(f"127.0.0.1:{cluster.port}", "--db", db, "record-page", "busy")
    return figures


def drop_at_commit(site: Site) -> Figures:
    assert site.cluster
    rounds = site.size(100, 4)
    with Proxy(site.cluster) as proxy, Ledger.open(proxy.url(site.new_db())) as ledger:
        for number in range(rounds):
            write = partial(
                ledger.append_transcript, "chat", role="user", text=f"{number}", idempotency_key=f"{number}"
            )
            proxy.cut = cut = "reply" if number % 2 else "request"
            refusal(Unavailable, "may or may not be in the ledger", write)
            require(write().replayed == (cut == "reply"), f"the retry after a lost {cut} was answered wrongly")
        texts = [message.text for message in ledger.transcript("chat").items]
        require(texts == [f"{number}" for number in range(rounds)], "a message is not there exactly once")
        require_sound(ledger)
    return {"commits cut": rounds, "stored once": len(texts)}


def end_an_idle_session(site: Site) -> Figures:
    """The server ends a transaction that waits too long for its client, as managed servers are often set to."""
    with Ledger.open(site.new_db() + "%20-cidle_in_transaction_session_timeout%3D500") as ledger:
        ledger.remember("shop", text="a note")
        slow_backup = partial(ledger.backup, site.new_folder() / "backup", progress=lambda *_: time.sleep(0.7))
        refusal(Unavailable, "", slow_backup)
        require_sound(ledger)
    return {"sessions ended": 1}


def promote_a_synchronous_replica(site: Site) -> Figures:
    figures: Figures = {}
    with scratch_cluster() as primary, primary.replica() as replica, Proxy(primary) as proxy:
        with psycopg.connect(primary.url, autocommit=True) as connection:
            connection.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
            connection.execute("SELECT pg_reload_conf()")
        db = primary.new_ledger_url()
        with Ledger.open(proxy.url(db)) as ledger:
            claim = ledger.propose("shop", text="refunds take a week", evidence_refs=EVIDENCE).id
            ledger.admit("shop", id=claim, ground="seen")
            replica.catch_up_with(primary)
            with Ledger.open(db.replace(f":{primary.port}/", f":{replica.port}/")) as on_replica:
                with _retrying_writers(ledger, figures) as wait_for:
                    wait_for(site.size(200, 10))
                    primary.stop("immediate")
                    proxy.cluster = replica
                    time.sleep(0.1)
                    replica.promote()
                    wait_for(site.size(200, 10))
                on_replica.recall("shop", query="refunds")
                require(on_replica.exposure("shop", id=claim).items, "a promoted replica's handle writes no receipts")
                refusal(Invalid, "beyond the log", lambda: on_replica.record_page("shop", min_position=10**9))
    return figures


def promote_a_lagging_replica(site: Site) -> Figures:
    """The log's tail is lost, and other events take its positions. A handle must not act on what it had cached."""
    with scratch_cluster() as primary, primary.replica() as replica, Proxy(primary) as proxy:
        db = proxy.url(primary.new_ledger_url())
        with Ledger.open(db) as ledger:
            claim = ledger.propose("shop", text="a rule", evidence_refs=EVIDENCE).id
            replica.catch_up_with(primary)
            replica.stop()
            ledger.remember("shop", id="lost", text="apples")
            ledger.grant("shop", account="bot", role="writer")
            ledger.admit("shop", id=claim, ground="seen")
            noted = ledger.challenge("shop", id=claim, ground="doubted").position
            ledger.recall("shop", query="apples")
            primary.stop("immediate")
            replica.start()
            replica.promote()
            proxy.cluster = replica
            with Ledger.open(db) as other:
                lost = noted - other.position("shop").position
                for number in range(lost):
                    other.remember("shop", id=f"new{number}", text=f"pears {number}")
            found = [len(ledger.recall("shop", query=query).items) for query in ("apples", "pears")]
            require(found == [0, lost], f"recall answers from the lost tail: {found}")
            again = ledger.challenge("shop", id=claim, ground="doubted")
            require((again.status, again.challenge) == ("candidate", 1), f"a lost verdict still counts: {again}")
            require_sound(ledger)
    return {"events that the replica never had": lost}
