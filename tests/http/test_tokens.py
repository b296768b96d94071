from datetime import UTC, datetime, timedelta

import pytest

from ledger import Ledger
from ledger.doors.http import create_app
from ledger.operations.catalogue import OPERATIONS
from ledger.operations.rights.tokens import authenticate
from tests.contract.helpers import admitted, code, file_bytes, get, invalid_path, logged_text, propose, refusal
from tests.http.serving import bearer, token_for

NOTE = {"scope": "shop", "text": "x"}


def test_a_token_is_shown_once_and_stored_only_as_a_hash(sqlite_db):
    with Ledger.open(sqlite_db) as ledger:
        made = ledger.create_token("bot", scope="shop")
        assert authenticate(ledger.engine, made.token)[:2] == ("bot", "shop")
        (listed,) = ledger.tokens().items
        assert (listed.id, listed.account, listed.scope, listed.expires) == (made.id, "bot", "shop", None)
        assert made.token not in repr(made) + listed.model_dump_json() + logged_text(ledger)
        assert made.token.encode() not in file_bytes(sqlite_db)


def test_there_is_no_token_for_the_owner_and_only_the_owner_manages_tokens(direct, url):
    assert invalid_path(direct.create_token, "owner", scope="/") == "account"
    with Ledger.connect(url, token=token_for(direct, "root", "admin", "/")) as remote:
        for handle in (remote, direct.as_account("root")):
            refused = {code(handle.create_token, "bot", scope="/"), code(handle.tokens), code(handle.revoke_token, 1)}
            assert refused == {"forbidden"}


def test_a_missing_or_bad_token_is_401(client, token):
    del client.headers["Authorization"]
    wrong = token[:-1] + ("1" if token.endswith("0") else "0")
    for header in (None, "Bearer", f"Basic {token}", token, f"Bearer {wrong}", "Bearer é".encode()):
        reply = client.post("/v1/remember", json=NOTE, headers={"Authorization": header} if header else {})
        assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
    assert client.post("/v1/remember", json=NOTE, headers={"Authorization": f"bearer  {token}"}).status_code == 200


def test_every_operation_refuses_a_token_revoked_elsewhere_since_its_last_use(db, direct, client):
    direct.grant("/", account="root", role="admin")
    calls = {op: operation.example for op, operation in OPERATIONS.items()}
    calls |= {"apply": {"requests": [NOTE | {"op": "remember"}]}, "nonsense": {}, "Remember": {"txet": 1}}
    with Ledger.open(db) as elsewhere:
        for op, body in calls.items():
            made = elsewhere.create_token("root", scope="/")
            assert client.post("/v1/remember", json=NOTE, headers=bearer(made.token)).status_code == 200
            revoked = elsewhere.revoke_token(made.id).position
            assert client.post(f"/v1/{op}", json=body, headers=bearer(made.token)).status_code == 401, op
            assert direct.position("/").position == revoked


def test_a_token_is_revoked_by_its_id_or_itself_and_only_once(direct):
    first, second, kept = (direct.create_token("bot", scope="shop") for _ in range(3))
    direct.revoke_token(first.id)
    direct.revoke_token(second.token)
    assert [token.id for token in direct.tokens().items] == [kept.id]
    assert {code(direct.revoke_token, gone) for gone in (first.id, second.token, 0, "")} == {"not_found"}
    assert second.token not in str(refusal(direct.revoke_token, second.token))


def test_a_token_stops_working_at_its_expiry(db, host):
    now = datetime(2031, 1, 1, tzinfo=UTC)
    with Ledger.open(db, clock=lambda: now) as ledger:
        host.app = create_app(ledger)
        with Ledger.connect(host.url, token=token_for(ledger, "bot", "writer", "shop", expires="2h")) as bot:
            now += timedelta(hours=2, microseconds=-1)
            bot.remember("shop", text="x")
            now += timedelta(microseconds=1)
            assert "expired" in refusal(bot.remember, "shop", text="x").message
        assert ledger.tokens().items[0].expired


def test_an_expiry_is_a_span_or_a_time_in_the_future(sqlite_db):
    now = datetime(2031, 1, 1, tzinfo=UTC)
    with Ledger.open(sqlite_db, clock=lambda: now) as ledger:
        for tomorrow in ("1d", "24H", " 1 d ", timedelta(1), now + timedelta(1), "2031-01-02t02:00:00+02:00"):
            assert ledger.create_token("bot", scope="a", expires=tomorrow).expires == "2031-01-02T00:00:00.000000Z"
        for bad in ("", "0s", "30", 30, "1y", "2031-01-02", datetime(2032, 1, 1), now, "999999w", timedelta(-1)):
            assert invalid_path(ledger.create_token, "bot", scope="a", expires=bad) == "expires"


def test_a_token_confines_an_account_to_its_subtree_and_what_that_inherits(direct, url):
    direct.grant("/", account="root", role="admin")
    admitted(direct)
    propose(direct, "sys:hidden")
    with Ledger.connect(url, token=direct.create_token("root", scope="shop/a").token) as confined:
        confined.remember("shop/a/deep", text="x")
        assert get(confined, "shop", "sys:a").author is None
        assert code(confined.get_record, "shop", id="sys:hidden") == "not_found"
        assert {code(confined.remember, scope, text="x") for scope in ("shop", "shop/ab", "other")} == {"forbidden"}
        assert code(confined.forget_account, "/", account="root") == "forbidden"


def test_a_token_adds_no_role(direct, url):
    with Ledger.connect(url, token=direct.create_token("nobody", scope="/").token) as nobody:
        assert code(nobody.record_page, "shop") == "forbidden"


@pytest.mark.parametrize("forgotten", ["shop", "shop/a"])
def test_forgetting_its_scope_neither_widens_nor_ends_a_token(direct, url, forgotten):
    direct.grant("/", account="root", role="admin")
    token = direct.create_token("root", scope="shop/a").token
    direct.forget(forgotten)
    assert "shop" not in direct.tokens().items[0].scope
    with Ledger.connect(url, token=token) as confined:
        assert {code(confined.remember, scope, text="x") for scope in ("shop", "shop/b", "other")} == {"forbidden"}
        assert code(confined.log, "/") == "forbidden"
        assert confined.remember("shop/a", text="x").revision == 1


def test_forgetting_an_account_ends_its_tokens_even_if_the_name_comes_back(direct, client):
    assert client.post("/v1/remember", json=NOTE).status_code == 200
    assert direct.forget_account("/", account="boss").tokens == 1
    direct.grant("shop", account="boss", role="admin")
    assert client.post("/v1/remember", json=NOTE).status_code == 401


def test_tokens_and_revocations_verify_and_survive_a_rebuild(direct, token):
    revoked = direct.create_token("bot", scope="elsewhere", expires="1d").token
    direct.revoke_token(revoked)
    direct.rebuild()
    assert direct.verify().ok
    assert (authenticate(direct.engine, token).account, authenticate(direct.engine, revoked)) == ("boss", None)
