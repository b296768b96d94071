"""A web page may call /mcp only from an origin that the operator allows."""

import httpx

from ledger import Ledger
from tests.contract.helpers import head
from tests.http.serving import bearer, serving, token_for

CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "remember", "arguments": {"text": "x"}}}


def test_only_loopback_and_allowed_origins_reach_mcp(sqlite_db):
    with Ledger.open(sqlite_db) as direct, serving(sqlite_db, "--allow-origin", "https://App.example.com/") as server:
        headers = bearer(token_for(direct, "bot", "writer", "shop")) | {"Accept": "application/json, text/event-stream"}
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
