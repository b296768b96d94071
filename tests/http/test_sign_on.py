import base64
import hashlib
import hmac
import json
import time
from datetime import datetime

import httpx
import jwt
import pytest

from ledger import Ledger
from ledger.doors.http import Settings, gate
from ledger.doors.http import provider as provider_calls
from ledger.doors.http.sign_on import SignOn
from tests.contract.helpers import code, get, head, invalid_path, refusal
from tests.http.provider import AUDIENCE, provider
from tests.http.serving import bearer, messages

NOTE = {"scope": "shop", "id": "a", "text": "x"}
CALLBACK = "http://127.0.0.1/signed-on"


@pytest.fixture(scope="module")
def running():
    with provider() as running:
        yield running


@pytest.fixture
def issuer(running):
    running.down = False
    running.requests.clear()
    return running


@pytest.fixture
def db(sqlite_db):
    return sqlite_db


@pytest.fixture
def settings(issuer):
    return Settings(sign_on=issuer.sign_on())


@pytest.fixture
def write(client, direct, issuer):
    """Writes with a token, where alice is a writer."""
    direct.grant("shop", account=issuer.account("alice"), role="writer")
    return lambda token: client.post("/v1/remember", json=NOTE, headers=bearer(token))


def test_a_subject_acts_as_its_own_account_with_the_rights_of_its_grants(issuer, direct, url):
    with Ledger.connect(url, token=issuer.log_in("alice")) as alice:
        assert code(alice.remember, **NOTE) == "forbidden"
        direct.grant("shop", account=issuer.account("alice"), role="writer")
        alice.remember(**NOTE)
        assert get(direct, "shop", "a").author == issuer.account("alice")
        direct.revoke("shop", account=issuer.account("alice"))
        assert code(alice.remember, **NOTE) == "forbidden"
    assert direct.verify().ok


def test_no_subject_or_claim_makes_a_token_the_owner_or_a_local_account(issuer, write):
    tokens = [issuer.signed(sub=name, roles=["admin"], scope="/") for name in ("owner", "boss", "Alice")]
    assert [write(token).status_code for token in tokens] == [403] * 3


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"aud": "another-service"}, "another audience"),
        ({"iss": "https://elsewhere.example"}, "another issuer"),
        ({"exp": 1}, "expired"),
        ({"nbf": 2**33}, "not valid yet"),
        ({"exp": 10**30}, "malformed"),
        ({"sub": 7}, "malformed"),
        *(({claim: None}, "lacks") for claim in ("aud", "iss", "exp", "sub")),
        *(({"sub": subject}, "account's name") for subject in ("alice ", "a\nb", "e\u0301", "a" * 600)),
    ],
)
def test_a_token_with_wrong_claims_is_401_and_says_why(issuer, write, changes, cause):
    assert write(issuer.signed()).status_code == 200
    reply = write(issuer.signed(**changes))
    assert (reply.status_code, cause in reply.json()["detail"]) == (401, True), reply.text


def test_a_token_that_the_issuers_key_did_not_sign_is_401(issuer, write, monkeypatch):
    monkeypatch.setattr(provider_calls, "RETRY_SECONDS", 600)

    def encoded(value):
        return base64.urlsafe_b64encode(value if isinstance(value, bytes) else json.dumps(value).encode()).rstrip(b"=")

    header, claims, signature = issuer.signed().encode().split(b".")
    (public,) = httpx.get(f"{issuer.issuer}/jwks", trust_env=False).json()["keys"]
    shared = encoded({"alg": "HS256", "kid": public["kid"]}) + b"." + claims
    forged = [
        encoded({"alg": "none"}) + b"." + claims + b".",
        shared + b"." + encoded(hmac.digest(json.dumps(public).encode(), shared, "sha256")),
        b".".join([encoded({"alg": "ES256", "kid": public["kid"]}), claims, signature]),
        b".".join([encoded({"alg": ["RS256"], "kid": {}}), claims, signature]),
        b".".join([header, issuer.signed(sub="bob").encode().split(b".")[1], signature]),
        b"a.b.c",
    ]
    with provider() as impostor:
        forged.append(impostor.signed(iss=issuer.issuer).encode())
    assert {write(token.decode()).status_code for token in forged} == {401}
    # However many arrive, the provider is asked for its keys at first, and once more.
    assert issuer.requests.count("/.well-known/openid-configuration") == 2


def test_a_token_that_expires_ends_its_calls_and_its_feed(issuer, client, direct):
    direct.grant("shop", account=issuer.account("alice"), role="steward")
    client.headers.update(bearer(issuer.signed(exp=(end := int(time.time()) + 2))))
    with client.stream("GET", "/v1/feed", params={"scope": "shop", "after": head(direct)}) as feed:
        time.sleep(max(end - time.time(), 0))
        direct.remember("shop", text="x")
        assert [json.loads(message["data"])["status"] for message in messages(feed)] == [401]
    assert client.post("/v1/remember", json=NOTE).status_code == 401


