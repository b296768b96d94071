"""What the service adds around MCP: origins, runs and the operator's options."""

import httpx
import pytest

from ledger import Ledger
from tests.contract.helpers import head
from tests.http.serving import bearer, serving, token_for

CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "remember", "arguments": {"text": "x"}}}
ACCEPT = {"Accept": "application/json, text/event-stream"}


def test_only_loopback_and_allowed_origins_reach_mcp(sqlite_db):
    with Ledger.open(sqlite_db) as direct, serving(sqlite_db, "--allow-origin", "https://App.example.com/") as server:
        headers = bearer(token_for(direct, "bot", "writer", "shop")) | ACCEPT
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as client:

            def status(**headers):
                return client.post("/mcp", json=CALL, headers=headers).status_code

            before = head(direct)
            foreign = ["https://other.example", "null", "", "http://localhost.other.example", "http://app.example.com"]
            assert {status(Origin=origin) for origin in foreign} == {403}
            # After DNS rebinding, the page's origin and the request's host agree.
            assert status(Origin="http://other.example:8765", Host="other.example:8765") == 403
            assert head(direct) == before
            allowed = [server.url, "http://localhost:6274", "https://app.example.com"]
            assert {status(), *(status(Origin=origin) for origin in allowed)} == {200}
            assert head(direct) > before


@pytest.mark.parametrize("options", [[], ["--allow-erase"]])
def test_a_model_can_erase_only_if_the_operator_allows_it(sqlite_db, options):
    with Ledger.open(sqlite_db) as direct, serving(sqlite_db, *options) as server:
        headers = bearer(token_for(direct, "bot", "writer", "shop")) | ACCEPT
        listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        tools = httpx.post(f"{server.url}/mcp", json=listing, headers=headers, trust_env=False).json()["result"][
            "tools"
        ]
    assert ("delete_record" in [tool["name"] for tool in tools]) == bool(options)


def test_the_address_a_header_or_a_narrow_token_labels_a_models_run(sqlite_db):
    with Ledger.open(sqlite_db) as direct, serving(sqlite_db) as server:
        headers = bearer(token_for(direct, "bot", "writer", "shop")) | ACCEPT
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as client:
            bound = bearer(client.post("/v1/narrow_token", json={"scope": "shop/a", "run": "token"}).json()["token"])
            client.post("/mcp?run=address", json=CALL)
            client.post("/mcp", json=CALL, headers={"Memory-Ledger-Run": "header"})
            client.post("/mcp", json=CALL, headers=bound)
            assert client.post("/mcp?run=other", json=CALL, headers=bound).status_code == 403
        written = [(event.scope, event.run) for event in direct.log("/", types=["memory.written"]).items]
    assert written == [("shop", "address"), ("shop", "header"), ("shop/a", "token")]
