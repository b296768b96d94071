"""Fixtures for the whole suite. A test that uses `new_db`, `db` or `ledger` runs once on each database."""

import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

from scripts.scratch_postgres import PostgresMissingError, find_binaries, scratch_cluster

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")

# A shell's background job ignores interrupts, and so would every command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def postgres_binaries():
    try:
        return find_binaries()
    except PostgresMissingError as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="session")
def postgres_cluster(postgres_binaries):
    """One server for each pytest process, started on first use. A test that stops a server starts its own."""
    with scratch_cluster(postgres_binaries) as cluster:
        yield cluster


@pytest.fixture
def new_sqlite_db(tmp_path_factory):
    """Makes paths that are alone in their folders, so that a test can search every file of a ledger."""
    return lambda: str(tmp_path_factory.mktemp("ledger") / "ledger.db")


@pytest.fixture
def new_postgres_db(postgres_cluster):
    return postgres_cluster.new_ledger_url


@pytest.fixture(params=["sqlite", "postgres"])
def new_db(request):
    """Makes empty ledger locations."""
    return request.getfixturevalue(f"new_{request.param}_db")


@pytest.fixture
def db(new_db):
    return new_db()


@pytest.fixture
def sqlite_db(new_sqlite_db):
    return new_sqlite_db()


@pytest.fixture
def postgres_db(new_postgres_db):
    return new_postgres_db()


@pytest.fixture
def ledger(db):
    from ledger import Ledger

    with Ledger.open(db) as ledger:
        yield ledger


@pytest.fixture(scope="session")
def host():
    from tests.http.serving import Host

    host = Host()
    yield host
    host.stop()


@pytest.fixture(scope="session")
def chromium_path():
    return shutil.which("chromium") or pytest.skip("no browser for the console's tests: put `chromium` on PATH")


@pytest.fixture(autouse=True)
def no_default_ledger(monkeypatch):
    """A developer's own ledger is never the target of a test."""
    monkeypatch.delenv("MEMORY_LEDGER_DB", raising=False)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed, as CI does")


def fail_if_skipped(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]} (and --no-skips was given)"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_if_skipped((yield), collector.config)
