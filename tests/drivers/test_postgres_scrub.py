"""What could keep erased bytes in PostgreSQL's files, and what a scrub there costs."""

import psycopg
import pytest

from ledger import Ledger
from ledger.engine.erasure import scrub
from ledger.log import postgres_partitions
from scripts.fault_scenarios.harness import fill
from scripts.scratch_pgbouncer import find_pgbouncer, scratch_pgbouncer
from scripts.scratch_postgres import run_sql, scratch_cluster
from tests.storage.test_scrub import Texts


@pytest.fixture
def url(postgres_cluster):
    return postgres_cluster.new_database_url()


@pytest.fixture
def holds(postgres_cluster, url):
    return lambda text: text.encode() in postgres_cluster.file_bytes(url)


@pytest.fixture
def small_partitions(monkeypatch):
    monkeypatch.setattr(postgres_partitions, "PARTITION_BYTES", 20_000)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(scrub, "_READER_PATIENCE_SECONDS", 0.05)


def partition_files(url):
    query = (
        "SELECT inhrelid, pg_relation_filenode(inhrelid) FROM pg_inherits WHERE inhparent = 'content_rows'::regclass"
    )
    return dict(run_sql(url, query))


def new_role(cluster, url):
    """A role with no rights yet, and its URL for the database of `url`."""
    role = cluster.new_database_url().rpartition("/")[2]
    return role, f"postgresql://{role}:{url.removeprefix('postgresql://').partition(':')[2]}"


def test_analyze_samples_no_content(url, holds, small_partitions):
    with Ledger.open(url) as ledger:
        for number in range(3):
            fill(ledger, f"canary/{number}", 300, "canary")
        ledger.project(Texts)
        run_sql(url, "ANALYZE")
        sampled = str(run_sql(url, "SELECT most_common_vals::text, histogram_bounds::text FROM pg_stats"))
        assert "canary" not in sampled and b"canary".hex() not in sampled


def test_a_scrub_rewrites_only_the_partitions_that_lost_a_row_and_the_last(url, holds, small_partitions):
    with Ledger.open(url) as ledger:
        for number in range(8):
            fill(ledger, f"s{number}", 300, f"note{number}x")
        before = partition_files(url)
        assert ledger.forget("s3").complete
        rewritten = [table for table, file in partition_files(url).items() if before[table] != file]
        assert len(before) >= 7 and 1 <= len(rewritten) <= 3
        assert not holds("note3x") and holds("note4x") and ledger.verify().ok


def test_a_long_reader_only_postpones_a_new_partition(url, small_partitions):
    with Ledger.open(url) as ledger, psycopg.connect(url) as reader:
        reader.execute("SELECT count(*) FROM content")
        for number in range(3):
            fill(ledger, f"s{number}", 300)
        assert len(partition_files(url)) == 1
        reader.rollback()
        fill(ledger, "later", 300)
        assert len(partition_files(url)) > 1


