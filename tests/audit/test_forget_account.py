import pytest

from ledger import check_proof
from ledger.operations.rights.tokens import authenticate
from tests.contract.helpers import account, admitted, code, dispute, file_bytes, get, head, items, logged_text, propose

NAME = "zoe@example.org"


@pytest.fixture
def zoe(ledger):
    """An account that has done some of everything. What only she should own says PRIVATE."""
    zoe = account(ledger, NAME, "steward", "shop")
    ledger.grant("other", account=NAME, role="reader")
    private = [{"kind": "url", "ref": "PRIVATE link", "digest": "d"}]
    propose(zoe, "sys:PRIVATE", text="PRIVATE candidate")
    dispute(ledger, "sys:PRIVATE", ground="about the PRIVATE candidate")
    for id in ("sys:old", "sys:new", "sys:disputed", "sys:refuted", "sys:moved"):
        propose(zoe, id)
        zoe.admit("shop", id=id, ground="PRIVATE ground", supersedes=["sys:old"] if id == "sys:new" else None)
    dispute(zoe, "sys:disputed", ground="PRIVATE doubt", evidence_refs=private, idempotency_key="doubt")
    dispute(ledger, "sys:refuted")
    zoe.refute("shop", id="sys:refuted", challenge=1, ground="PRIVATE answer")
    zoe.promote("shop", id="sys:moved", stance="shipping", ground="PRIVATE reason")
    zoe.remember("shop", id="steps", text="Check the order", layer="procedural")
    zoe.approve_procedure("shop", id="steps", action_tool="refund", ground="PRIVATE approval")
    zoe.recall("shop", query="parcels")
    return zoe


def statuses(ledger, **fields):
    return {view.id: view.status for view in items(ledger.inventory_page, "shop", **fields)}


def test_it_takes_the_name_and_the_words_and_changes_no_other_status(ledger, db, zoe):
    before, then = statuses(ledger), head(ledger)
    token = ledger.create_token(NAME, scope="shop").token
    rehearsal = ledger.forget_account("/", account=NAME, dry_run=True)
    assert NAME in logged_text(ledger)
    result = ledger.forget_account("/", account=NAME)
    for counts in (rehearsal, result):
        assert (counts.grants, counts.tokens, counts.claims, counts.reviews) == (2, 1, 1, 9)
    assert result.complete
    del before["sys:PRIVATE"]
    for _ in range(2):
        assert statuses(ledger) == statuses(ledger, as_of=then) == before
        assert ledger.verify().fault is None
        ledger.rebuild()
    assert (get(ledger, "shop", "steps").action_tool, get(ledger, "shop", "sys:moved").stance) == ("refund", "shipping")
    assert authenticate(ledger.engine, token) is None
    assert code(zoe.record_page, "shop") == "forbidden"
    questions = (ledger.history, ledger.exposure, ledger.explain, ledger.reviews, ledger.get_record)
    shown = logged_text(ledger) + "".join(ask("shop", id="sys:disputed").model_dump_json() for ask in questions)
    shown += ledger.reviews("shop", id="sys:old").model_dump_json()
    if "://" not in db:
        shown += file_bytes(db).decode("latin-1")
    assert NAME not in shown
    assert "PRIVATE" not in shown


def test_a_steward_can_still_refute_its_challenge(ledger, zoe):
    ledger.forget_account("/", account=NAME)
    assert ledger.refute("shop", id="sys:disputed", challenge=1, ground="no evidence left").status == "admitted"


def test_a_late_retry_does_not_bring_its_words_back(ledger, zoe):
    ledger.forget_account("/", account=NAME)
    assert code(dispute, zoe, "sys:disputed", idempotency_key="doubt") == "forbidden"


def test_a_name_that_is_granted_again_has_a_new_pseudonym(ledger, zoe):
    old = ledger.pseudonym(account=NAME)
    ledger.forget_account("/", account=NAME)
    assert ledger.pseudonym(account=NAME) == old
    ledger.grant("shop", account=NAME, role="reader")
    position = dispute(zoe, "sys:disputed").position
    ((actor,),) = ledger.query("SELECT actor FROM events WHERE position = ?", [position])
    assert ledger.pseudonym(account=NAME) == actor != old


def test_it_can_be_repeated_and_mixed_with_other_erasures(ledger, zoe):
    ledger.delete_record("shop", id="sys:disputed")
    ledger.forget_account("/", account=NAME)
    again = ledger.forget_account("/", account=NAME)
    assert (again.grants, again.tokens, again.claims, again.reviews) == (0, 0, 0, 0)
    ledger.grant("shop", account=NAME, role="writer")
    propose(zoe, "sys:PRIVATE")
    ledger.forget("shop")
    assert ledger.forget_account("/", account=NAME).claims == 0
    assert NAME not in logged_text(ledger)
    assert ledger.verify().fault is None


def test_only_an_admin_of_the_root_may_and_it_may_forget_itself(ledger):
    assert code(account(ledger, "local", "admin", "shop").forget_account, "/", account="local") == "forbidden"
    admin = account(ledger, NAME, "admin", "/")
    admitted(admin)
    admin.forget_account("/", account=NAME)
    assert NAME not in logged_text(ledger)
    assert ledger.verify().fault is None


def test_its_result_is_a_receipt_that_an_outsider_can_check(ledger, zoe, key):
    position = ledger.forget_account("/", account=NAME).position
    proven = check_proof(ledger.prove(position, ledger.checkpoint(key), content=True), key)
    assert (proven.envelope["type"], proven.envelope["position"]) == ("account.forgotten", position)
    assert NAME not in proven.model_dump_json()
