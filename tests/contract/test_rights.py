import pytest

from ledger import Ledger
from ledger.domain.roles import RANK, Caller
from ledger.operations.catalogue import OPERATIONS
from tests.contract.helpers import (
    PROVENANCE,
    account,
    admitted,
    code,
    dispute,
    entry,
    get,
    ids,
    invalid_path,
    items,
    link,
    proof,
    propose,
    record,
)

NEEDS = {
    "reader": "get_record record_page inventory_page profile transcript procedures claims reviews inspect timeline "
    "trace challenge withdraw lineage policy",
    "writer": "remember stage publish discard append_transcript record delete_record propose retract amend retire",
    "steward": "admit reject refute promote approve_procedure reject_procedure decide_draft_procedure correction "
    "log batches reinstate revert redact",
    "admin": "grant revoke grants forget forget_account set_policy sweep",
}


def test_a_malformed_scope_is_refused(ledger):
    scopes = ["", "a/", "/a", "a//b", "a/.", "a/..", " a", "a /b", "a\tb", "a\x7f", "x" * 129, "/".join("a" * 17), 5]
    assert {invalid_path(ledger.forget, scope) for scope in scopes} == {"scope"}


def test_the_root_holds_only_claims_and_grants(ledger):
    for op in ("remember", "stage", "correction", "append_transcript", "record", "forget"):
        assert invalid_path(getattr(ledger, op), **OPERATIONS[op].example | {"scope": "/"}) == "scope"
    admitted(ledger, scope="/")
    assert ids(ledger.record_page, "any/where") == ["sys:a"]


def test_scopes_ids_abouts_and_accounts_are_normalised(ledger):
    ledger.grant("cafe\u0301", account="ope\u0301ra", role="writer")
    record(ledger.as_account("opéra"), scope="café", about="the\u0301", entries=[entry("cre\u0300me", sequence=1)])
    (memory,) = ledger.timeline("cafe\u0301", about="thé", dimension="mon", order="sequence").items
    assert (memory.scope, memory.id, memory.about, memory.author) == ("café", "crème", "thé", "opéra")


@pytest.mark.parametrize("held", list(RANK))
def test_a_role_allows_its_own_operations_and_those_of_lower_roles(ledger, held):
    holder = account(ledger, "holder", held, "/")
    for role, ops in NEEDS.items():
        for op in ops.split():
            (outcome,) = holder.apply([{"op": op, **OPERATIONS[op].example}])
            assert (getattr(outcome, "code", None) == "forbidden") == (RANK[held] < RANK[role]), op


def test_an_account_with_no_grant_is_forbidden_everything(ledger):
    ledger.grant("elsewhere", account="stranger", role="admin")
    requests = [
        {"op": op, **operation.example} for op, operation in OPERATIONS.items() if operation.example["scope"] != "/"
    ]
    assert {outcome.code for outcome in ledger.as_account("stranger").apply(requests, keep_going=True)} == {"forbidden"}


def test_a_role_holds_below_but_not_beside_or_above(ledger):
    bot = account(ledger, "bot", "writer", "shop/a")
    bot.remember("shop/a/deep", text="x")
    assert {code(bot.remember, scope, text="x") for scope in ("shop", "shop/ab", "shop/A", "shop/b")} == {"forbidden"}


