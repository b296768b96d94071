import sys

import pytest

if sys.platform != "linux":
    pytest.skip("the scenarios fork, and cap a process's resources, as Linux does", allow_module_level=True)

from scripts.fault_scenarios.catalogue import SCENARIOS
from scripts.fault_scenarios.harness import CannotRun, Site

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.mark.parametrize(("name", "database"), [(name, on) for name, (_, where) in SCENARIOS.items() for on in where])
def test_the_ledger_keeps_its_promises_under_a_fault(name, database, tmp_path, request):
    cluster = request.getfixturevalue("postgres_cluster") if database == "postgres" else None
    scenario, _ = SCENARIOS[name]
    try:
        assert scenario(Site(tmp_path, cluster, quick=True))
    except CannotRun as reason:
        pytest.skip(str(reason))
