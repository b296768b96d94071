"""The arrangements of docs/postgresql.md, on real servers."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from ledger import ERASURES, Ledger, LedgerError, Projection, Table, on
from scripts.scratch_pgbouncer import find_pgbouncer, scratch_pgbouncer
from scripts.scratch_postgres import run_sql, scratch_cluster


@pytest.fixture(scope="module")
def primary(postgres_binaries):
    with scratch_cluster(postgres_binaries) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def replica(primary):
    with primary.replica() as standby:
        yield standby


@pytest.fixture
def replicated(primary, replica):
    """A handle on the primary, and one on the same ledger's replica."""
    url = primary.new_ledger_url()
    with Ledger.open(url) as writer:
        writer.remember("acme", id="first", text="Refunds take five days")
        replica.catch_up_with(primary)
        with Ledger.open(url.replace(primary.url, replica.url)) as reader:
            yield writer, reader


def test_ledgers_in_two_schemas_share_neither_memories_nor_the_write_lock(new_postgres_db):
    with Ledger.open(new_postgres_db()) as east, Ledger.open(new_postgres_db()) as west:
        first = east.remember("acme", id="region", text="east")
        with east.engine.database.writing():
            assert west.remember("acme", id="region", text="west").position == first.position
        assert east.get_record("acme", id="region").record.text == "east"


def test_a_read_on_a_replica_waits_for_the_callers_own_write(replicated, replica):
    writer, reader = replicated
    with psycopg.connect(replica.url, autocommit=True) as standby, ThreadPoolExecutor() as pool:
        standby.execute("SELECT pg_wal_replay_pause()")
        try:
            written = writer.remember("acme", id="first", text="Refunds take two days")
            assert reader.get_record("acme", id="first").record.revision == 1
            waiting = pool.submit(reader.get_record, "acme", id="first", min_position=written.position)
            with pytest.raises(TimeoutError):
                waiting.result(0.2)
        finally:
            standby.execute("SELECT pg_wal_replay_resume()")
        assert waiting.result().record.text == "Refunds take two days"


def test_the_manuals_replica_example_runs(primary, replica):
    Ledger.open(primary.url).close()
    replica.catch_up_with(primary)
    manual = (Path(__file__).parent.parent / "docs/postgresql.md").read_text()
    names = {"primary_url": primary.url, "replica_url": replica.url}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    assert [item.id for item in names["found"].items] == ["diet"]


def test_a_recall_of_a_claim_on_a_replica_writes_no_receipt(replicated):
    writer, reader = replicated
    evidence = [{"kind": "receipt", "ref": "run-1", "digest": "sha256:ab"}]
    writer.propose("acme", id="sys:hours", text="Support opens at nine", evidence_refs=evidence)
    admitted = writer.admit("acme", id="sys:hours", ground="checked")
    found = reader.recall("acme", query="support", min_position=admitted.position)
    assert [item.id for item in found.items] == ["sys:hours"]
    assert writer.exposure("acme", id="sys:hours").items == []


def test_a_role_that_only_owns_its_schema_can_run_a_ledger(primary):
    with psycopg.connect(primary.url, autocommit=True) as superuser:
        superuser.execute("CREATE ROLE modest LOGIN PASSWORD 'modest'; CREATE SCHEMA AUTHORIZATION modest")
    with Ledger.open(f"postgresql://modest:modest@127.0.0.1:{primary.port}/postgres") as ledger:
        ledger.remember("acme", text="Refunds take five days")
        ledger.rebuild()
        assert ledger.forget("acme").memories == 1


def test_a_write_to_a_replica_is_refused_and_points_to_the_primary(replicated):
    _, reader = replicated
    with pytest.raises(LedgerError, match="write to the primary"):
        reader.remember("acme", text="Lost")


def test_writers_behind_pgbouncer_in_transaction_mode_get_gapless_positions(primary):
    if not find_pgbouncer():
        pytest.skip("no PgBouncer on this machine")

    def write(url, scope):
        with Ledger.open(url) as ledger:
            for number in range(15):
                ledger.remember(scope, id=str(number), text=f"Note {number} of {scope}")
                assert ledger.get_record(scope, id=str(number)).record.revision == 1

    scopes = [f"acme/{number}" for number in range(6)]
    with scratch_pgbouncer(primary, ["pooled", "other"]) as (url, other), ThreadPoolExecutor(len(scopes)) as pool:
        list(pool.map(write, [url] * len(scopes), scopes))
        with Ledger.open(url) as ledger, Ledger.open(other) as neighbour:
            log = ledger.log("/")
            assert [event.position for event in log.items] == list(range(1, log.position + 1))
            assert ledger.forget(scopes[0]).memories == 15
            ledger.rebuild()
            assert len(ledger.inventory_page("acme", subtree=True).items) == 75
            assert neighbour.inventory_page("acme", subtree=True).items == []


def test_a_commit_that_waits_does_not_hold_up_another_ledgers(postgres_binaries):
    # A commit waits for ever for the standby that is not there, unless it asks for a local flush only.
    with scratch_cluster(postgres_binaries, synchronous_standby_names="absent") as cluster:
        local = "%20-csynchronous_commit%3Dlocal"
        east_url = cluster.new_ledger_url()
        Ledger.open(east_url + local).close()
        with (
            Ledger.open(east_url, create=False) as east,
            Ledger.open(cluster.new_ledger_url() + local) as west,
            ThreadPoolExecutor() as pool,
        ):
            waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
            slow = pool.submit(east.remember, "acme", text="east")
            while not (slow.done() or run_sql(cluster.url, f"SELECT 1 {waiting}")):
                time.sleep(0.01)
            try:
                assert pool.submit(west.remember, "acme", text="west").result(10) and not slow.done()
            finally:
                run_sql(cluster.url, f"SELECT pg_cancel_backend(pid) {waiting}")


class Keyless(Projection):
    name = "keyless"
    tables = (Table("keyless", "position INTEGER, stream INTEGER, scope TEXT"),)

    @on("memory.written")
    def add(self, event, rows):
        rows.add("keyless", (event["position"], event["stream"], event["scope"]))

    @on(*ERASURES)
    def erase(self, event, rows):
        rows.erase("keyless", event)


def test_a_publication_of_all_tables_breaks_no_write_or_erasure(primary):
    url = primary.new_database_url()
    run_sql(primary.url.removesuffix("postgres") + url.rpartition("/")[2], "CREATE PUBLICATION every FOR ALL TABLES")
    with Ledger.open(url) as ledger:
        for number in range(60):
            ledger.remember("acme", id=str(number % 40), text=f"Note {number}")
        ledger.project(Keyless)
        ledger.rebuild()
        assert ledger.forget("acme").memories == 40
        ledger.project(Keyless)
        assert ledger.query("SELECT * FROM keyless") == [] and ledger.verify().ok
        keyless = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND to_regclass(tablename) NOT IN "
        assert ledger.query(f"{keyless} (SELECT indrelid FROM pg_index WHERE indisprimary)") == [("keyless",)]


def test_the_url_can_name_the_schema_behind_pgbouncer(primary):
    if not find_pgbouncer():
        pytest.skip("no PgBouncer on this machine")
    with scratch_pgbouncer(primary, ["alias"], pool_size=1) as (url,):
        for tenant in ("east", "west"):
            with Ledger.open(f"{url}?options=-csearch_path%3D{tenant}") as ledger:
                assert ledger.remember("acme", id="region", text=tenant).revision == 1
    assert run_sql(primary.url, "SELECT count(*) FROM east.memories, west.memories") == [(1,)]
