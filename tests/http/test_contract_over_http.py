"""The contract's own tests, through `Ledger.connect` and a real server."""

from importlib import import_module

import pytest

from ledger import Ledger
from tests.http.serving import ROOT, token_for


@pytest.fixture
def ledger(url, direct):
    """A root admin's connection. Its `as_account` connects again, with a new token for that account."""
    connections = []

    def connect(token):
        connections.append(connection := Ledger.connect(url, token=token))
        connection.as_account = lambda name: connect(direct.create_token(name, scope="/").token)
        return connection

    yield connect(token_for(direct, "root", "admin", "/"))
    for connection in connections:
        connection.close()


def needs_direct_access(thing):
    marks = getattr(thing, "pytestmark", [])
    return any(mark.name == "direct" for mark in (marks if isinstance(marks, list) else [marks]))


def contract_tests():
    for path in sorted((ROOT / "tests/contract").glob("test_*.py")):
        module = import_module(f"tests.contract.{path.stem}")
        for name, test in vars(module).items():
            if name.startswith("test_") and not needs_direct_access(module) and not needs_direct_access(test):
                yield f"{path.stem}_{name.removeprefix('test')}", test


globals().update(contract_tests())
