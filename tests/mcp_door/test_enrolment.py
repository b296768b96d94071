from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import Forbidden, Invalid, Ledger
from ledger.operations.rights.enrolment import enrol


def start(ledger, scope="acme/alice", account=None):
    return Ledger(ledger.backend, enrol(ledger.engine, scope, account, kind="mcp"))


def test_the_grant_is_logged_once_however_many_start(ledger):
    with ThreadPoolExecutor(8) as pool:
        agents = list(pool.map(lambda _: start(ledger), range(8)))
    start(ledger).remember("acme/alice", text="It works")
    assert len(ledger.log("/", types=["role.granted"]).items) == 1
    (grant,) = ledger.grants("/").items
    assert (grant.scope, grant.role, {grant.account}) == ("acme/alice", "writer", {a.caller.account for a in agents})


@pytest.mark.parametrize("limit", [{"role": "reader"}, {"role": "writer", "read_only": True}])
@pytest.mark.parametrize("granted_on", ["acme/alice", "acme"])
def test_a_restart_keeps_an_account_read_only(ledger, limit, granted_on):
    ledger.grant(granted_on, account="bot", **limit)
    agent = start(ledger, account="bot")
    assert agent.record_page("acme/alice").items == []
    with pytest.raises(Forbidden):
        agent.remember("acme/alice", text="x")


@pytest.mark.parametrize("scope", ["acme/alice", "acme/alice/chat", "acme"])
def test_a_restart_does_not_undo_a_revoke(ledger, scope):
    start(ledger, account="bot")
    revoked = ledger.revoke("acme/alice", account="bot").position
    with pytest.raises(Forbidden, match=f"lost its rights at position {revoked}"):
        start(ledger, scope, "bot")
    ledger.grant(scope, account="bot", role="writer")
    start(ledger, scope, "bot").remember(scope, text="Back at work")


def test_a_revoke_elsewhere_or_of_another_account_is_no_obstacle(ledger):
    for scope, account in (("acme/bob", "bot"), ("acme/alice", "other")):
        start(ledger, scope, account)
        ledger.revoke(scope, account=account)
    assert start(ledger, account="bot").remember("acme/alice", text="x").revision == 1


def test_a_forgotten_account_is_not_brought_back(ledger):
    ledger.forget_account("/", account=start(ledger).caller.account)
    with pytest.raises(Forbidden, match="was forgotten"):
        start(ledger)


def test_a_start_higher_up_does_not_override_a_read_only_grant(ledger):
    ledger.grant("acme/alice", account="bot", role="writer", read_only=True)
    with pytest.raises(Forbidden, match="may only read"):
        start(ledger, "acme", "bot")


def test_forgetting_the_scope_leaves_its_name_nowhere(ledger):
    start(ledger).remember("acme/alice", text="x")
    ledger.forget("acme/alice")
    start(ledger)
    assert "alice" not in ledger.log("/").model_dump_json() + ledger.grants("/").model_dump_json()


@pytest.mark.parametrize(
    ("scope", "account"), [("/", None), ("", None), ("acme/", None), ("acme", "owner"), ("acme", "")]
)
def test_an_agent_is_never_the_owner_nor_at_the_root(ledger, scope, account):
    with pytest.raises(Invalid):
        start(ledger, scope, account)
