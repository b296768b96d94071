import pytest

from ledger import Ledger
from tests.mcp_door.clients import in_process, refusal
from tests.mcp_door.examples import blocks, run_examples


def test_the_examples_run(tmp_path):
    assert run_examples("mcp.md", tmp_path) == 4


@pytest.mark.anyio
async def test_the_refusal_is_quoted_exactly(sqlite_db):
    with Ledger.open(sqlite_db) as ledger:
        async with in_process(ledger) as client:
            assert blocks("mcp.md", "text") == [await refusal(client, "inspect", id="diet") + "\n"]
