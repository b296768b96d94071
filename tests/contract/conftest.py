import pytest

from ledger import Ledger
from tests.contract.helpers import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def timed(db, clock):
    """A ledger whose time is the `clock` fixture's."""
    with Ledger.open(db, clock=clock, auto_sweep=False) as ledger:
        yield ledger
