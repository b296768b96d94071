import json

import pytest

from ledger import Ledger
from tests.cli.conftest import bare, cli

__all__ = ["bare", "cli"]


@pytest.fixture
def saved(tmp_path):
    """Writes text, bytes or a JSON value to a file, and returns its path."""

    def saved(content, name="source"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return saved


@pytest.fixture
def local(sqlite_db):
    """A ledger on SQLite alone, for what only a reader decides."""
    with Ledger.open(sqlite_db) as ledger:
        yield ledger


@pytest.fixture
def held():
    return lambda ledger, scope="acme": {
        (each.scope, each.id): each for each in ledger.inventory_page(scope, subtree=True, limit=1_000).items
    }
