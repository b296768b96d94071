from datetime import UTC, datetime, timedelta

import pytest

from ledger import Ledger
from ledger.doors.http import create_app
from ledger.operations.catalogue import OPERATIONS
from ledger.operations.rights.token_operations import TOKEN_OPERATIONS
from ledger.operations.rights.tokens import authenticate
from tests.contract.helpers import admitted, code, file_bytes, get, head, invalid_path, logged_text, propose, refusal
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


def test_there_is_no_token_for_the_owner_or_a_signed_on_account(direct):
    for account in ("owner", "sso:login.example#alice"):
        assert invalid_path(direct.create_token, account, scope="/") == "account"


def test_an_admin_manages_the_tokens_of_its_subtree_and_no_others(direct, url, token):
    outside, above = (direct.create_token("other", scope=scope) for scope in ("shopping", "/"))
    with Ledger.connect(url, token=token) as boss:
        boss.grant("shop/a", account="bot", role="steward")
        made = boss.create_token("bot", scope="shop/a", expires=timedelta(days=2))
        with Ledger.connect(url, token=made.token) as bot:
            calls = [(bot.create_token, "bot"), (bot.revoke_token, made.id)]
            assert {code(bot.tokens, "shop/a"), *(code(*call, scope="shop/a") for call in calls)} == {"forbidden"}
            assert [(each.account, each.scope) for each in boss.tokens("shop").items] == [
                ("boss", "shop"),
                ("bot", "shop/a"),
            ]
            assert {code(boss.create_token, "bot", scope=scope) for scope in ("/", "shopping")} == {"forbidden"}
            assert {code(boss.tokens), code(boss.revoke_token, outside.id)} == {"forbidden"}
            for foreign in (outside.id, above.id, above.token):
                assert code(boss.revoke_token, foreign, scope="shop") == "not_found"
            boss.revoke_token(made.id, scope="shop")
            assert "revoked" in refusal(bot.position, "shop/a").message
    assert direct.verify().ok


def test_an_admin_gets_no_token_for_an_account_with_rights_beyond_its_own(direct, url, token):
    for account, scope in (("above", "/"), ("beside", "shopping"), ("beside", "shop/a"), ("boss", "elsewhere")):
        direct.grant(scope, account=account, role="reader")
    before = head(direct)
    with Ledger.connect(url, token=token) as boss:
        assert {code(boss.create_token, name, scope="shop/a") for name in ("above", "beside")} == {"forbidden"}
        assert head(direct) == before
        assert boss.create_token("boss", scope="shop/a").scope == "shop/a"
        direct.grant("shop", account="boss", role="admin", read_only=True)
        assert code(boss.create_token, "boss", scope="shop") == "forbidden"


def test_a_token_makes_none_that_outlasts_it(direct, url, token):
    expiring = direct.create_token("boss", scope="shop", expires="1d")
    with Ledger.connect(url, token=expiring.token) as boss:
        assert boss.create_token("bot", scope="shop").expires == expiring.expires
        assert boss.create_token("bot", scope="shop", expires="1h").expires < expiring.expires
        assert refusal(boss.create_token, "bot", scope="shop", expires="2d").path == "expires"


def test_tokens_are_listed_whole_or_by_the_page(sqlite_db):
    with Ledger.open(sqlite_db) as ledger:
        made = [ledger.create_token("bot", scope="shop").id for _ in range(201)]
        first = ledger.tokens(limit=2)
        assert [each.id for each in ledger.tokens().items] == made
        assert [each.id for each in first.items + ledger.tokens(limit=1, cursor=first.next_cursor).items] == made[:3]


def test_a_missing_or_bad_token_is_401(client, token):
    del client.headers["Authorization"]
    wrong = token[:-1] + ("1" if token.endswith("0") else "0")
    for header in (None, "Bearer", f"Basic {token}", token, f"Bearer {wrong}", "Bearer é".encode()):
        reply = client.post("/v1/remember", json=NOTE, headers={"Authorization": header} if header else {})
        assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
    assert client.post("/v1/remember", json=NOTE, headers={"Authorization": f"bearer  {token}"}).status_code == 200


def test_every_operation_refuses_a_token_revoked_elsewhere_since_its_last_use(db, direct, client):
    direct.grant("/", account="root", role="admin")
    calls = {op: operation.example for op, operation in (OPERATIONS | TOKEN_OPERATIONS).items()}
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
