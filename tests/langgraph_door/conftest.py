import os
from datetime import UTC, datetime, timedelta

import pytest

from ledger import Ledger
from ledger.doors.http import create_app
from tests.http.serving import token_for

# LangSmith reads these once, so they are set before any graph runs.
for prefix in ("LANGSMITH", "LANGCHAIN"):
    os.environ[f"{prefix}_TRACING"] = os.environ[f"{prefix}_TRACING_V2"] = "false"


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 1, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, minutes):
        self.now += timedelta(minutes=minutes)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def ledger(db, clock):
    with Ledger.open(db, clock=clock) as ledger:
        yield ledger


@pytest.fixture
def store(ledger):
    from ledger.doors.langgraph import LedgerStore

    return LedgerStore(ledger)


@pytest.fixture
def remote(ledger, host):
    """The same ledger through a server, with a writer's token."""
    host.app = create_app(ledger)
    with Ledger.connect(host.url, token=token_for(ledger, "bot", "writer", "/")) as remote:
        yield remote


@pytest.fixture
def anyio_backend():
    return "asyncio"