@pytest.mark.parametrize("writes_between", [0, 600])
def test_a_write_that_was_rolled_back_leaves_with_the_next_scrub(url, holds, small_partitions, writes_between):
    with Ledger.open(url) as ledger:
        fill(ledger, "shop", 1)
        with pytest.raises(ZeroDivisionError), ledger.engine.database.writing() as sql:
            sql.insert("content_rows", [(1000, 1, b"", "", b"canary")])
            raise ZeroDivisionError
        for number in range(writes_between // 300):
            fill(ledger, f"s{number}", 300)
        assert holds("canary") or writes_between
        assert ledger.forget("nobody").complete and not holds("canary")


def test_an_old_snapshot_that_locks_nothing_makes_a_forget_incomplete(url, holds, impatient):
    with Ledger.open(url) as ledger, psycopg.connect(url, autocommit=True) as other:
        fill(ledger, "shop", 10, "canary")
        other.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        assert not ledger.forget("shop").complete and holds("canary")
        other.execute("COMMIT")
        assert ledger.scrub() and not holds("canary")


def test_a_replicas_feedback_makes_a_forget_incomplete_and_the_scrub_then_reaches_both(postgres_binaries, impatient):
    settings = {"hot_standby_feedback": "on", "wal_receiver_status_interval": "1s"}
    with (
        scratch_cluster(postgres_binaries, **settings) as primary,
        Ledger.open(url := primary.new_database_url()) as ledger,
    ):
        fill(ledger, "shop", 10, "canary")
        with primary.replica() as replica, psycopg.connect(replica.url, autocommit=True) as reader:
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            while run_sql(primary.url, "SELECT 1 FROM pg_stat_replication WHERE backend_xmin IS NOT NULL") == []:
                reader.execute("SELECT pg_sleep(0.05)")
            assert not ledger.forget("shop").complete and b"canary" in primary.file_bytes(url)
            reader.execute("COMMIT")
            assert ledger.scrub() and b"canary" not in primary.file_bytes(url)
            run_sql(primary.url, "CHECKPOINT")
            replica.catch_up_with(primary)
            assert b"canary" not in replica.file_bytes(url.replace(f":{primary.port}/", f":{replica.port}/"))


def sample_as_an_earlier_release_did(url):
    run_sql(url, "ALTER TABLE texts ALTER text SET STATISTICS -1; CREATE INDEX ON texts (upper(text)); ANALYZE texts")
    assert "canary" in str(run_sql(url, "SELECT histogram_bounds::text FROM pg_stats"))


def test_a_users_table_that_was_sampled_loses_its_statistics_and_keeps_its_views(url, holds):
    with Ledger.open(url) as ledger:
        fill(ledger, "shop", 20, "canary")
        fill(ledger, "kept", 1)
        ledger.project(Texts)
        sample_as_an_earlier_release_did(url)
        run_sql(url, "CREATE VIEW mine AS SELECT text FROM texts")
        ledger.forget("shop")
        ledger.project(Texts)
        assert ledger.scrub() and not holds("canary") and not holds("CANARY")
        assert ledger.query("SELECT text FROM mine") == [("a note 0",)]
        log, orphans = ledger.engine.scrubber.remains()
        assert "write-ahead log" in log and "crashed" in orphans


def test_a_role_that_owns_only_its_schema_is_told_of_the_statistics_file(postgres_cluster, url):
    role, own_url = new_role(postgres_cluster, url)
    run_sql(url, f"CREATE SCHEMA tenant; GRANT ALL ON SCHEMA tenant TO {role}")
    with Ledger.open(own_url := f"{own_url}?options=-csearch_path%3Dtenant") as ledger:
        fill(ledger, "shop", 20, "canary")
        ledger.project(Texts)
        sample_as_an_earlier_release_did(own_url)
        ledger.forget("shop")
        ledger.project(Texts)
        assert ledger.scrub() and "canary" not in str(run_sql(own_url, "SELECT histogram_bounds::text FROM pg_stats"))
        assert "pg_statistic" in ledger.engine.scrubber.remains()[-1]


def test_a_role_that_owns_no_table_writes_and_erases_and_leaves_the_scrub(
    postgres_cluster, url, holds, small_partitions
):
    role, own_url = new_role(postgres_cluster, url)
    with Ledger.open(url) as owner:
        run_sql(url, f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}")
        with Ledger.open(own_url) as ledger:
            for number in range(3):
                fill(ledger, f"shop/{number}", 300, "canary")
            assert not ledger.forget("shop").complete
        assert owner.scrub() and not holds("canary")


def test_a_forget_is_complete_behind_pgbouncer(postgres_cluster):
    if not find_pgbouncer():
        pytest.skip("no PgBouncer on this machine")
    with scratch_pgbouncer(postgres_cluster, ["scrubbed"]) as (pooled,), Ledger.open(pooled) as ledger:
        fill(ledger, "shop", 20, "pooledcanary")
        ledger.project(Texts)
        ledger.forget("shop")
        ledger.project(Texts)
        assert ledger.scrub() and b"pooledcanary" not in postgres_cluster.file_bytes(postgres_cluster.url)
