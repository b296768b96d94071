import httpx
import pytest
from mcp import Client
from mcp.client.oauth import BearerAuth

from ledger import Ledger
from tests.http.serving import bearer, serving, token_for
from tests.mcp_door.clients import refusal, result

pytestmark = pytest.mark.anyio

CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "remember", "arguments": {"text": "x"}}}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def service(request, tmp_path_factory):
    """One server for each database, so each test keeps to scopes of its own."""
    if request.param == "sqlite":
        db = str(tmp_path_factory.mktemp("ledger") / "ledger.db")
    else:
        db = request.getfixturevalue("postgres_cluster").new_ledger_url()
    with Ledger.open(db) as ledger, serving(db) as process:
        yield ledger, f"{process.url}/mcp"


def post(url, headers, **body):
    headers = headers | {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    return httpx.post(url, headers=headers, trust_env=False, **(body or {"json": CALL}))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_token_gives_the_account_and_the_scope(service, mode):
    ledger, url = service
    alice, bob = (BearerAuth(token_for(ledger, name, "writer", f"{mode}/{name}")) for name in ("alice", "bob"))
    async with Client(url, auth=alice, mode=mode) as hers, Client(url, auth=bob, mode=mode) as his:
        await result(hers, "remember", text="Alice is vegetarian")
        assert (await result(his, "recall", query="vegetarian"))["items"] == []
        (item,) = (await result(hers, "recall", query="vegetarian"))["items"]
        assert (item["scope"], item["author"]) == (f"{mode}/alice", "alice")
        assert "forbidden" in await refusal(his, "remember", scope=f"{mode}/alice", text="x")


async def test_an_admins_token_is_only_a_writers_here(service):
    ledger, url = service
    ledger.correction("capped", id="name", text="She goes by Ali", fields={})
    ledger.publish("capped")
    async with Client(url, auth=BearerAuth(token_for(ledger, "boss", "admin", "capped"))) as client:
        assert "steward" in await refusal(client, "remember", id="name", text="Alice")


def test_every_request_needs_a_token_that_still_works(service):
    ledger, url = service
    token = token_for(ledger, "bot", "writer", "revoked")
    assert not post(url, bearer(token)).json()["result"].get("isError")
    ledger.revoke_token(token)
    for headers in ({}, bearer("nonsense"), bearer(token)):
        refused = post(url, headers)
        assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert len(ledger.inventory_page("revoked").items) == 1


async def test_the_address_narrows_a_token_and_never_widens_it(service):
    ledger, url = service
    ledger.grant("/", account="fleet", role="writer")
    token = ledger.create_token("fleet", scope="shop").token
    async with Client(f"{url}?scope=shop/ann", auth=BearerAuth(token)) as client:
        await result(client, "remember", text="x")
        assert "forbidden" in await refusal(client, "remember", scope="shop/ben", text="x")
    assert len(ledger.inventory_page("shop/ann").items) == 1
    statuses = [post(f"{url}?scope={scope}", bearer(token)).status_code for scope in ("/", "shop-2", "", "shop/")]
    assert statuses == [403, 403, 422, 422]
    for query in ("scop=shop/ann", "Scope=shop/ann", "scope=shop/ann&scope=shop"):
        assert post(f"{url}?{query}", bearer(token)).status_code == 422


async def test_a_token_that_has_outlived_its_scopes_name_needs_to_be_told_it(service):
    ledger, url = service
    auth = BearerAuth(token_for(ledger, "bot", "writer", "gone"))
    ledger.forget("gone")
    async with Client(url, auth=auth) as client:
        assert "scope: is required" in await refusal(client, "recall", query="x")
    async with Client(f"{url}?scope=gone", auth=auth) as client:
        assert (await result(client, "remember", text="A fresh start"))["revision"] == 1


def test_an_oversized_body_is_refused(service):
    ledger, url = service
    token = token_for(ledger, "bot", "writer", "large")
    assert post(url, bearer(token), content=b" " * (16 * 2**20 + 1)).status_code == 413
