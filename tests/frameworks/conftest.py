import os

import pytest

from ledger import Ledger
from ledger.doors.http import create_app
from tests.http.serving import token_for

# The manual's examples run in processes of their own, which inherit these.
os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "PYDANTIC_AI_NO_BANNER": "1", "DO_NOT_TRACK": "1"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["open", "connect"])
def handle(request, ledger):
    """What an application gives to an adapter: the owner's handle, or a writer's token for all of `acme`."""
    if request.param == "open":
        yield ledger
        return
    host = request.getfixturevalue("host")
    host.app = create_app(ledger)
    with Ledger.connect(host.url, token=token_for(ledger, "bot", "writer", "acme")) as remote:
        yield remote