def test_grants_only_add_and_a_new_one_replaces_that_scopes(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    ledger.grant("shop/a", account="bot", role="reader", read_only=True)
    bot.remember("shop/a", text="x")
    ledger.grant("shop", account="bot", role="reader")
    assert code(bot.remember, "shop/a", text="x") == "forbidden"
    ledger.grant("shop", account="Auditor", role="steward", read_only=True)
    listed = [(g.scope, g.account, g.role, g.read_only) for g in items(ledger.grants, "shop", limit=1)]
    assert listed == [
        ("shop", "Auditor", "steward", True),
        ("shop", "bot", "reader", False),
        ("shop/a", "bot", "reader", True),
    ]


def test_a_revoke_needs_the_exact_grant_and_undoes_nothing(ledger):
    steward = account(ledger, "steward", "steward", "shop")
    admitted(steward)
    assert code(ledger.revoke, "shop/a", account="steward") == "not_found"
    ledger.revoke("shop", account="steward")
    assert code(steward.get_record, "shop", id="sys:a") == "forbidden"
    assert get(ledger, "shop", "sys:a").status == "admitted"


def test_the_owner_cannot_be_changed(ledger):
    assert invalid_path(ledger.grant, "/", account="owner", role="reader") == "account"
    assert invalid_path(ledger.revoke, "/", account="owner") == "account"
    assert invalid_path(ledger.forget_account, "/", account="owner") == "account"


def test_a_read_only_grant_reads_as_its_role_and_never_writes(ledger):
    position = admitted(ledger).position
    auditor = account(ledger, "auditor", "admin", "shop/a", read_only=True)
    assert auditor.record_page("shop/a", as_of=position).items
    assert auditor.forget("shop/a", dry_run=True).memories == 0
    assert {code(auditor.forget, "shop/a"), code(dispute, auditor), code(propose, auditor, "sys:b")} == {"forbidden"}


def test_time_travel_needs_a_steward(ledger):
    assert code(account(ledger, "bot", "writer", "shop").record_page, "shop", as_of=1) == "forbidden"


def test_checks_run_from_shape_to_role_to_fence_to_key_to_state(ledger):
    reader = account(ledger, "reader", "reader", "shop")
    ledger.remember("shop", text="x", idempotency_key="gone")
    ledger.forget("shop")
    ledger.remember("shop", text="x", idempotency_key="k")
    doomed = {"text": "y", "since": 0, "idempotency_key": "k", "expected_revision": 9}
    assert code(reader.remember, "shop", **doomed | {"text": ""}) == "invalid"
    assert code(reader.remember, "shop", **doomed) == "forbidden"
    assert code(ledger.remember, "shop", **doomed) == "forgotten"
    assert code(ledger.remember, "shop", **doomed | {"since": None, "idempotency_key": "gone"}) == "forgotten"


def test_above_its_subtree_an_account_sees_visible_memories_without_authors(ledger):
    bot = account(ledger, "bot", "writer", "shop/a")
    bot.remember("shop/a", id="own", text="x")
    ledger.remember("shop", id="shared", text="x")
    ledger.remember("shop", id="draft", text="x", layer="procedural")
    assert [(m.id, m.author) for m in items(bot.record_page, "shop/a")] == [("own", "bot"), ("shared", None)]
    assert get(bot, "shop", "shared").author is None
    assert {code(read, "shop", id="draft") for read in (bot.get_record, bot.inspect)} == {"not_found"}
    assert {code(read, "shop") for read in (bot.record_page, bot.inventory_page, bot.claims, bot.profile)} == {
        "forbidden"
    }


def test_above_its_subtree_an_account_reaches_only_the_claims_it_has_a_part_in(ledger):
    one, two, three = (account(ledger, name, "writer", f"shop/{name}") for name in ("one", "two", "three"))
    propose(one)
    assert get(one, "shop", "sys:a").status == "candidate"
    assert {code(dispute, two), code(two.retract, "shop", id="sys:a", ground="x")} == {"not_found"}
    assert code(propose, two, "sys:b", supersedes=["sys:a"]) == "not_found"
    ledger.admit("shop", id="sys:a", ground="x")
    assert dispute(two).status == "suspended"
    assert get(two, "shop", "sys:a").status == "suspended"
    assert code(three.get_record, "shop", id="sys:a") == "not_found"
    assert dispute(three).challenge == 2
    assert two.withdraw("shop", id="sys:a", challenge=1, ground="x").status == "suspended"
    assert code(propose, account(ledger, "reader", "reader", "shop/r"), "sys:c") == "forbidden"


def test_a_visible_claim_does_not_name_a_hidden_one_to_an_heir(ledger):
    heir = account(ledger, "heir", "reader", "shop/a")
    propose(ledger, "sys:private")
    propose(ledger, "sys:b", supersedes=["sys:private"])
    ledger.admit("shop", id="sys:b", ground="x", supersedes=[])
    assert (get(ledger, "shop", "sys:b").supersedes, get(heir, "shop", "sys:b").supersedes) == (["sys:private"], [])


def test_an_heir_inspects_no_provenance_and_nothing_hidden(ledger):
    heir = account(ledger, "heir", "reader", "shop/a")
    entries = [entry("a"), entry("b"), entry("hidden")]
    record(ledger, entries=entries, evidence=[proof("v", "a", "hidden"), proof("w", "hidden")])
    record(ledger, "k2", relations=[link("a", "b"), link("a", "hidden"), link("a", "w"), link("a", "mon")])
    ledger.remember("shop", id="hidden", text="x", layer="procedural")
    seen, whole = heir.inspect("shop", id="a"), ledger.inspect("shop", id="a")
    assert (seen.provenance, whole.provenance.source_agent) == (None, PROVENANCE["source_agent"])
    assert ([r.to for r in seen.relations], len(whole.relations)) == (["b", "mon"], 4)
    assert [e.supports for e in seen.evidence] == [["a"]]


@pytest.mark.direct
def test_a_door_can_confine_an_account_and_cap_its_role(ledger):
    ledger.grant("/", account="root", role="admin")
    admitted(ledger)
    propose(ledger, "sys:hidden")
    confined = Ledger(ledger.backend, Caller("root", within="shop/a", at_most="writer"))
    confined.remember("shop/a/x", text="x")
    assert get(confined, "shop", "sys:a").author is None
    assert code(confined.get_record, "shop", id="sys:hidden") == "not_found"
    assert {code(confined.remember, scope, text="x") for scope in ("shop", "shop/b")} == {"forbidden"}
    assert {code(confined.log, "shop/a"), code(confined.get_record, "shop/b", id="m"), code(confined.rebuild)} == {
        "forbidden"
    }