def test_a_new_key_works_without_a_restart_and_the_withdrawn_one_stops(issuer, write, monkeypatch):
    monkeypatch.setattr(gate, "_JWT_TRUST_SECONDS", 0)
    old = issuer.log_in("alice")
    assert write(old).status_code == 200
    issuer.rotate_key()
    assert [write(token).status_code for token in (old, issuer.log_in("alice"), old)] == [200, 200, 401]
    last = issuer.signed()
    issuer.rotate_key()
    monkeypatch.setattr(provider_calls, "RETRY_SECONDS", 0)
    monkeypatch.setattr(provider_calls, "REFRESH_SECONDS", 0)
    assert write(last).status_code == 401


def test_while_the_provider_is_down_known_keys_and_local_tokens_still_work(issuer, write, token, monkeypatch):
    monkeypatch.setattr(provider_calls, "RETRY_SECONDS", 0)
    monkeypatch.setattr(provider_calls, "REFRESH_SECONDS", 0)
    issuer.down = True
    assert [write(each).status_code for each in (issuer.signed(), token)] == [503, 200]
    issuer.down = False
    assert write(issuer.signed()).status_code == 200
    issuer.down = True
    assert write(issuer.signed(jti="new")).status_code == 200
    monkeypatch.setattr(provider_calls, "OUTAGE_SECONDS", 0)
    assert write(issuer.signed(jti="too late")).status_code == 503


@pytest.mark.parametrize("settings", [Settings()])
def test_a_server_without_sign_on_takes_no_jwt(issuer, write):
    assert write(issuer.signed()).status_code == 401


def test_an_id_token_for_the_console_is_no_bearer_token(issuer):
    id_token = issuer.log_in("alice", client_id="console")
    for sign_on in (issuer.sign_on(client_id="console"), issuer.sign_on(client_id="console", audience=None)):
        assert sign_on.verify_id_token(id_token).account == issuer.account("alice")
        assert code(sign_on.verify_bearer, id_token) == "forbidden"


def test_an_email_names_an_account_only_once_verified(issuer):
    verify = issuer.sign_on(claim="email").verify_bearer
    assert verify(issuer.signed(email="a@example.com", email_verified=True)).account == issuer.account("a@example.com")
    for verified in (None, False, "false"):
        assert code(verify, issuer.signed(email="a@example.com", email_verified=verified)) == "forbidden"


def test_the_code_flow_proves_its_challenge_and_takes_only_its_own_answer(issuer):
    sign_on = issuer.sign_on()
    (url, pending), (other_url, _) = sign_on.begin(CALLBACK), sign_on.begin(CALLBACK)
    answer, other = (dict(issuer.authorise(each, "alice").params) for each in (url, other_url))
    assert "another sign-in" in refusal(sign_on.finish, pending, other).message
    assert "another sign-in" in refusal(sign_on.finish, pending, answer | {"code": other["code"]}).message
    assert (
        "access_denied"
        in refusal(sign_on.finish, pending, {"state": answer["state"], "error": "access_denied"}).message
    )
    identity = sign_on.finish(pending, answer)
    assert jwt.decode(identity.token, options={"verify_signature": False})["aud"] == [AUDIENCE]
    hashed = hashlib.sha256(issuer.token_forms[-1]["code_verifier"].encode()).digest()
    assert base64.urlsafe_b64decode(httpx.URL(url).params["code_challenge"] + "=") == hashed
    assert "invalid_grant" in refusal(sign_on.finish, pending, answer).message
    issuer.down = True
    assert code(sign_on.finish, pending, answer) == "unavailable"


def test_an_issuer_uses_tls_and_is_spelt_as_it_spells_itself(issuer, caplog):
    assert invalid_path(SignOn, "http://login.example", audience=AUDIENCE) == "issuer"
    assert code(SignOn(issuer.issuer + "/", audience=AUDIENCE).verify_bearer, issuer.signed()) == "unavailable"
    assert f"calls itself '{issuer.issuer}'" in caplog.text


def test_a_jwt_can_be_narrowed_and_the_narrow_token_ends_with_its_key(issuer, write, url, monkeypatch):
    monkeypatch.setattr(gate, "_JWT_TRUST_SECONDS", 0)
    with Ledger.connect(url, token=issuer.signed(exp=(end := int(time.time()) + 60))) as alice:
        narrow = alice.narrow_token("shop")
    assert datetime.fromisoformat(narrow.expires).timestamp() == end
    assert write(narrow.token).status_code == 200
    issuer.rotate_key()
    monkeypatch.setattr(provider_calls, "RETRY_SECONDS", 0)
    monkeypatch.setattr(provider_calls, "REFRESH_SECONDS", 0)
    assert write(narrow.token).status_code == 401


def test_signing_on_gives_no_sight_of_the_metrics(issuer, client):
    assert client.get("/metrics", headers=bearer(issuer.signed())).status_code == 403
