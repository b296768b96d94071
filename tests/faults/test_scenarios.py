import sys

import pytest

if sys.platform != "linux":
    pytest.skip("the scenarios fork, and cap a process's resources, as Linux does", allow_module_level=True)

from ledger.log import sqlite_connection
from ledger.log.sqlite import SqliteDatabase
from scripts.fault_scenarios.catalogue import SCENARIOS
from scripts.fault_scenarios.harness import Broken, CannotRun, Site

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.mark.parametrize(("name", "database"), [(name, on) for name, (_, where) in SCENARIOS.items() for on in where])
def test_the_ledger_keeps_its_promises_under_a_fault(name, database, tmp_path, request):
    cluster = request.getfixturevalue("postgres_cluster") if database == "postgres" else None
    scenario, _ = SCENARIOS[name]
    try:
        assert scenario(Site(tmp_path, cluster, quick=True))
    except CannotRun as reason:
        pytest.skip(str(reason))


def test_a_power_loss_exposes_commits_that_are_not_flushed(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_connection, "_SETTINGS", (*sqlite_connection._SETTINGS, "PRAGMA synchronous=OFF"))
    try:
        with pytest.raises(Broken, match="an answered call left"):
            SCENARIOS["power-loss"][0](Site(tmp_path, quick=True, works=["revert"]))
    except CannotRun as reason:
        pytest.skip(str(reason))


@pytest.mark.parametrize("work", ["scrub", "cascade", "sweep"])
def test_a_kill_exposes_a_scrub_that_clears_nothing(work, tmp_path, monkeypatch):
    monkeypatch.setattr(SqliteDatabase, "scrub", lambda *arguments: True)
    with pytest.raises(Broken, match="a complete erasure left its text"):
        SCENARIOS["kills"][0](Site(tmp_path, quick=True, works=[work]))
